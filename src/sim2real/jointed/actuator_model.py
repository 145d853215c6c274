"""The actuator model: from a command to the torque at a joint, for many robots at once.

command ─▶ delay ─▶ rate limit ─▶ lag ─▶ backlash ─▶ target
error  = target - position, or - speed, or the target itself; less the dead band
motor  = stiffness · error - damping · speed, within a limit that falls with speed; less the supply's sag
torque = motor - viscous · speed + learned,  against dry friction that grows with load, and towards rest

It runs on NumPy or on torch. It imports nothing else of ours, so that it also runs in mjlab's environment.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
Values: TypeAlias = Mapping[str, Array]
"""By name, a (robot, joint) array."""

LEARNED = tuple(f"learned_{number}" for number in range(9))
"""The weights of the learned part, whose inputs are measured by `middle`, `span`, `pace` and `load`."""
EFFORT_SHARES = ("backward_share", "forward_share")

_BREAKAWAY = 0.1  # rad/s, over which stiction fades
_OF_ANY = (
    *("least", "most", "no_load_speed", "dead_band", "stiffness", "damping"),
    *("sag", "viscous", "friction", "load_friction", "stiction"),
)
_OF_THE_LEARNED_PART = (*LEARNED, "middle", "span", "pace", "load")


class CommandPath:
    """All that happens to a command before the servo's loop. None of it depends on how the joint moves."""

    def __init__(
        self, values: Values, step: float, substeps: int, place: Callable[[np.ndarray], Array] = np.asarray
    ) -> None:
        """A command lasts for `substeps` of `step` seconds. `place` makes the arrays that it works on."""
        delay = values["delay"]
        self._gain = place(values["gain"])
        self._offset = place(values["offset"])
        self._most = place(step * values["max_rate"])
        self._play = place(values["backlash"] / 2)
        self._blend = place(-np.expm1(-step / values["lag"].clip(min=1e-9)))
        # A delayed step begins under one command, and may end under the next.
        begins = np.arange(substeps)[:, None, None] - delay / step
        ages = -np.floor(begins / substeps).astype(int)
        self._shares = place(((1 - ages) * substeps - begins).clip(max=1))
        self._cells = place(np.arange(delay.size).reshape(delay.shape) - ages * delay.size)
        self._size = delay.size
        self.history = place(np.zeros((2 + math.ceil(delay.max() / step / substeps), *delay.shape)))
        """A ring of the latest commands."""
        self.newest = 0
        self.ramped = place(np.zeros(delay.shape))
        self.smoothed = place(np.zeros(delay.shape))
        self.played = place(np.zeros(delay.shape))

    def settle(self, rows: Array, command: Array) -> None:
        """Make it as if those robots had had that command for ever."""
        self.history[:, rows] = command
        self.ramped[rows] = command
        self.smoothed[rows] = command
        self.played[rows] = command

    def send(self, command: Array) -> None:
        self.newest = (self.newest + 1) % len(self.history)
        self.history[self.newest] = command

    def target(self, substep: int) -> Array:
        """Advance by that substep of the newest command, and give each servo's (batch, joint) target."""
        first = self._cells[substep] + self.newest * self._size
        ring = len(self.history) * self._size
        earlier = self.history.take(first % ring)
        later = self.history.take((first + self._size) % ring)
        delayed = later + self._shares[substep] * (earlier - later)
        self.ramped = _within(delayed, self.ramped - self._most, self.ramped + self._most)
        self.smoothed = self.smoothed + self._blend * (self.ramped - self.smoothed)
        self.played = _within(self.played, self.smoothed - self._play, self.smoothed + self._play)
        return self._gain * self.played + self._offset


class Servos:
    """The servos' loops, their motors and their gears. They have no state."""

    def __init__(
        self,
        values: Values,
        controls: Sequence[str],
        xp: Any = np,
        place: Callable[[np.ndarray], Array] = np.float32,
    ) -> None:
        """`controls` says what each joint's target is. `xp` is NumPy or torch."""
        self._xp = xp
        self._takes_torques = "torque" in controls
        self._takes_speeds = place(np.array(controls) == "velocity") * 1.0
        self._sags = values["sag"].any()
        self._sticks = values["stiction"].any()
        self._has_learned = any(values[name].any() for name in LEARNED)
        self._names = (*_OF_ANY, *(_OF_THE_LEARNED_PART if self._has_learned else ()))
        values = {**values, **dict(zip(("least", "most"), effort_range(values), strict=True))}
        self.table = place(np.stack([values[name] for name in self._names], axis=1))
        """(robot, parameter, joint)."""

    def law(self, table: Array, target: Array, position: Array, speed: Array) -> tuple[Array, Array]:
        """The (batch, joint) torque at each joint, and its dry friction."""
        values = {name: table[:, row] for row, name in enumerate(self._names)}
        fading = speed / values["no_load_speed"]
        least = values["least"] * _within(1 + fading, 0, 1)
        most = values["most"] * _within(1 - fading, 0, 1)
        motor = _within(self._asked(values, target, position, speed), least, most)
        if self._sags:
            motor = motor / (1 + values["sag"] * abs(motor).sum(axis=1)[:, None])
        torque = motor - values["viscous"] * speed
        friction = values["friction"] + values["load_friction"] * abs(motor)
        if self._sticks:
            friction = friction * (1 + values["stiction"] * self._xp.exp(-abs(speed) / _BREAKAWAY))
        if not self._has_learned:
            return torque, friction
        more_torque, more_friction = _learned(self._xp, values, position, speed, motor)
        return torque + more_torque, _within(friction + more_friction, 0, math.inf)

    def _asked(self, values: Values, target: Array, position: Array, speed: Array) -> Array:
        """The torque that each servo asks of its motor."""
        of_speeds = self._takes_speeds
        of_positions = 1 - of_speeds
        error = target if self._takes_torques else target - of_positions * position - of_speeds * speed
        error = error - _within(error, -values["dead_band"], values["dead_band"])
        if self._takes_torques:
            return error
        servoed = values["stiffness"] * error - values["damping"] * speed
        return of_positions * servoed + of_speeds * values["damping"] * error


def effort_range(values: Values) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most torque of each motor at a stall. Only a model can make them lopsided."""
    backward, forward = (values.get(name, 1.0) * values["max_effort"] for name in EFFORT_SHARES)
    return -backward, forward


def stiffening(values: Values, step: float) -> np.ndarray:
    """The (robot, joint) inertia to add, which keeps a servo stable at any gains.

    A torque is held through a step. This much more inertia makes that the trapezoidal rule.
    """
    return step / 2 * (values["damping"] + values["viscous"]) + step**2 / 4 * values["stiffness"]


def _learned(xp: Any, values: Values, position: Array, speed: Array, motor: Array) -> tuple[Array, Array]:
    """More torque and friction, from bounded features. Those of position fade far from the log's."""
    where = (position - values["middle"]) / values["span"]
    near = xp.exp(-where * where)
    fast = xp.tanh(speed / values["pace"])
    hard = xp.tanh(motor / values["load"])
    of_torque = near, where * near, where**2 * near, fast * abs(fast), hard * abs(hard)
    of_friction = 1 / (1 + 10 * abs(fast)), where * near, fast, hard * xp.sign(speed)
    terms = [values[name] * feature for name, feature in zip(LEARNED, of_torque + of_friction, strict=True)]
    return sum(terms[: len(of_torque)]), sum(terms[len(of_torque) :])


def _within(values: Array, low: Array, high: Array) -> Array:
    """Clip the values. NumPy's own `clip` takes three times as long for one robot."""
    if hasattr(values, "clamp"):
        return values.clamp(low, high)
    return np.minimum(np.maximum(values, low), high)
