"""The default forward model: a physical fit, plus an ensemble of networks for what that misses."""

import math
from typing import Any

import numpy as np

from sim2real.core.arrays import Array, Arrays, namespace, select
from sim2real.grounding.forward import ForwardModel
from sim2real.grounding.network import Network
from sim2real.grounding.physical import STATE_SIZE, Physics
from sim2real.robots.base import Rig

NOISE_TIME = 0.5
"""Seconds over which the motion that no model explains stays correlated."""


def residual_inputs(velocity: Array, change: Array, history: Array, scale: Array, limits: Array) -> Array:
    """What a member sees: the physical model's velocity, its state's change, and the commands.

    It never sees its own output, so it cannot run away, however long the rollout.
    """
    commands = (history / limits).reshape(len(history), -1)
    return namespace(velocity).concatenate([velocity / scale, 4 * change[:, :2] / limits, commands], axis=1)


class EnsembleModel(ForwardModel):
    """Each episode draws one member, and noise. With `stochastic` off it gives their mean."""

    saved = ("state", "member", "noise")

    def __init__(self, fit: dict[str, Any], rig: Rig, count: int, arrays: Arrays, stochastic: bool) -> None:
        self.ages, self._arrays, self._stochastic = fit["ages"], arrays, stochastic
        values = {name: arrays.asarray([value]) for name, value in fit["physical"].items()}
        self._physics = Physics(values, rig.spec, rig.period, self.ages)
        self._residual = Network(**fit["residual"]).map(arrays.asarray)
        self._scale, self._limits = arrays.asarray(rig.spec.motion_scale), arrays.asarray(rig.spec.limits)
        self._persistence = math.exp(-rig.period / NOISE_TIME)
        self._innovation = arrays.asarray(np.array(fit["noise"]) * math.sqrt(1 - self._persistence**2))
        self._members = len(self._residual.direct)
        self.state, self.noise = arrays.zeros(count, STATE_SIZE), arrays.zeros(count, 3)
        self.member = arrays.zeros(count, self._members)  # one-hot

    def begin(self, mask: Array) -> None:
        draw = self._arrays.uniform(*self.member.shape)
        chosen = draw.argmax(axis=1)[:, None] == self._arrays.arange(self._members)
        self.member = select(mask, self._arrays.asarray(chosen), self.member)
        self.noise = select(mask, 0, self.noise)

    def seat(self, mask: Array, velocity: Array, history: Array) -> None:
        self.state = select(mask, self._physics.seat(velocity, history), self.state)

    def predict(self, history: Array, simulated: Array) -> Array:
        xp, before = self._arrays.xp, self.state
        self.state, velocity = self._physics.step(before, history)
        opinions = self._residual(
            residual_inputs(velocity, self.state - before, history, self._scale, self._limits)
        )
        mean = opinions.mean(axis=0)
        activity = in_motion(velocity, self._scale)
        if not self._stochastic:
            return velocity + activity * mean * self._scale
        self.doubt = abs(opinions - mean).mean(axis=0) @ xp.full_like(self._scale, 1 / 3)
        kick = self._innovation * self._arrays.normal(*self.noise.shape)
        self.noise = self._persistence * self.noise + kick
        drawn = (opinions * self.member.T[..., None]).sum(axis=0)
        return velocity + activity * (drawn * self._scale + self.noise)


def in_motion(velocity: Array, scale: Array) -> Array:
    """1 while the physical model moves, fading to 0: a robot at rest neither drifts nor trembles."""
    return (abs(velocity) @ (20 / scale)).clip(max=1)[..., None]
