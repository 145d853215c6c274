"""What only shows on its feet: the trunk's mass and its centre, and the floor's friction.

Seconds of walking are played in the simulator, from the state that the encoders and the IMU give by leg
odometry. A heavier trunk sags further into the servos, one that is off centre leans, and feet slip.
"""

from dataclasses import replace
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
from sim2real.jointed.legged.rig import ON_ITS_FEET, ORIENTATION, LeggedRig, tilt_of
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.parameters import STANDING, Values
from sim2real.jointed.rotations import rotation, up_in
from sim2real.logs.recording import Recording
from sim2real.logs.stream import Stream

COMPARED = 8
"""The first samples of a window, which are all that is compared. With no feedback, a walk soon strays."""

_MOST_WINDOWS = 120
_FEWEST_WINDOWS = 10
_HELD_OUT = 0.25
_WORSE = 1.02  # than the guess, which a fit that finds little to change may be by chance
_UPRIGHT = 0.4  # rad
_DIFFERENCE_STEP = 0.3  # wide enough to see past a foot that lands a step sooner
_SHORTEST_WALK = 3  # seconds
_GYRO_SPAN = 0.2  # seconds over which the gyro is set beside the orientation


def priors(rig: LeggedRig) -> dict[str, Prior]:
    """The priors of `STANDING`. Robots mostly carry more than their models say."""
    mass = rig.weight / GRAVITY
    shift = 0.07 * rig.height
    friction = STANDING["floor_friction"].neutral
    return {
        "trunk_payload": Prior(0.05 * mass, 0.1 * mass, low=-0.25 * mass, high=0.85 * mass),
        "trunk_ahead": Prior(0.0, shift, low=-5 * shift, high=8 * shift),
        "trunk_left": Prior(0.0, shift / 2, low=-2.5 * shift, high=4 * shift),
        "floor_friction": Prior(friction, 0.2, low=0.2, high=2.4),
    }


def hung_and_walking(runs: list[Recording], rig: LeggedRig) -> tuple[list[Recording], list[Recording]]:
    """The runs in the air, and those that are on their feet for long enough to spoil a fit of the motors."""
    hung = []
    walks = []
    for run in runs:
        seconds = np.arange(*run.span)
        if _is_standing(run, rig, seconds).sum() >= min(_SHORTEST_WALK, len(seconds) / 2):
            walks.append(run)
        else:
            hung.append(run)
    return hung, walks


def _is_standing(run: Recording, rig: LeggedRig, starts: np.ndarray) -> np.ndarray:
    """Whether the legs bear the robot over the second after each of those times."""
    times = np.add.outer(starts, np.linspace(0, 1, 12)).clip(max=run.span[1] - rig.period).ravel()
    support = rig.support(run.states["joints"].at(times), run.commands.held_mean(times, rig.period))
    return support.reshape(len(starts), -1).mean(axis=1) > ON_ITS_FEET


def with_trunks_imu(run: Recording, rig: LeggedRig) -> Recording:
    """The run with its IMU in the trunk's axes, and with quaternions whose signs let them be interpolated."""
    if "imu" not in run.states:
        return run
    times, rows = run.states["imu"]
    if (abs(np.linalg.norm(rows[:, :4], axis=1) - 1) > 0.1).any():
        raise InputError(f"{run.name}: its IMU gives no orientation, or one that is no unit quaternion")
    rows = rig.in_trunks_axes(rows)
    flips = np.cumsum((rows[1:, :4] * rows[:-1, :4]).sum(axis=1) < 0) % 2
    rows[1:, :4] *= 1 - 2 * flips[:, None]
    imu = Stream(times, rows)
    _check_gyro(run.name, imu)
    return replace(run, states=run.states | {"imu": imu})


def _check_gyro(name: str, imu: Stream) -> None:
    """Refuse a gyro that turns far more than the orientation does, as one in degrees would."""
    starts = np.linspace(imu.times[0], imu.times[-1] - _GYRO_SPAN, 500)
    rows = imu.at(np.add.outer(starts, np.linspace(0, _GYRO_SPAN, 11)))
    turned = (rotation(rows[:, 0, :4]).inv() * rotation(rows[:, -1, :4])).magnitude().mean()
    integrated = _GYRO_SPAN * np.linalg.norm(rows[..., 4:].mean(axis=1), axis=1).mean()
    if integrated > max(5 * turned, 0.1):
        raise InputError(f"{name}: its gyro shows far more turning than its orientation. Give it in rad/s")


class StandingReplayer(Replayer):
    """Replays walks. After a window's joints come two more columns: how the trunk leans."""

    rig: LeggedRig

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
        is_standing = _is_standing(run, self.rig, starts)
        if is_standing.any():
            starts = starts[is_standing]
        windows = super()._cut(run, starts)
        imu = run.states["imu"]
        leaning = up_in(imu.at(sample_times(starts))[..., :4])[..., :2]
        trunks = self.rig.odometry(windows.starts, windows.velocities, imu.at(starts))
        return windows._replace(positions=np.concatenate([windows.positions, leaning], axis=2), trunks=trunks)

    def _compared(self, positions: np.ndarray, engine: Engine) -> np.ndarray:
        return np.hstack([positions, up_in(engine.trunks()[ORIENTATION])[:, :2]])


class TrunkFit(NamedTuple):
    standing: dict[str, tuple[float, float]]
    """Each of `STANDING` and its standard deviation; or nothing, if they did not help."""
    standing_errors: tuple[float, float]
    """On the held-out windows, before and after (rad)."""


def fit(replayer: StandingReplayer, actuators: Values) -> TrunkFit:
    """For a robot whose `actuators` are known."""
    windows = replayer.upright_windows(_MOST_WINDOWS)
    free = priors(replayer.rig)
    guessed = actuators | {name: np.asarray(prior.mean) for name, prior in free.items()}

    def errors(sets: list[Values], windows: Windows) -> np.ndarray:
        return replayer.errors(sets, windows)[:, :, :COMPARED]

    usual_errors = abs(errors([guessed], windows)).mean(axis=(0, 1, 2))

    def solved(windows: Windows, start: Values, iterations: int) -> Solution:
        problem = Problem(
            priors=free,
            residuals=lambda sets: errors(sets, windows) / usual_errors,
            loss=SoftL1(independence=1 / COMPARED),  # a window counts as one sample of each column
            difference_step=_DIFFERENCE_STEP,
            patience=2,
        )
        return solve(problem, start, iterations)

    boundary = round((1 - _HELD_OUT) * len(windows.starts))
    fitted = solved(take(windows, np.s_[:boundary]), guessed, iterations=5).values
    held_out = abs(errors([guessed, fitted], take(windows, np.s_[boundary:])))
    before, after = held_out.mean(axis=(1, 2, 3)).tolist()
    if after > _WORSE * before:
        return TrunkFit({}, (before, after))
    solution = solved(windows, fitted, iterations=2)
    deviations = standard_deviations(solution)
    return TrunkFit({name: (solution.values[name], deviations[name]) for name in free}, (before, after))
