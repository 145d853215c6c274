"""The actuator model: from a command to the torque at a joint, for many robots at once.

command ─▶ delay ─▶ rate limit ─▶ lag ─▶ backlash ─▶ target
error  = target - position, or - speed, or the target itself; less the dead band
motor  = stiffness · error - damping · speed, within a limit that falls with speed; less the supply's sag
torque = motor - viscous · speed + learned,  against dry friction that grows with load, and towards rest
"""

import math
from collections.abc import Sequence

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.fusion import fused
from sim2real.core.state import Stateful
from sim2real.jointed.parameters import LEARNED, Values, effort_range

_BREAKAWAY = 0.1  # rad/s, over which stiction fades
_OF_ANY = (
    *("least", "most", "no_load_speed", "dead_band", "stiffness", "damping"),
    *("sag", "viscous", "friction", "load_friction", "stiction"),
)
_OF_THE_LEARNED_PART = (*LEARNED, "middle", "span", "pace", "load")


class CommandPath(Stateful):
    """All that happens to a command before the servo's loop. None of it depends on how the joint moves."""

    saved = ("history", "newest", "ramped", "smoothed", "played")

    def __init__(self, values: Values, step: float, substeps: int) -> None:
        """A command lasts for `substeps` of `step` seconds."""
        delay = values["delay"]
        self._values = values
        self._most = step * values["max_rate"]
        self._play = values["backlash"] / 2
        self._blend = -np.expm1(-step / values["lag"].clip(min=1e-9))
        # A delayed step begins under one command, and may end under the next.
        begins = np.arange(substeps)[:, None, None] - delay / step
        self._ages = -np.floor(begins / substeps).astype(int)
        self._shares = ((1 - self._ages) * substeps - begins).clip(max=1)
        self._cells = np.arange(delay.size).reshape(delay.shape)
        self.history = np.zeros((2 + math.ceil(delay.max() / step / substeps), *delay.shape))
        """A ring of the latest commands."""
        self.newest = 0
        self.ramped = np.zeros(delay.shape)
        self.smoothed = np.zeros(delay.shape)
        self.played = np.zeros(delay.shape)

    def settle(self, rows: np.ndarray, command: np.ndarray) -> None:
        """Make it as if those robots had had that command for ever."""
        self.history[:, rows] = command
        self.ramped[rows] = command
        self.smoothed[rows] = command
        self.played[rows] = command

    def send(self, command: np.ndarray) -> None:
        self.newest = (self.newest + 1) % len(self.history)
        self.history[self.newest] = command

    def target(self, substep: int) -> np.ndarray:
        """Advance by that substep of the newest command, and give each servo's (batch, joint) target."""
        first = (self.newest - self._ages[substep]) * self._cells.size + self._cells
        earlier = self.history.take(first, mode="wrap")
        later = self.history.take(first + self._cells.size, mode="wrap")
        delayed = later + self._shares[substep] * (earlier - later)
        self.ramped = _within(delayed, self.ramped - self._most, self.ramped + self._most)
        self.smoothed = self.smoothed + self._blend * (self.ramped - self.smoothed)
        self.played = _within(self.played, self.smoothed - self._play, self.smoothed + self._play)
        return self._values["gain"] * self.played + self._values["offset"]


class Actuators:
    """The servos' loops, their motors and their gears. They have no state."""

    def __init__(self, values: Values, controls: Sequence[str]) -> None:
        """`controls` says what each joint's target is."""
        self._takes_torques = "torque" in controls
        self._takes_speeds = np.float32(np.array(controls) == "velocity")
        self._sags = values["sag"].any()
        self._sticks = values["stiction"].any()
        self._has_learned = any(values[name].any() for name in LEARNED)
        self._names = (*_OF_ANY, *(_OF_THE_LEARNED_PART if self._has_learned else ()))
        values = values | dict(zip(("least", "most"), effort_range(values), strict=True))
        self._table = np.stack([values[name] for name in self._names], axis=1, dtype=np.float32)
        self._table.flags.writeable = False

    def efforts(self, target: Array, position: Array, speed: Array) -> tuple[Array, Array]:
        """The (batch, joint) torque at each joint, and its dry friction."""
        return self._efforts(self._table, *map(np.float32, (target, position, speed)))

    @fused
    def _efforts(self, table: Array, target: Array, position: Array, speed: Array) -> tuple[Array, Array]:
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
            friction = friction * (1 + values["stiction"] * np.exp(-abs(speed) / _BREAKAWAY))
        if not self._has_learned:
            return torque, friction
        more_torque, more_friction = _learned(values, position, speed, motor)
        return torque + more_torque, np.maximum(friction + more_friction, 0)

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


def _learned(values: Values, position: Array, speed: Array, motor: Array) -> tuple[Array, Array]:
    """More torque and friction, from bounded features. Those of position fade far from the log's."""
    where = (position - values["middle"]) / values["span"]
    near = np.exp(-where * where)
    fast = np.tanh(speed / values["pace"])
    hard = np.tanh(motor / values["load"])
    of_torque = near, where * near, where**2 * near, fast * abs(fast), hard * abs(hard)
    of_friction = 1 / (1 + 10 * abs(fast)), where * near, fast, hard * np.sign(speed)
    terms = [values[name] * feature for name, feature in zip(LEARNED, of_torque + of_friction, strict=True)]
    return sum(terms[: len(of_torque)]), sum(terms[len(of_torque) :])


def _within(values: Array, low: Array, high: Array) -> Array:
    """`clip` takes three times as long for one robot."""
    return np.minimum(np.maximum(values, low), high)
