"""A wheeled base's physical model: its parameters, and what each means. `physics.py` has the equations."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from typing_extensions import Self

from sim2real.core import geometry
from sim2real.core.arrays import Array, namespace
from sim2real.wheeled.drives.base import GRAVITY, gain
from sim2real.wheeled.grounding.physics import WheeledPhysics
from sim2real.wheeled.parameters import LONGEST_DELAY, Extension, Parameter, Values
from sim2real.wheeled.rig import Rig

IDLE_WITH_TYRES = ("understeer", "slip_gain", "turn_grip", "top_yaw_rate")
"""The parameters whose work a car's tyres take over."""

_LONGEST_LAG = 4.0  # seconds
_RATES = np.array([0.25, 0.5, 1, 2, 4, 12])  # to try: of a command's limit, each second


class WheeledModel:
    """The structure of one base's motion, before anything is fitted."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._drive = rig.drive
        self.period = rig.period
        self.limits = rig.drive.limits
        """The largest command."""
        self.motion_scale = rig.drive.motion_scale
        """The size of a large velocity, in each coordinate."""
        self.commanded = rig.drive.axes
        """The coordinates that the channels govern."""

    def at(self, period: float) -> Self:
        """The same model in steps of another length. Parameters are in seconds, and so carry over."""
        return type(self)(replace(self._rig, period=period))

    @cached_property
    def nominal(self) -> Values:
        return {name: row.nominal for name, row in self.parameters().items()}

    def all_parameters(self) -> dict[str, Parameter]:
        """Those that every robot has, and those of the extensions."""
        extra = {name: row for extension in self.extensions() for name, row in extension.parameters.items()}
        return self.parameters() | extra

    def parameters(self) -> dict[str, Parameter]:
        """Those that every robot with this drive has."""
        drive = self._drive
        spec = drive.spec
        speed = spec.max_speed
        wheel_speed = drive.top_wheel_speed
        body = 2 * spec.footprint_radius
        acceleration = 4 * speed
        if drive.steered_wheels:  # whose brakes decide whether it spins, at speeds that no log has shown yet
            acceleration = max(min(acceleration, spec.max_acceleration), speed)
        # fmt: off
        shared = {
            "delay": Parameter("s", 0.1, 0, LONGEST_DELAY,
                "How long a command takes to reach the motors.", ("high",)),
            "dead_band": Parameter("m/s", 0.03 * speed, 0.002 * speed, 0.4 * speed,
                "A wheel that is asked for less than this stays still.", ("high",)),
            "saturation": Parameter("m/s", 1.5 * wheel_speed, 0.2 * speed, 2 * wheel_speed,
                "No wheel goes faster than this.", ("low",)),
            "speed_lag": Parameter("s", 0.1, 0.005, _LONGEST_LAG,
                "How long the speed takes to make 63% of a change.", ("high",)),
            "turn_lag": Parameter("s", 0.1, 0.005, _LONGEST_LAG,
                "How long the turn takes to make 63% of a change.", ("high",)),
            "max_acceleration": Parameter("m/s²", acceleration, 0.05 * speed, 40 * speed,
                "How fast the motors can change the speed.", ("low",)),
            "grip": Parameter("m/s²", 2 * GRAVITY, 0.1 * GRAVITY, 4 * GRAVITY,
                "The most acceleration that the floor gives. Over 10 means that it never slid."),
            "turn_arm": Parameter("m", spec.track / 2, 0, 2 * spec.track,
                "Starting a turn takes as much grip as speeding up a point this far from the centre."),
            "turn_grip": Parameter("", 1, 0.2, 5,
                "The grip that turning gets in a slide, over what the rest of the motion gets."),
            "turn_gain": gain(
                "The yaw rate, over what the wheels' speeds should give. Under 1, the wheels scrub."),
            "understeer": Parameter("s²/m²", 0, -0.3 / speed**2, 8 / speed**2,
                "At 1 m/s its turns are wider by this share, and at 2 m/s by four times as much."),
            "slip_offset": Parameter("m", drive.pivot_offset, -body, body,
                "How far the reported pose is ahead of the point that the robot turns about."),
            "slip_gain": Parameter("s", 0, -0.5, 0.5,
                "Sideways speed for each m/s² of cornering. Under 0, it drifts outwards."),
        }
        # fmt: on
        return shared | drive.parameters()

    def extensions(self) -> list[Extension]:
        """What may be added for a robot that needs it, in the order in which it is tried."""
        speed, *_, turn = self.limits.tolist()
        unit = self._drive.parameters()["max_turn_change"].unit
        # fmt: off
        reversing = {
            "reverse_gain": gain("The speed in reverse, over that for the same command forwards."),
            "reverse_pause": Parameter("s", 0, 0, 1.5, "How long it waits before it reverses."),
        }
        braking = {
            "max_braking": Parameter("m/s²", 4 * speed, 0.05 * speed, 40 * speed,
                "How fast the motors can lose speed.", ("low",)),
        }
        curves = {
            "speed_curve": Parameter("", 0, -0.4, 0.6,
                "The share by which it is weaker for small speed commands than for large ones."),
            "turn_curve": Parameter("", 0, -0.4, 0.6, "The same, for the turn."),
            "turn_drag": Parameter("", 0, -0.1, 0.8, "The share of its speed that the sharpest turn takes."),
        }
        late_turn = {
            "turn_delay": Parameter("s", 0, -0.5, 0.5, "How much later than the speed the turn arrives."),
        }
        spin = float(self.motion_scale[2])
        capped_turn = {
            "top_yaw_rate": Parameter("rad/s", 1.5 * spin, 0.1 * spin, 3 * spin,
                "It turns no faster than this, whatever the wheels do.", ("low",)),
        }
        # fmt: on
        rates = speed * _RATES
        lags = (0.02, 0.1, 0.3)
        return [
            *([_tyres(self._drive.spec.wheelbase)] if self._drive.steered_wheels else []),
            self._optional("max_acceleration", rates, speed_lag=lags),
            self._optional("max_turn_change", turn * _RATES, turn_lag=lags),
            *([] if self._drive.understeers else [self._optional("understeer", [0])]),
            Extension(reversing, _grid(reverse_gain=(0.5, 0.75, 1), reverse_pause=(0.02, 0.15, 0.3, 0.6))),
            Extension(braking, _grid(max_braking=rates, max_acceleration=rates, speed_lag=lags)),
            *([_side_loops(speed, self._drive.spec.half_track)] if self._drive.has_two_sides else []),
            _s_curve("speed", speed, "m/s²"),
            _s_curve("turn", turn, unit),
            _second_order("speed"),
            _second_order("turn"),
            _integral("speed", speed, "m/s"),
            _integral("turn", turn, self._drive.channels[-1].unit),
            _ramp("speed", speed, "m/s²", "max_acceleration"),
            _ramp("turn", turn, unit, "max_turn_change"),
            Extension(capped_turn, _grid(top_yaw_rate=spin * np.array([0.3, 0.5, 0.7, 0.9, 1.1]))),
            Extension(curves, [{}]),
            Extension(late_turn, _grid(turn_delay=(-0.12, -0.04, 0.04, 0.12, 0.25))),
        ]

    def _optional(self, name: str, starts: Array, **others: Array) -> Extension:
        """One that every robot has, and that a log which never shows it would fit to noise."""
        return Extension({name: self.parameters()[name]}, _grid(**{name: starts}, **others))

    def guesses(self) -> list[Values]:
        """A few kinds of robot, to search for the delay with and to start the fit from."""
        # From where grip is never short, nothing would lead the fit down.
        return [{"grip": GRAVITY, "speed_lag": lag, "turn_lag": lag} for lag in (0.08, 0.3, 1.0)]

    def wide_ranges(self, longest_delay: float, spread: float) -> dict[str, tuple[float, float]]:
        """The ranges for domain randomisation, which sees no data."""
        speed = self._drive.spec.max_speed
        gains = [name for name in self._drive.parameters() if name.startswith("gain")]
        return dict.fromkeys(gains, (0.7**spread, 1.2**spread)) | {
            "delay": (0, min(0.3 * spread, longest_delay)),
            "speed_lag": (0.01, 0.6 * spread),
            "turn_lag": (0.01, 0.4 * spread),
            "dead_band": (0.002 * speed, 0.1 * speed * spread),
            "grip": (0.2 * GRAVITY / spread, 2 * GRAVITY),
            "turn_gain": (0.6**spread, 1.2**spread),
            "steering_bias": (-0.05 * spread, 0.05 * spread),
        }

    def physics(self, values: Mapping[str, Array], exact: bool = True) -> WheeledPhysics:
        """The equations for some values, each an array with one entry or with one for each robot.

        Older fits are not `exact`: their values go with a cruder mean over the period.
        """
        return WheeledPhysics(values, self._drive, self.period, exact)

    def integrate(self, velocity: Array) -> Array:
        """The poses, from the origin, after each of some (…, step, 3) body velocities."""
        xp = namespace(velocity)
        move = velocity * self.period
        yaw = xp.cumsum(move[..., 2], axis=-1)
        x, y = geometry.rotate(move[..., 0], move[..., 1], yaw - move[..., 2] / 2)
        return xp.stack([xp.cumsum(x, axis=-1), xp.cumsum(y, axis=-1), yaw], axis=-1)

    def differentiate(self, positions: np.ndarray) -> np.ndarray:
        """The reverse of `integrate`, for (window, step, 3) poses."""
        before = np.concatenate([np.zeros_like(positions[:, :1]), positions[:, :-1]], axis=1)
        return geometry.velocity_between(before, positions, self.period)

    def typical_motion(self, velocity: np.ndarray) -> np.ndarray:
        """What an error in each coordinate is measured against, given some recorded (sample, 3) velocities.

        An error of a metre counts the same in any direction.
        """
        *speeds, yaw_rate = np.sqrt((velocity**2).mean(axis=0)) + 0.02 * self.motion_scale
        return np.array([max(speeds), max(speeds), yaw_rate])


def as_arrays(values: Mapping[str, float]) -> dict[str, np.ndarray]:
    """One robot's values, as `WheeledModel.physics` takes them."""
    return {name: np.array([value]) for name, value in values.items()}


def _second_order(part: str) -> Extension:
    meaning = (
        f"With over half its lag, the {part} overshoots, and swings with a period of about 6 times this."
    )
    starts = [
        {f"{part}_inertia": 1 / frequency, f"{part}_lag": 2 * damping / frequency}
        for frequency, damping in itertools.product((1.5, 2.5, 4, 6, 10), (0.25, 0.5, 0.9))
    ]
    # Without it, a fit takes the slow start of a swing for delay.
    sooner = [start | {"delay": 0.06} for start in starts]
    return Extension(
        {f"{part}_inertia": Parameter("s", 0.02, 0.002, 1.5, meaning, ("high",))}, starts + sooner
    )


def _integral(part: str, limit: float, unit: str) -> Extension:
    # fmt: off
    parameters = {
        f"{part}_integral": Parameter("1/s", 0.05, 0.05, 5,
            f"How fast a PI loop makes up for a {part} that has fallen behind, and so overshoots."),
        f"{part}_windup": Parameter(unit, 2 * limit, 0.02 * limit, 3 * limit,
            f"The most that this adds to the {part} asked for."),
    }
    # fmt: on
    tried = {f"{part}_integral": (0.3, 0.7, 1.5), f"{part}_windup": (0.2 * limit, 2 * limit)}
    return Extension(parameters, _grid(**tried))


def _ramp(part: str, limit: float, unit: str, motors_limit: str) -> Extension:
    def rate(way: str) -> Parameter:
        meaning = f"How fast the firmware lets the {part} {way}."
        return Parameter(unit, 4 * limit, 0.05 * limit, 40 * limit, meaning, ("low",))

    rates = limit * _RATES
    tried = {
        f"{part}_ramp_up": rates,
        f"{part}_ramp_down": rates,
        f"{part}_lag": (0.03, 0.2),
        motors_limit: [10 * limit],
    }
    return Extension({f"{part}_ramp_up": rate("grow"), f"{part}_ramp_down": rate("fall")}, _grid(**tried))


def _s_curve(part: str, limit: float, unit: str) -> Extension:
    per_second = unit.replace("²", "³") if "²" in unit else f"{unit}²"
    # fmt: off
    parameters = {
        f"{part}_jerk": Parameter(per_second, 20 * limit, 0.2 * limit, 20 * limit,
            f"How fast the firmware lets the {part}'s rate of change grow or fall."),
        f"{part}_curve_rate": Parameter(unit, 8 * limit, 0.2 * limit, 8 * limit,
            "The most that this rate may be."),
        f"{part}_curve_lag": Parameter("s", 0.05, 0.03, 0.8, "The lag with which it closes a small gap."),
        f"{part}_foresight": Parameter("", 1, 0.4, 5, "At 1 it eases off in time. Over 1, it overshoots."),
    }
    # fmt: on
    tried = {
        f"{part}_jerk": limit * np.array([1, 1.6, 2.5, 4, 6.5]),
        f"{part}_curve_rate": limit * np.array([0.7, 1.2, 2]),
        f"{part}_curve_lag": (0.15,),
        f"{part}_foresight": (0.9, 1.5),
        f"{part}_lag": (0.03, 0.15),
    }
    # Without it, a fit takes the slow start of a curve for delay.
    starts = _grid(**tried) + _grid(**tried, delay=(0.08,))
    return Extension(parameters, starts, replaces=_sluggishness_of(part))


def _side_loops(speed: float, arm: float) -> Extension:
    # fmt: off
    parameters = {
        "side_lag": Parameter("s", 0.05, 0.03, 1, "The lag of the loop that each side has for its speed."),
        "side_acceleration": Parameter("m/s²", 6 * speed, 0.1 * speed, 6 * speed,
            "How fast a side can change its speed."),
        "side_integral": Parameter("1/s", 0, 0, 6,
            "How fast that loop makes up for a side that has fallen behind, and so overshoots."),
        "side_windup": Parameter("m/s", 2 * speed, 0.02 * speed, 3 * speed,
            "The most that this adds to the speed asked for."),
        "side_arm": Parameter("m", arm, arm / 3, 4 * arm, "A side's speed, for 1 rad/s of turning."),
    }
    # fmt: on
    tried = _grid(
        side_lag=(0.1, 0.25),
        side_acceleration=speed * np.array([0.5, 1, 2]),
        side_integral=(0.1, 1, 2.5),
        side_arm=(1.3 * arm,),
        delay=(0.05, 0.15),
        speed_lag=(0.03,),
        turn_lag=(0.03,),
    )
    return Extension(parameters, tried, replaces=_sluggishness_of("speed") + _sluggishness_of("turn"))


def _tyres(wheelbase: float) -> Extension:
    def stiffness(axle: str) -> Parameter:
        meaning = f"The cornering that a car on {axle} tyres alone would get for each radian of their slip."
        return Parameter("m/s²", 60, 5, 400, meaning, ("low",))

    # fmt: off
    parameters = {
        "front_stiffness": stiffness("front"),
        "rear_stiffness": stiffness("rear"),
        "rear_grip": Parameter("", 1, 0.5, 2,
            "The rear tyres' grip, over the front's. Under 1, it spins at the limit."),
        "load_transfer": Parameter("", 0.2, 0, 0.6,
            "The share of its weight that braking at 1 g moves onto the front tyres."),
        "traction_share": Parameter("", 0.5, 0, 1,
            "How far speeding up and braking use the same grip as cornering."),
        "scrub": Parameter("", 1, 0, 6, "How much a sideways slide slows it. At 1, it keeps its speed."),
    }
    # fmt: on
    starts = [
        start | {"front_stiffness": each, "rear_stiffness": balance * each, "turn_arm": 0.4 * wheelbase}
        for start in _grid(grip=(4, 7, 11), turn_lag=(0.03, 0.12), delay=(0.02, 0.08, 0.2))
        for each, balance in itertools.product((25, 50, 100), (1, 1.5))
    ]
    return Extension(parameters, starts, replaces=IDLE_WITH_TYRES)


def _sluggishness_of(part: str) -> tuple[str, ...]:
    """The other extensions' parameters, with which a fit mimics a controller that it lacks."""
    limits = ("max_acceleration", "max_braking") if part == "speed" else ("max_turn_change",)
    return *limits, *(f"{part}_{name}" for name in ("inertia", "integral", "windup", "ramp_up", "ramp_down"))


def _grid(**choices: Array) -> list[Values]:
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def response_time(parameters: Mapping[str, float], speed: float, deceleration: float) -> float:
    """Delay, jitter and lag (s), plus what makes up for a robot that cannot brake from `speed` so hard."""
    limits = ("grip", "speed_ramp_down", "speed_curve_rate", "side_acceleration")
    braking = parameters.get("max_braking", parameters["max_acceleration"])
    braking = min(braking, *(parameters.get(name, braking) for name in limits))
    if "speed_integral" in parameters:  # it drives on, to make up the ground that it lost while speeding up
        braking = min(braking, parameters["max_acceleration"])
    sluggishness = max(parameters["speed_lag"], 2 * parameters.get("speed_inertia", 0))
    if "speed_jerk" in parameters:  # it may be speeding up when it is told to stop
        sluggishness += parameters["speed_curve_lag"] + 2 * math.sqrt(speed / parameters["speed_jerk"])
    if "side_lag" in parameters:  # each side first unwinds what it has stored
        unwinding = min(parameters["side_windup"], parameters["side_integral"] * speed**2 / (2 * braking))
        sluggishness += parameters["side_lag"] + unwinding / (2 * braking)
    delay = parameters["delay"] + parameters.get("jitter", 0)
    return delay + sluggishness + speed / 2 * max(0.0, 1 / braking - 1 / deceleration)
