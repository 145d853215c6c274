"""A wheeled base's physical model: its parameters, and what each means. `physics.py` has the equations."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from typing_extensions import Self

from sim2real.core import geometry
from sim2real.core.arrays import Array, namespace
from sim2real.wheeled.drives.base import GRAVITY, gain
from sim2real.wheeled.grounding.extensions import extensions_for
from sim2real.wheeled.grounding.physics import WheeledPhysics
from sim2real.wheeled.parameters import LONGEST_DELAY, Extension, Parameter, Values
from sim2real.wheeled.rig import Rig

_LONGEST_LAG = 4.0  # seconds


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
        """Give the same model in steps of another length. Parameters are in seconds, and so carry over."""
        return type(self)(replace(self._rig, period=period))

    @cached_property
    def nominal(self) -> Values:
        return {name: row.nominal for name, row in self.parameters().items()}

    def all_parameters(self) -> dict[str, Parameter]:
        """Give the parameters that every robot has, and those of the extensions."""
        extra = {name: row for extension in self.extensions() for name, row in extension.parameters.items()}
        return self.parameters() | extra

    def parameters(self) -> dict[str, Parameter]:
        """Give the parameters that every robot with this drive has."""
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
        return extensions_for(self._drive, self.parameters())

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
    """Give one robot's values as `WheeledModel.physics` takes them."""
    return {name: np.array([value]) for name, value in values.items()}
