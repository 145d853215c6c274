"""What only shows on its feet: what a load does to the servos, the trunk's mass and centre, and the floor.

Seconds of walking are played in the simulator, from the state that the encoders and the IMU give by leg
odometry. A heavier trunk sags further into the servos, one that is off centre leans, and feet slip.

The mass is measured against the servos' gains, so it may be a tenth off and still serve.
"""

from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import take
from sim2real.core.errors import InputError
from sim2real.grounding.losses import SoftL1
from sim2real.grounding.priors import Prior
from sim2real.grounding.solver import Problem, Solution, solve
from sim2real.grounding.uncertainty import standard_deviations
from sim2real.jointed.engines.base import Engine
from sim2real.jointed.grounding.windows import Replayer, Windows, sample_times
from sim2real.jointed.legged import logs, odometry
from sim2real.jointed.legged.rig import ORIENTATION, LeggedRig, tilt_of
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.parameters import STANDING, Values
from sim2real.jointed.rotations import up_in
from sim2real.logs.recording import Recording

_MOST_WINDOWS = 120
_FEWEST_WINDOWS = 10
_HELD_OUT = 0.25
_WORSE = 1.02  # than the guess, which a fit that finds little to change may be by chance
_BETTER = 0.98  # than the trunk alone, for the servos to be changed too
_UPRIGHT = 0.4  # rad
_DIFFERENCE_STEP = 0.3  # wide enough to see past a foot that lands a step sooner


def priors(rig: LeggedRig) -> dict[str, Prior]:
    """The priors of `STANDING`. Robots mostly carry more than their models say."""
    mass = rig.weight / GRAVITY
    shift = (0.035 if rig.is_biped else 0.07) * rig.height  # a biped is built with more care for it
    friction = STANDING["floor_friction"].neutral
    return {
        "trunk_payload": Prior(0.05 * mass, 0.1 * mass, low=-0.25 * mass, high=0.85 * mass),
        "trunk_ahead": Prior(0.0, shift, low=-5 * shift, high=8 * shift),
        "trunk_left": Prior(0.0, shift / 2, low=-2.5 * shift, high=4 * shift),
        "floor_friction": Prior(friction, 0.2, low=0.2, high=2.4),
    }


def priors_under_load(rig: LeggedRig) -> dict[str, Prior]:
    """The priors of what the walk adds to the parameters that a leg in the air hardly shows.

    Each is the same for all servos. `friction` is the wheels' own, as they roll under the robot's weight.
    """
    torque = rig.weight * rig.height / 2  # about that of all its motors together, as it walks
    rolling = 0.06 * rig.weight * np.mean([foot.radius for foot in rig.feet]) / len(rig.feet)
    of_wheels = {"friction": Prior(0.0, rolling, low=0)} if rig.wheels.any() else {}
    return of_wheels | {
        "backlash": Prior(0.0, 0.015, low=0),
        "load_friction": Prior(0.0, 0.1, low=0, high=0.5),
        "sag": Prior(0.0, 0.1 / torque, low=0),
    }


def with_load(values: Values, added: Values, rig: LeggedRig) -> Values:
    """The joints' `values`, with what is `added` under load."""
    shares = {
        "backlash": rig.takes_positions * rig.radian,
        "load_friction": 1.0,
        "sag": 1.0,
        "friction": rig.wheels,
    }
    return values | {
        name: (values[name] + shares[name] * added[name]).clip(min=0) for name in shares.keys() & added.keys()
    }


class StandingReplayer(Replayer):
    """Replays walks. After a window's joints come two more columns: how the trunk leans."""

    rig: LeggedRig

    @property
    def samples(self) -> int:
        """With no feedback a walk soon strays, and a biped's sooner."""
        return 4 if self.rig.is_biped else 8

    def upright_windows(self, most: int | None = None) -> Windows:
        """The windows that begin with the trunk upright and off the floor."""
        windows = self.cut(most)
        is_level = tilt_of(windows.trunks[ORIENTATION]) < _UPRIGHT
        is_up = is_level & (windows.trunks[:, 2] > 0.6 * self.rig.height)
        if is_up.sum() < _FEWEST_WINDOWS:
            raise InputError(
                "the log has too little of the robot upright on its feet; record more, or see robot.imu"
            )
        return take(windows, is_up)

    def _cut(self, run: Recording, starts: np.ndarray) -> Windows:
        if "imu" not in run.states:
            raise InputError(
                f"{run.name} is of the robot on its feet, and so needs its IMU: imu.csv, or real.topics.imu"
            )
        is_standing = logs.is_standing(run, self.rig, starts)
        return self.windows_at(run, starts[is_standing] if is_standing.any() else starts)

    def windows_at(self, run: Recording, starts: np.ndarray) -> Windows:
        windows = super()._cut(run, starts)
        imu = run.states["imu"]
        leaning = up_in(imu.at(sample_times(starts, self.samples))[..., :4])[..., :2]
        trunks = odometry.root_state(self.rig, windows.starts, windows.velocities, imu.at(starts))
        return windows._replace(positions=np.concatenate([windows.positions, leaning], axis=2), trunks=trunks)

    def _compared(self, positions: np.ndarray, engine: Engine) -> np.ndarray:
        return np.hstack([positions, up_in(engine.trunks()[ORIENTATION])[:, :2]])


class WalkFit(NamedTuple):
    standing: dict[str, tuple[float, float]]
    """Each of `STANDING` and its standard deviation; or nothing, if they did not help."""
    under_load: dict[str, tuple[float, float]]
    """The same, of what is added to the servos' parameters, where the walk shows it."""
    errors: tuple[float, float]
    """On the held-out windows, before and after (rad)."""


def fit(replayer: StandingReplayer, actuators: Values) -> WalkFit:
    """Fit the trunk and the floor to walks, for a robot whose `actuators` were fitted in the air.

    A lossy servo sags as a heavy trunk does, so the two are fitted together. The servos' part is kept only if
    it replays the held-out windows better than the trunk alone.
    """
    rig = replayer.rig
    windows = replayer.upright_windows(_MOST_WINDOWS)
    of_trunk = priors(rig)
    of_servos = priors_under_load(rig)
    guessed: Values = {name: np.asarray(prior.mean) for name, prior in (of_trunk | of_servos).items()}

    def errors(sets: list[Values], windows: Windows) -> np.ndarray:
        robots = [with_load(actuators, each, rig) | {name: each[name] for name in STANDING} for each in sets]
        return replayer.errors(robots, windows)

    usual_errors = abs(errors([guessed], windows)).mean(axis=(0, 1, 2))

    def solved(free: dict[str, Prior], windows: Windows, start: Values, iterations: int) -> Solution:
        problem = Problem(
            priors=free,
            residuals=lambda sets: errors(sets, windows) / usual_errors,
            loss=SoftL1(independence=1 / replayer.samples),  # a window counts as one sample of each column
            difference_step=_DIFFERENCE_STEP,
            patience=2,
        )
        return solve(problem, start, iterations)

    boundary = round((1 - _HELD_OUT) * len(windows.starts))
    training = take(windows, np.s_[:boundary])
    alone = solved(of_trunk, training, guessed, iterations=5).values
    together = solved(of_trunk | of_servos, training, alone, iterations=3).values
    held_out = abs(errors([guessed, alone, together], take(windows, np.s_[boundary:]))) / usual_errors
    scores = held_out.mean(axis=(1, 2, 3))
    best = 2 if scores[2] < _BETTER * scores[1] else 1
    before, after = (held_out * usual_errors).mean(axis=(1, 2, 3))[[0, best]].tolist()
    if scores[best] > _WORSE * scores[0]:
        return WalkFit({}, {}, (before, after))

    shown = {name: prior for name, prior in of_servos.items() if best == 2 and together[name] > 0}
    solution = solved(of_trunk | shown, windows, together if shown else alone, iterations=2)
    deviations = standard_deviations(solution)
    standing, under_load = (
        {name: (solution.values[name], deviations[name]) for name in names} for names in (of_trunk, shown)
    )
    return WalkFit(standing, under_load, (before, after))
