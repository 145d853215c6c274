"""A forecast, from guarded episodes with each plausible robot of a grounding."""

import math
from contextlib import closing

import numpy as np

from sim2real.control.task_env import TaskEnv
from sim2real.core.seeds import derive
from sim2real.core.vec_env import Player, Tally, tally
from sim2real.embodiments.base import Embodiment
from sim2real.embodiments.plan import Plan
from sim2real.grounding.forecast import intervals, reason_to_decline, unknown
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Forecast
from sim2real.pipeline.results import guard_stops

_FEWEST = 3  # episodes of each plausible robot, from which its spread is taken


def has_forecast(embodiment: Embodiment, grounding: Grounding | None) -> bool:
    """Whether the task is of a kind, and the grounding of a method, that can give one."""
    return bool(grounding and embodiment.forecast_episodes and embodiment.grounder.members(grounding))


def forecast(embodiment: Embodiment, player: Player, grounding: Grounding, episodes: int) -> Forecast:
    """Forecast the mean return and cost of that many real episodes."""
    grounder = embodiment.grounder
    members = grounder.members(grounding)
    count = max(_FEWEST, math.ceil(embodiment.forecast_episodes / len(members)))
    shares_outside = []

    def play(groundings: tuple[Grounding | None, ...]) -> Tally:
        plan = Plan(backend=embodiment.fast_simulator or "mujoco", groundings=groundings, count=count)
        env = embodiment.loop(plan)
        assert isinstance(env, TaskEnv)

        def act(observation: np.ndarray) -> np.ndarray:
            guarding = env.robot.guarding()
            if guarding:
                shares_outside.append(grounder.outside_data(grounding, env.state, guarding.commands))
            return player.act(observation)

        with closing(env):
            seed = derive(embodiment.config.seed, "forecast")
            return tally(env, player._replace(act=act), count * len(groundings), seed)

    played = play(tuple(members))
    outside = float(np.mean(shares_outside or 0))
    stops = round(played.terms["guard/stopped"].sum())
    result: Forecast = {
        "commands_outside_data": outside,
        "guard_share": guard_share(played),
        "advice": [
            *grounder.advice_on_data(grounding),
            *guard_stops(stops, len(played.lengths), "forecast episodes"),
        ],
    }
    reason = reason_to_decline(grounding, outside)
    if reason:
        return {"declined": reason, **result}
    by_member = np.reshape(played[:2], (2, len(members), count)).swapaxes(0, 1)
    ungrounded = np.array(play((None,))[:2])
    returns, costs = intervals(
        by_member, ungrounded, grounding.validation, episodes, unknown(grounding, outside)
    )
    return {"return": returns, "cost": costs, **result}


def guard_share(*played: Tally) -> float:
    """The share of the steps in which the guard changed the command."""
    changed = sum(each.terms["guard/changed"].sum() for each in played)
    return float(changed / sum(each.lengths.sum() for each in played))
