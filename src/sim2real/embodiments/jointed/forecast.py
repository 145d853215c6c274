"""A forecast, from episodes in the simulator with each member of the ensemble."""

from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from sim2real.core.seeds import derive
from sim2real.core.vec_env import Player, play
from sim2real.grounding.forecast import intervals, reason_to_decline, unknown
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Forecast
from sim2real.jointed.grounding.coverage import Coverage
from sim2real.jointed.grounding.fitting import ActuatorFit

if TYPE_CHECKING:
    from sim2real.embodiments.jointed.embodiment import Jointed

_EPISODES = 48  # for each member


def forecast(jointed: "Jointed", player: Player, grounding: Grounding, episodes: int) -> Forecast:
    fit = grounding.forward
    assert isinstance(fit, ActuatorFit)
    coverage = Coverage(*grounding.coverage)
    shares = []
    fits = 1 + len(fit.members)

    def scores(models: Grounding | None, count: int) -> np.ndarray:
        def act(observation: np.ndarray) -> np.ndarray:
            shares.extend([coverage.outside(env.state, jointed.rig)] if models else [])
            return player.act(observation)

        with closing(jointed.sim_env("mujoco", count, models)) as env:
            return np.array(
                play(env, player._replace(act=act), count, derive(jointed.config.seed, "forecast"))
            )

    by_member = scores(grounding, fits * _EPISODES).reshape(2, _EPISODES, fits).transpose(2, 0, 1)
    outside, advice = float(np.mean(shares)), coverage.advice(jointed.rig)
    if reason := reason_to_decline(grounding, outside):
        return {"declined": reason, "commands_outside_data": outside, "advice": advice}
    returns, costs = intervals(
        by_member, scores(None, _EPISODES), grounding.validation, episodes, unknown(grounding, outside)
    )
    return {"return": returns, "cost": costs, "commands_outside_data": outside, "advice": advice}
