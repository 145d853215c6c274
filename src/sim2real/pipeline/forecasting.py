"""A forecast: the deployment itself, played on each plausible robot of a grounding."""

import math
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from sim2real.control.task_env import TaskEnv
from sim2real.core.arrays import take
from sim2real.core.errors import InputError
from sim2real.core.playing import Player, tally
from sim2real.core.robot import State
from sim2real.core.seeds import derive
from sim2real.core.threads import tuned_numpy
from sim2real.embodiments.base import Embodiment
from sim2real.embodiments.plan import Plan
from sim2real.grounding.forecast import Samples, intervals, reason_to_decline, unknown
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Forecast
from sim2real.pipeline.measures import faults_in, grouped, measures_of, totals_of
from sim2real.pipeline.results import guard_limits, guard_stops

_FEWEST = 3  # episodes of each plausible robot, from which its spread is taken
_OVER_THE_LIMIT = (
    "The cost is forecast to be over its limit, so a live robot would be refused this policy. "
    "Train on from it, on this grounding (`train --start-from`)."
)
_UNKNOWN_WORLD = "The forecast is wide, since it is for any generated world. Give task.map to narrow it."


def has_forecast(embodiment: Embodiment, grounding: Grounding | None) -> bool:
    """Whether the task is of a kind, and the grounding of a method, that can give one."""
    return bool(
        grounding and embodiment.simulation.forecast_episodes and embodiment.grounder.members(grounding)
    )


def is_over_the_limit(forecast: Forecast | None, limit: float | None) -> bool:
    """Whether even the least cost that is forecast is over the `limit`."""
    return bool(forecast and "cost" in forecast and limit is not None and forecast["cost"][0] > limit)


def robots_for(embodiment: Embodiment, episodes: int) -> int:
    """How many simulated robots share that many episodes."""
    return min(math.ceil(episodes / embodiment.simulation.episodes_in_a_row), embodiment.episodes_at_once)


@dataclass(frozen=True)
class Forecaster:
    """Forecasts one policy's result over so many real `episodes`."""

    embodiment: Embodiment
    player: Player
    episodes: int

    def forecast(self, grounding: Grounding) -> Forecast:
        """Make the forecast, or decline it where the grounding cannot speak for the robot."""
        reason = reason_to_decline(grounding, outside=0.0)
        advice = self.embodiment.grounder.advice_on_data(grounding)
        if reason:
            return {"declined": reason, "advice": advice}
        try:
            forecast = self.regardless(grounding)
        except InputError as error:
            if not self.embodiment.has_unknown_world:
                raise
            return {"declined": f"No simulated world suits the task: {error}.", "advice": advice}
        outside = forecast["commands_outside_data"]
        reason = reason_to_decline(grounding, outside)
        if reason:
            return {"declined": reason, "commands_outside_data": outside, "advice": advice}
        margins = self.embodiment.importer.margins(self.player, grounding)
        if is_over_the_limit(forecast, self.embodiment.config.train.cost_limit):
            margins = dict.fromkeys(margins, 0.0)  # their trials are too short to show what the forecast has
        return forecast | {"advice": advice + forecast["advice"]} | ({"margins": margins} if margins else {})

    def regardless(
        self, grounding: Grounding, starts: State | None = None, scored_with: Grounding | None = None
    ) -> Forecast:
        """What the simulator says, right or wrong. With `starts`, the episodes begin in those states.

        `scored_with` is the grounding whose estimates the real robot is scored on, if that is another.
        """
        embodiment = self.embodiment
        totals, outside = self._play(grounding, starts, scored_with or grounding)
        samples = Samples(
            totals, self._weights(totals["return"].shape[1]), partial(measures_of, embodiment.metrics)
        )
        # In one world, each episode is much like the last.
        episodes = 1 if embodiment.has_unknown_world else self.episodes
        forecast = grouped(intervals(samples, grounding.validation, episodes, unknown(grounding, outside)))
        stopped = totals["terms/guard/stopped"][:-1]
        advice = guard_stops(round(stopped.sum()), stopped.size, "forecast episodes")
        advice += guard_limits(np.mean(forecast["guard_share"]), "is forecast to change")
        limit = embodiment.config.train.cost_limit
        if is_over_the_limit(forecast, limit):
            advice.append(_OVER_THE_LIMIT)
        else:
            advice += faults_in(embodiment.metrics, {name: each[:-1].mean() for name, each in totals.items()})
            advice += _far_over_the_limit(forecast["cost"][1], limit, episodes)
        advice += [_UNKNOWN_WORLD] if embodiment.has_unknown_world else []
        return forecast | {"episodes": self.episodes, "commands_outside_data": outside, "advice": advice}

    @tuned_numpy()
    def _play(
        self, grounding: Grounding, starts: State | None, scored_with: Grounding
    ) -> tuple[dict[str, np.ndarray], float]:
        """The `totals` of `Samples`, and the share of the members' steps that go beyond the data."""
        embodiment = self.embodiment.for_forecast
        groundings = (*embodiment.grounder.members(grounding), None)
        in_a_row = embodiment.simulation.episodes_in_a_row
        count = math.ceil(max(_FEWEST, embodiment.simulation.forecast_episodes / len(groundings)) / in_a_row)
        plan = partial(
            Plan,
            backend=embodiment.simulation.quickest_backend,
            fair_starts=True,
            starts=starts,
            forecast_of=scored_with,
        )
        if embodiment.episodes_at_once > 1:
            plans = [plan(groundings=groundings, count=count)]
        else:
            plans = [plan(groundings=(each,)) for each in groundings]
        played = [self._totals(embodiment, each, count * in_a_row, place) for place, each in enumerate(plans)]
        totals = {name: np.vstack([each[name] for each, _ in played]) for name in played[0][0]}
        return totals, float(np.mean([share for _, shares in played for share in shares] or 0))

    def _totals(
        self, embodiment: Embodiment, plan: Plan, episodes: int, number: int
    ) -> tuple[dict[str, np.ndarray], list[float]]:
        """(grounding, episode) totals, and each step's share of robots that are beyond the data."""
        assert plan.forecast_of
        groups = len(plan.groundings)
        grounded = np.s_[: sum(map(bool, plan.groundings)) * plan.count * embodiment.config.task.robots]
        outside_data = embodiment.grounder.outside_data(plan.forecast_of, grounded.stop)
        shares = []
        env = embodiment.loop(plan)
        assert isinstance(env, TaskEnv)

        def act(observation: np.ndarray) -> np.ndarray:
            guarding = env.robot.guarding()
            if guarding and grounded.stop:
                shares.append(outside_data(take(env.state, grounded), guarding.commands[grounded]))
            return self.player.act(observation)

        with closing(env):
            seed = derive(embodiment.config.seed, f"forecast {number}")
            names = [*embodiment.config.train.limits]
            played = tally(env, self.player._replace(act=act), episodes * groups, seed, names)
        totals = totals_of(played, self.episodes)
        by_round = {name: each.reshape(-1, groups, plan.count) for name, each in totals.items()}
        return {name: each.swapaxes(0, 1).reshape(groups, -1) for name, each in by_round.items()}, shares

    def _weights(self, simulated: int) -> np.ndarray:
        """For each of a member's episodes, how many real ones have its place in their row."""
        embodiment = self.embodiment
        in_a_row = embodiment.simulation.episodes_in_a_row
        robots = 1 if embodiment.real.is_live else robots_for(embodiment, self.episodes)
        places = np.minimum(np.arange(self.episodes) // robots, in_a_row - 1)
        return np.bincount(places, minlength=in_a_row).repeat(simulated // in_a_row).astype(float)


def _far_over_the_limit(most: float, limit: float | None, episodes: int) -> list[str]:
    """A warning, if the cost may be far over its limit.

    A single event can never be ruled out, so gives none.
    """
    if limit is None or most <= max(2 * limit, 1 / episodes):
        return []
    return [
        f"The cost may be as high as {most:.3g}, against a limit of {limit:g}. Begin with a few episodes."
    ]
