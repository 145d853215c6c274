"""The actuator model: from a command to the torque at a joint, for many robots at once.

command ─▶ delay ─▶ rate limit ─▶ lag ─▶ backlash ─▶ target
error  = target - position, or - speed, or the target itself; less the dead band
motor  = stiffness · error - damping · speed, within a limit that falls with speed; less the supply's sag
torque = motor - viscous · speed + learned,  against dry friction that grows with load, and towards rest
"""

import math

import numpy as np

from sim2real.core.state import Stateful
from sim2real.jointed.parameters import LEARNED, Values, effort_range

_BREAKAWAY = 0.1  # rad/s, over which stiction fades


class CommandPath(Stateful):
    """All that happens to a command before the servo's loop. None of it depends on how the joint moves."""

    saved = ("history", "newest", "ramped", "smoothed", "played")

    def __init__(self, values: Values, step: float, substeps: int) -> None:
        """A command lasts for `substeps` of `step` seconds."""
        delay = values["delay"]
        self._values = values
        self._step = step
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
        values = self._values
        first = (self.newest - self._ages[substep]) * self._cells.size + self._cells
        earlier = self.history.take(first, mode="wrap")
        later = self.history.take(first + self._cells.size, mode="wrap")
        delayed = later + self._shares[substep] * (earlier - later)
        most = self._step * values["max_rate"]
        play = values["backlash"] / 2
        self.ramped = self.ramped + (delayed - self.ramped).clip(-most, most)
        self.smoothed = self.smoothed + self._blend * (self.ramped - self.smoothed)
        self.played = self.played.clip(self.smoothed - play, self.smoothed + play)
        return values["gain"] * self.played + values["offset"]


class Actuators:
    """The servos' loops, their motors and their gears. They have no state."""

    def __init__(self, values: Values, control: str) -> None:
        self._values = values
        self._control = control
        self._least, self._most = effort_range(values)
        self._sags = values["sag"].any()
        self._sticks = values["stiction"].any()
        self._has_learned = any(values[name].any() for name in LEARNED)

    def efforts(
        self, target: np.ndarray, position: np.ndarray, speed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The torque at each joint, and its dry friction."""
        values = self._values
        fading = speed / values["no_load_speed"]
        least = self._least * (1 + fading).clip(0, 1)
        most = self._most * (1 - fading).clip(0, 1)
        motor = self._asked(target, position, speed).clip(least, most)
        if self._sags:
            motor = motor / (1 + values["sag"] * abs(motor).sum(axis=-1, keepdims=True))
        torque = motor - values["viscous"] * speed
        friction = values["friction"] + values["load_friction"] * abs(motor)
        if self._sticks:
            friction = friction * (1 + values["stiction"] * np.exp(-abs(speed) / _BREAKAWAY))
        if not self._has_learned:
            return torque, friction
        more_torque, more_friction = self._learned(position, speed, motor)
        return torque + more_torque, (friction + more_friction).clip(min=0)

    def _asked(self, target: np.ndarray, position: np.ndarray, speed: np.ndarray) -> np.ndarray:
        """The torque that each servo asks of its motor."""
        values = self._values
        error = target - {"position": position, "velocity": speed, "torque": 0}[self._control]
        error = error - error.clip(-values["dead_band"], values["dead_band"])
        if self._control == "position":
            return values["stiffness"] * error - values["damping"] * speed
        return values["damping"] * error if self._control == "velocity" else error

    def _learned(
        self, position: np.ndarray, speed: np.ndarray, motor: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """More torque and friction, from bounded features. Those of position fade far from the log's."""
        values = self._values
        where = (position - values["middle"]) / values["span"]
        near = np.exp(-where * where)
        fast = np.tanh(speed / values["pace"])
        hard = np.tanh(motor / values["load"])
        of_torque = near, where * near, where**2 * near, fast * abs(fast), hard * abs(hard)
        of_friction = 1 / (1 + 10 * abs(fast)), where * near, fast, hard * np.sign(speed)
        terms = [
            values[name] * feature for name, feature in zip(LEARNED, of_torque + of_friction, strict=True)
        ]
        return np.sum(terms[: len(of_torque)], axis=0), np.sum(terms[len(of_torque) :], axis=0)
