"""The published methods that the default is measured against."""

from typing import Any

import numpy as np

from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.state import Checkpoint
from sim2real.grounding.forward import ForwardModel
from sim2real.grounding.network import Network, regress
from sim2real.grounding.physical import STATE_SIZE, Physics, parameters
from sim2real.recordings.recording import Windows
from sim2real.robots import geometry
from sim2real.robots.base import Rig
from sim2real.robots.spec import GRAVITY, RobotSpec


class RandomisedModel(ForwardModel):
    """Domain randomisation: each episode draws a robot from ranges that were fixed beforehand."""

    saved = ("state", "draws")

    def __init__(self, fit: dict[str, Any], rig: Rig, count: int, arrays: Arrays, stochastic: bool) -> None:
        self.ages, self._rig, self._arrays = fit["ages"], rig, arrays
        self._names = list(fit["ranges"])
        low, high = np.array(list(fit["ranges"].values())).T
        self._centre = arrays.asarray((high + low) / 2)
        self._spread = arrays.asarray((high - low) / 2 * stochastic)
        self.state, self.draws = arrays.zeros(count, STATE_SIZE), arrays.zeros(count, len(self._names))

    @staticmethod
    def ranges(rig: Rig, ages: int) -> dict[str, Any]:
        longest = (ages - 1) * rig.period
        wide = {
            "delay": (0, min(0.3, longest)),
            "speed_lag": (0.01, 0.6),
            "turn_lag": (0.01, 0.4),
            "dead_band": (0.002 * rig.spec.max_speed, 0.1 * rig.spec.max_speed),
            "grip": (0.2 * GRAVITY, 2 * GRAVITY),
            "turn_gain": (0.6, 1.2),
            "steering_bias": (-0.05, 0.05),
        } | dict.fromkeys(["gain", "gain_left", "gain_right"], (0.7, 1.2))
        table = parameters(rig.spec, longest)
        return {
            "ages": ages,
            "ranges": {name: wide.get(name, (row.nominal,) * 2) for name, row in table.items()},
        }

    def begin(self, mask: Array) -> None:
        self.draws = select(mask, self._arrays.uniform(*self.draws.shape), self.draws)
        self._build()

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self._build()

    def seat(self, mask: Array, velocity: Array, history: Array) -> None:
        self.state = select(mask, self._physics.seat(velocity, history), self.state)

    def predict(self, history: Array, simulated: Array) -> Array:
        self.state, velocity = self._physics.step(self.state, history)
        return velocity

    def _build(self) -> None:
        values = dict(zip(self._names, (self._centre + self._spread * self.draws).T, strict=True))
        self._physics = Physics(values, self._rig.spec, self._rig.period, self.ages)


class OneStepModel(ForwardModel):
    """GAT (Hanna and Stone, 2017) and its stochastic form, SGAT (Desai et al., 2020).

    The next velocity comes from the simulator's last one and the newest command, with no history.
    """

    ages = 1
    catch_up = 0.0

    def __init__(self, fit: dict[str, Any], rig: Rig, count: int, arrays: Arrays, stochastic: bool) -> None:
        self.blend, self._arrays, self._sampled = fit["blend"], arrays, fit["sampled"] and stochastic
        self._network = Network(**fit["network"]).map(arrays.asarray)
        self._input_scale = arrays.asarray(_input_scale(rig.spec))
        self._step_scale = arrays.asarray(_step_scale(rig))

    @staticmethod
    def fit(
        windows: Windows, rig: Rig, sampled: bool, blend: float, generator: np.random.Generator
    ) -> dict[str, Any]:
        poses = np.concatenate([np.zeros_like(windows.poses[:, :1]), windows.poses], axis=1)
        after = geometry.velocity_between(poses[:, :-1], poses[:, 1:], rig.period)
        before = np.concatenate([windows.velocity[:, None], after[:, :-1]], axis=1)
        x = np.concatenate([before, windows.commands], axis=-1).reshape(-1, 5) / _input_scale(rig.spec)
        y = (after - before).reshape(-1, 3) / _step_scale(rig)

        def loss(output: Array, target: Array) -> Array:
            error, log_std = output[:, :3] - target, output[:, 3:]
            return error**2 * (-2 * log_std).exp() / 2 + log_std if sampled else error**2

        network = regress(x, y, loss, 6, 1500, generator)
        return {"network": network._asdict(), "sampled": sampled, "blend": blend}

    def predict(self, history: Array, simulated: Array) -> Array:
        xp = self._arrays.xp
        output = self._network(xp.concatenate([simulated, history[:, 0]], axis=1) / self._input_scale)[0]
        change = output[:, :3]
        if self._sampled:
            change = change + xp.exp(output[:, 3:].clip(max=0)) * self._arrays.normal(*change.shape)
        return simulated + change * self._step_scale


def _input_scale(spec: RobotSpec) -> np.ndarray:
    return np.concatenate([spec.motion_scale, spec.limits])


def _step_scale(rig: Rig) -> np.ndarray:
    """A large change of velocity in one period."""
    return rig.spec.motion_scale * 2 * rig.period
