"""A forecast, from episodes in the planar simulator with each member of the ensemble."""

from typing import TYPE_CHECKING

import numpy as np

from sim2real.core.seeds import derive
from sim2real.core.vec_env import Player, play
from sim2real.grounding.ensemble import EnsembleFit
from sim2real.grounding.forecast import intervals, reason_to_decline, unknown
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Forecast
from sim2real.wheeled.grounding.coverage import Coverage

if TYPE_CHECKING:
    from sim2real.embodiments.wheeled.embodiment import Wheeled

_EPISODES = 512  # shared among the members


def forecast(wheeled: "Wheeled", player: Player, grounding: Grounding, episodes: int) -> Forecast:
    assert isinstance(grounding.forward, EnsembleFit)
    commands: list[np.ndarray] = []

    def scores(models: Grounding | None, number: int, count: int) -> np.ndarray:
        env = wheeled.sim_env("planar", count, models)

        def act(observation: np.ndarray) -> np.ndarray:
            action = player.act(observation)
            if models:
                commands.append(env.command_for(action))
            return action

        seed = derive(wheeled.config.seed, f"forecast {number}")
        return np.array(play(env, player._replace(act=act), count, seed))

    members = [grounding.with_forward(member) for member in grounding.forward.members()]
    count = max(32, _EPISODES // len(members))
    by_member = np.array([scores(member, number, count) for number, member in enumerate(members)])
    coverage = Coverage(wheeled.rig.drive, grounding.coverage)
    outside = coverage.outside(np.concatenate(commands))
    advice = coverage.advice(*wheeled.task.command_bounds)
    if reason := reason_to_decline(grounding, outside):
        return {"declined": reason, "commands_outside_data": outside, "advice": advice}
    bare = scores(None, 0, _EPISODES // 4)
    returns, costs = intervals(by_member, bare, grounding.validation, episodes, unknown(grounding, outside))
    return {"return": returns, "cost": costs, "commands_outside_data": outside, "advice": advice}
