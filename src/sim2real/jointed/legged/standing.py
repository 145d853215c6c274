"""What only shows on its feet: the trunk's mass and its centre, and the floor's friction.

Seconds of walking are played in the simulator, from the state that the encoders and the IMU give by leg
odometry. A heavier trunk sags further into the servos, one that is off centre leans, and feet slip.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from sim2real.core.arrays import take
from sim2real.core.errors import InputError
from sim2real.jointed.engines.base import Engine
from sim2real.jointed.grounding.windows import Replayer, Windows, sample_times
from sim2real.jointed.legged.rig import ON_ITS_FEET, ORIENTATION, LeggedRig, tilt_of
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.parameters import STANDING, Values
from sim2real.jointed.rotations import rotation, up_in
from sim2real.logs.recording import Recording
from sim2real.logs.stream import Stream

Estimates = dict[str, tuple[float, float]]
"""Each of `STANDING`, and how far it might be off."""

SHOWN = 8
"""The samples of a window that are compared. With no feedback, a walk soon goes its own way."""

_WINDOWS, _FEWEST, _UPRIGHT = 120, 10, 0.4  # windows, and radians
_NUDGE = 0.15  # of a spread
_A_WALK = 3  # seconds
_A_TURN = 0.2  # seconds over which the gyro is set beside the orientation


def unmeasured(rig: LeggedRig) -> Estimates:
    """Robots mostly carry more than their models say."""
    kilograms, shift = rig.weight / GRAVITY, 0.07 * rig.height
    return {
        "trunk_payload": (0.05 * kilograms, 0.1 * kilograms),
        "trunk_ahead": (0.0, shift),
        "trunk_left": (0.0, shift / 2),
        "floor_friction": (STANDING["floor_friction"].neutral, 0.2),
    }


def is_on_its_feet(run: Recording, rig: LeggedRig) -> bool:
    """For long enough to spoil a fit of the actuators."""
    seconds = np.arange(*run.span)
    return bool(_is_standing(run, rig, seconds).sum() >= min(_A_WALK, len(seconds) / 2))


def _is_standing(run: Recording, rig: LeggedRig, starts: np.ndarray) -> np.ndarray:
    """Over the second after each of those times."""
    times = np.add.outer(starts, np.linspace(0, 1, 12)).clip(max=run.span[1] - rig.period).ravel()
    support = rig.support(run.states["joints"].at(times), run.commands.held_mean(times, rig.period))
    return support.reshape(len(starts), -1).mean(axis=1) > ON_ITS_FEET


def with_trunks_imu(run: Recording, rig: LeggedRig) -> Recording:
    """In the trunk's axes, and fit to be interpolated: q and -q are one orientation."""
    if "imu" not in run.states:
        return run
    times, rows = run.states["imu"]
    if (abs(np.linalg.norm(rows[:, :4], axis=1) - 1) > 0.1).any():
        raise InputError(f"{run.name}: its IMU gives no orientation, or one that is no unit quaternion")
    rows = rig.in_trunks_axes(rows)
    flips = np.cumsum((rows[1:, :4] * rows[:-1, :4]).sum(axis=1) < 0) % 2
    rows[1:, :4] *= 1 - 2 * flips[:, None]
    _check_gyro(run.name, imu := Stream(times, rows))
    return replace(run, states=run.states | {"imu": imu})


def _check_gyro(name: str, imu: Stream) -> None:
    starts = np.linspace(imu.times[0], imu.times[-1] - _A_TURN, 500)
    rows = imu.at(np.add.outer(starts, np.linspace(0, _A_TURN, 11)))
    turned = (rotation(rows[:, 0, :4]).inv() * rotation(rows[:, -1, :4])).magnitude().mean()
    said = _A_TURN * np.linalg.norm(rows[..., 4:].mean(axis=1), axis=1).mean()
    if said > max(5 * turned, 0.1):
        raise InputError(f"{name}: its gyro shows far more turning than its orientation. Give it in rad/s")


class StandingReplayer(Replayer):
    """After a window's joints come two more columns: how the trunk leans."""

    rig: LeggedRig

    def upright_windows(self, most: int | None = None) -> Windows:
        windows = self.cut(most)
        is_up = (tilt_of(windows.trunks[ORIENTATION]) < _UPRIGHT) & (
            windows.trunks[:, 2] > 0.6 * self.rig.height
        )
        if is_up.sum() < _FEWEST:
            raise InputError(
                "the log has too little of the robot upright on its feet; record more, or see robot.imu"
            )
        return take(windows, is_up)

    def _cut(self, run: Recording, starts: np.ndarray) -> Windows:
        if "imu" not in run.states:
            raise InputError(
                f"{run.name} is of the robot on its feet, and so needs its IMU: imu.csv, or real.topics.imu"
            )
        starts = starts[is_standing] if (is_standing := _is_standing(run, self.rig, starts)).any() else starts
        windows, imu = super()._cut(run, starts), run.states["imu"]
        leaning = up_in(imu.at(sample_times(starts))[..., :4])[..., :2]
        trunks = self.rig.odometry(windows.starts, windows.velocities, imu.at(starts))
        return windows._replace(positions=np.concatenate([windows.positions, leaning], axis=2), trunks=trunks)

    def _compared(self, positions: np.ndarray, engine: Engine) -> np.ndarray:
        return np.hstack([positions, up_in(engine.trunks()[ORIENTATION])[:, :2]])


def fit(replayer: StandingReplayer, actuators: Values) -> Estimates:
    """Robust least squares, in which a window counts as one sample of each column."""
    windows = replayer.upright_windows(_WINDOWS)
    prior = unmeasured(replayer.rig)
    expected, spreads = np.transpose(list(prior.values()))

    def errors(*scores: np.ndarray) -> np.ndarray:
        sets = [actuators | dict(zip(prior, expected + spreads * each, strict=True)) for each in scores]
        return replayer.errors(sets, windows)[:, :, :SHOWN]

    sizes = abs(errors(0 * spreads)).mean(axis=(0, 1, 2))

    def residuals(*scores: np.ndarray) -> np.ndarray:
        shares = errors(*scores) / sizes
        softened = shares / np.sqrt(SHOWN * np.hypot(1, shares))
        return np.hstack([softened.reshape(len(scores), -1), scores])

    def slopes(scores: np.ndarray) -> np.ndarray:
        nudges = _NUDGE * np.eye(len(scores))
        above, below = np.split(residuals(*(scores + nudges), *(scores - nudges)), 2)
        return (above - below).T / (2 * _NUDGE)

    found = least_squares(
        lambda scores: residuals(scores)[0], 0 * spreads, slopes, ([-3, -5, -5, -3], 8), max_nfev=8
    )
    deviations = spreads * np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)))
    return dict(
        zip(
            prior, zip((expected + spreads * found.x).tolist(), deviations.tolist(), strict=True), strict=True
        )
    )
