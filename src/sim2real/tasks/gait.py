"""How a robot should move on its legs, in figures that follow from its size."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.tasks.jointed_settings import TaskSettings

GaitName: TypeAlias = Literal["trot", "walk", "roll"]


class Tolerances(NamedTuple):
    """The errors in which the rewards are counted. Speeds are shares of the rig's brisk `speed`."""

    speed: float
    turn: float
    slip: float
    tilt: float
    tilt_rate: float


class Proportions(NamedTuple):
    """A gait's figures, for a robot of any height h."""

    cadence: float
    """Over √(g / h)."""
    lift: float
    """Over h."""
    scatter: float
    """Of the joints about the stance, where an episode begins (rad)."""
    tolerances: Tolerances


PROPORTIONS: dict[GaitName, Proportions] = {
    "trot": Proportions(0.42, 0.25, 0.1, Tolerances(speed=0.25, turn=0.45, slip=0.7, tilt=0.15, tilt_rate=3)),
    "walk": Proportions(
        0.28, 0.14, 0.02, Tolerances(speed=0.25, turn=0.3, slip=1.1, tilt=0.27, tilt_rate=4.7)
    ),
    "roll": Proportions(0.0, 0.25, 0.05, Tolerances(speed=0.16, turn=0.3, slip=1.0, tilt=0.27, tilt_rate=3)),
}

_ROCKING = 0.2  # seconds
_TROTTING_CREEP = 0.1  # m/s or rad/s
_WALKING_CREEP = 0.15  # of the brisk speed


class Gait(NamedTuple):
    name: GaitName
    max_twist: np.ndarray
    cadence: float
    """Strides a second."""
    lift: float
    """How high a foot swings (m)."""
    sway: float
    """How far the trunk moves towards the foot that is down (m)."""
    creep: float
    """The size of twist from which the feet lift fully."""
    tolerances: Tolerances
    scatter: float
    ramp: float
    """Seconds from rest to the fastest twist. A robot that balances on wheels must first lean into it."""
    window: int
    """Steps over which its twist is averaged, since a biped must sway, or on wheels rock."""

    @classmethod
    def of(cls, rig: LeggedRig, settings: TaskSettings) -> "Gait":
        has_wheels = bool(rig.wheels.any())
        name = settings.gait or ("roll" if has_wheels else "walk" if rig.is_biped else "trot")
        if (name == "roll") != has_wheels:
            raise InputError("task.gait is `roll` just where robot.control gives wheels a velocity")
        usual = PROPORTIONS[name]
        cadence = settings.cadence or usual.cadence * math.sqrt(GRAVITY / rig.height)
        sways_for = 1 / cadence if name == "walk" else _ROCKING if has_wheels and rig.is_biped else 0.0
        sideways = 0.0 if has_wheels else rig.speed / 2
        return cls(
            name=name,
            max_twist=np.array(settings.max_twist or (rig.speed, sideways, 1.0)),
            cadence=cadence,
            lift=settings.foot_lift or usual.lift * rig.height,
            sway=_sway(rig, cadence) if name == "walk" else 0.0,
            creep=_WALKING_CREEP * rig.speed if name == "walk" else _TROTTING_CREEP,
            tolerances=usual.tolerances,
            scatter=usual.scatter,
            ramp=0.5 if rig.can_stand or not has_wheels else 1.0,
            window=max(1, round(sways_for / rig.period)),
        )


def _sway(rig: LeggedRig, cadence: float) -> float:
    """That of a linear inverted pendulum, whose pivot changes from foot to foot."""
    half_width = np.ptp(rig.foot_centres(rig.home_positions[None])[0, :, 1]) / 2
    frequency = math.sqrt(GRAVITY / (rig.height + rig.centre_of_mass[2]))
    return float(half_width * (1 - 1 / math.cosh(frequency / (4 * cadence))))
