"""The structured part of the forward model: numbers that a person can check, and that hold
outside the data.

A command is delayed, passed through a dead band, gains and saturation, and followed with a lag. The
body follows the wheels as far as their grip allows. The model's state is its motors, (speed, yaw rate)
or for Ackermann (speed, steering angle), and then the body's velocity.
"""

from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array, namespace
from sim2real.robots import geometry
from sim2real.robots.spec import GRAVITY, RobotSpec

STATE_SIZE = 5


class Parameter(NamedTuple):
    unit: str
    nominal: float
    """Where the fit starts, and where it stays if the data says nothing."""
    low: float
    high: float


def parameters(spec: RobotSpec, longest_delay: float) -> dict[str, Parameter]:
    speed, turn = spec.limits.tolist()
    wheel_speed = speed if spec.steered else speed + turn * spec.half_track
    table = {
        "delay": Parameter("s", min(0.1, longest_delay / 2), 0, longest_delay),
        "dead_band": Parameter("m/s", 0.03 * speed, 0.002 * speed, 0.4 * speed),
        "saturation": Parameter("m/s", 1.5 * wheel_speed, 0.2 * speed, 2 * wheel_speed),
        "speed_lag": Parameter("s", 0.1, 0.005, 2),
        "turn_lag": Parameter("s", 0.1, 0.005, 2),
        "max_acceleration": Parameter("m/s²", 4 * speed, 0.1 * speed, 20 * speed),
        "grip": Parameter("m/s²", 2 * GRAVITY, 0.1 * GRAVITY, 4 * GRAVITY),
        "turn_arm": Parameter("m", spec.track / 2, 0, 2 * spec.track),
        "turn_grip": Parameter("", 1, 0.2, 5),
        "turn_gain": Parameter("", 1, 0.2, 2),
        "understeer": Parameter("s²/m²", 0, -0.3 / speed**2, 8 / speed**2),
        "slip_offset": Parameter(
            "m", spec.wheelbase / 2 * spec.steered, -2 * spec.footprint_radius, 2 * spec.footprint_radius
        ),
        "slip_gain": Parameter("s", 0, -0.5, 0.5),
    }
    gain = Parameter("", 1, 0.2, 2)
    if spec.steered:
        return table | {
            "gain": gain,
            "steering_bias": Parameter("rad", 0, -0.2, 0.2),
            "max_turn_change": Parameter("rad/s", spec.max_steering_rate, 0.3, 20),
        }
    return table | {
        "gain_left": gain,
        "gain_right": gain,
        "max_turn_change": Parameter("rad/s²", 4 * turn, 0.1 * turn, 20 * turn),
    }


class Physics:
    """The model for one set of values, each an array with one entry, or one for each robot."""

    def __init__(self, values: dict[str, Array], spec: RobotSpec, period: float, ages: int) -> None:
        self._values, self._spec, self._period = values, spec, period
        xp = namespace(values["delay"])
        age = xp.arange(ages, dtype=values["delay"].dtype, device=values["delay"].device)
        self._taps = (1 - abs(values["delay"][:, None, None] / period - age)).clip(min=0)
        lag = xp.stack([values["speed_lag"], values["turn_lag"]], axis=1)
        self._closed = 1 - xp.exp(-period / lag)  # the share of a gap that one period closes
        # The share of that change by which the period's mean falls short of its end.
        self._late = (1 - 1 / self._closed + lag / period)[:, [0, 1, 1]]
        self._reach = period * xp.stack([values["max_acceleration"], values["max_turn_change"]], axis=1)

    def step(self, state: Array, history: Array) -> tuple[Array, Array]:
        """The state after the newest command of `history`, and the mean body velocity meanwhile."""
        xp, before = namespace(state), state[:, 2:]
        motors = state[:, :2] + self._change(state[:, :2], history)
        after, strain = self._within_grip(self._body_velocity(motors), before)
        late = self._late + strain * (0.5 - self._late)  # at the limit of grip, velocity changes evenly
        return xp.concatenate([motors, after], axis=1), after - late * (after - before)

    def seat(self, velocity: Array, history: Array) -> Array:
        """The state at the end of a period in which `history` gave the mean `velocity`."""
        if self._spec.steered:
            turn = self._set_point(history)[:, 1]
        else:
            turn = velocity[:, 2] * self._stiffening(velocity[:, 0])
        xp = namespace(velocity)
        mean = xp.stack([velocity[:, 0], turn], axis=1)
        rest = self._late[:, :2] * self._change(mean, history)
        end, middle = (xp.stack(self._body_velocity(motors), axis=1) for motors in (mean + rest, mean))
        most = self._values["grip"][:, None] * self._period / 2
        return xp.concatenate([mean + rest, velocity + (end - middle).clip(-most, most)], axis=1)

    def _change(self, motors: Array, history: Array) -> Array:
        return ((self._set_point(history) - motors) * self._closed).clip(-self._reach, self._reach)

    def _set_point(self, history: Array) -> Array:
        values, spec, xp = self._values, self._spec, namespace(history)
        speed, turn = (self._taps @ history)[:, 0].T
        if spec.steered:
            steering = values["turn_gain"] * turn + values["steering_bias"]
            return xp.stack([self._wheel(speed, values["gain"]), steering], axis=1)
        left = self._wheel(speed - turn * spec.half_track, values["gain_left"])
        right = self._wheel(speed + turn * spec.half_track, values["gain_right"])
        yaw_rate = values["turn_gain"] * (right - left) / (2 * spec.half_track)
        return xp.stack([(left + right) / 2, yaw_rate], axis=1)

    def _wheel(self, asked: Array, gain: Array) -> Array:
        beyond = (asked / self._values["dead_band"]) ** 2
        beyond = beyond * beyond * beyond  # a steep edge, but smooth enough to fit
        limit = self._values["saturation"]
        return (gain * asked * beyond / (1 + beyond)).clip(-limit, limit)

    def _stiffening(self, speed: Array) -> Array:
        """Many vehicles turn less readily at speed."""
        return (1 + self._values["understeer"] * speed * speed).clip(min=0.5)

    def _body_velocity(self, motors: Array) -> tuple[Array, Array, Array]:
        values, spec, xp = self._values, self._spec, namespace(motors)
        speed, turn = motors.T
        yaw_rate = (speed * xp.tan(turn) / spec.wheelbase if spec.steered else turn) / self._stiffening(speed)
        return speed, (values["slip_offset"] + values["slip_gain"] * speed) * yaw_rate, yaw_rate

    def _within_grip(self, driven: tuple[Array, Array, Array], before: Array) -> tuple[Array, Array]:
        """Speeding up, cornering and turning share the grip. Beyond it, the body slides on.

        Gives the velocity at the period's end, and the share of the grip that each part of it took.
        """
        values, (forward, sideways, yaw_rate) = self._values, driven
        ahead, aside = geometry.rotate(before[:, 0], before[:, 1], -self._period * before[:, 2])
        push, pull, twist = forward - ahead, sideways - aside, yaw_rate - before[:, 2]
        xp, lever = namespace(before), values["turn_arm"] * twist
        effort = xp.sqrt(push * push + pull * pull + lever * lever) / (values["grip"] * self._period)
        demand = xp.stack([effort, effort, effort / values["turn_grip"]], axis=1)
        square = demand * demand
        met = 1 / xp.sqrt(xp.sqrt(1 + square * square))  # 1, and then 1 / demand; but smooth enough to fit
        coasting = xp.stack([ahead, aside, before[:, 2]], axis=1)
        return coasting + met * xp.stack([push, pull, twist], axis=1), met * demand


def as_arrays(values: dict[str, float]) -> dict[str, np.ndarray]:
    return {name: np.array([value]) for name, value in values.items()}
