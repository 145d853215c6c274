"""Controllers with a state of their own, that some bases have between a command and their motors.

Each takes what it is asked for and its state, and gives its mean output over the period and its next state.
They are not linear, so a period is taken in parts.
"""

import math
from collections.abc import Mapping

from sim2real.core.arrays import Array, namespace

_LONGEST_PART = 0.026  # seconds


class SCurves:
    """Limits on jerk. For each channel that has one, the output y follows the command u with the rate a:

        wanted = (u - y) / curve_lag,  no larger than curve_rate, or than foresight · √(2 · jerk · |u - y|)
        da/dt  → wanted - a,           no faster than jerk

    With a foresight of 1 it arrives just as its rate reaches zero. With more, it overshoots.
    """

    def __init__(self, values: Mapping[str, Array], parts: list[str], period: float) -> None:
        """`parts` says of each channel whether it is a "speed" or the "turn"."""
        self._values = values
        self._limited = {channel: part for channel, part in enumerate(parts) if f"{part}_jerk" in values}
        self._count, self._step = _parts_of(period)
        self.size = 2 * len(self._limited)

    def step(self, command: Array, state: Array) -> tuple[Array, Array]:
        """Give the mean limited command over one period, and the next state."""
        if not self.size:
            return command, state
        xp = namespace(command)
        outputs = list(command.T)
        next_state = []
        for place, (channel, part) in enumerate(self._limited.items()):
            value = state[:, 2 * place]
            rate = state[:, 2 * place + 1]
            outputs[channel], *ends = self._follow(part, outputs[channel], value, rate)
            next_state += ends
        return xp.stack(outputs, axis=1), xp.stack(next_state, axis=1)

    def settled(self, output: Array) -> Array:
        """The state in which it steadily gives the (batch, channels) `output`."""
        columns = [each for channel in self._limited for each in (output[:, channel], 0 * output[:, channel])]
        return namespace(output).stack(columns, axis=1) if columns else output[:, :0]

    def _follow(self, part: str, asked: Array, value: Array, rate: Array) -> tuple[Array, Array, Array]:
        """Give one channel's mean output over a period, and its last output and rate."""
        xp = namespace(asked)
        names = ("jerk", "curve_rate", "curve_lag", "foresight")
        jerk, fastest, lag, foresight = (self._values[f"{part}_{name}"] for name in names)
        total = 0.0
        for _ in range(self._count):
            gap = asked - value
            most = xp.minimum(fastest, foresight * xp.sqrt(2 * jerk * abs(gap)))
            wanted = (gap / lag).clip(-most, most)
            rate = rate + (wanted - rate).clip(-jerk * self._step, jerk * self._step)
            value = value + rate * self._step
            total = total + value
        return total / self._count, value, rate


class SideLoops:
    """A PI loop for each side of a base that steers by its wheels' speeds:

        dv/dt = (r + i - v) / side_lag,     no faster than side_acceleration
        di/dt = side_integral · (r - v),    |i| ≤ side_windup

    A side that is at its limit winds up, and cannot also turn the base.
    """

    def __init__(self, values: Mapping[str, Array], period: float) -> None:
        self._values = values
        self._count, self._step = _parts_of(period)
        self.size = 4 if "side_lag" in values else 0

    def step(self, set_point: Array, state: Array) -> tuple[Array, Array]:
        """Give the mean speed and yaw rate over one period, and the next state."""
        if not self.size:
            return set_point, state
        xp = namespace(state)
        names = ("lag", "acceleration", "integral", "windup")
        lag, acceleration, gain, windup = (self._values[f"side_{name}"][:, None] for name in names)
        asked = self._by_side(set_point)
        speeds = state[:, :2]
        integrals = state[:, 2:]
        reach = acceleration * self._step
        total: Array = 0.0
        for _ in range(self._count):
            integrals = (integrals + gain * self._step * (asked - speeds)).clip(-windup, windup)
            speeds = speeds + ((asked + integrals - speeds) * self._step / lag).clip(-reach, reach)
            total = total + speeds
        left, right = (total / self._count).T
        output = xp.stack([(left + right) / 2, (right - left) / (2 * self._values["side_arm"])], axis=1)
        return output, xp.concatenate([speeds, integrals], axis=1)

    def settled(self, output: Array) -> Array:
        """The state in which it steadily gives the (batch, 2) speed and yaw rate."""
        if not self.size:
            return output[:, :0]
        return namespace(output).concatenate([self._by_side(output), 0 * output], axis=1)

    def _by_side(self, motion: Array) -> Array:
        speed, yaw_rate = motion.T
        turning = self._values["side_arm"] * yaw_rate
        return namespace(motion).stack([speed - turning, speed + turning], axis=1)


def _parts_of(period: float) -> tuple[int, float]:
    """Give the number of substeps in a period, and their length (s)."""
    count = math.ceil(period / _LONGEST_PART)
    return count, period / count
