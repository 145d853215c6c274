"""Whether a logged gyro and orientation tell of the same motion."""

import numpy as np

from sim2real.grounding.findings import Finding, finding
from sim2real.jointed.diagnosis.suspects import gyro_scaled, of_imu_parts
from sim2real.jointed.rotations import rotation
from sim2real.logs.recording import Recording
from sim2real.logs.stream import Stream

_SPAN = 0.15  # seconds over which each turn is taken
_LAGS = (0.0, 0.02, 0.04)  # seconds by which a filter's orientation may follow its gyro
_LEAST = 0.015  # rad of disagreement
_RATHER = 0.5  # of the disagreement, below which another reading is the true one
_WRONG_SCALE = 1.4


def findings(run: Recording) -> tuple[list[Finding], Recording | None]:
    """What is wrong with a run's IMU; and the run with that mended, or None if it cannot be."""
    turned, integrated = _turns(run.states["imu"], 0)
    if not integrated.any() and np.abs(turned).mean() > _LEAST:
        return [
            finding("imu", "The gyro shows nothing, while the orientation turns. Read it from the IMU.")
        ], None
    as_logged = _disagreement(run)
    if as_logged < _LEAST:
        return [], run
    scale = float(np.linalg.norm(turned) / (np.linalg.norm(integrated) + 1e-9))
    suspects = list(of_imu_parts())
    if 1 / 40 < scale < 1 / _WRONG_SCALE or _WRONG_SCALE < scale < 40:
        suspects.append(gyro_scaled(scale, f"the gyro multiplied by {scale:.2g}"))
    misfits = np.array([_disagreement(each.applied(run)) for each in suspects])
    if misfits.min() > _RATHER * as_logged:
        return [], run
    best = suspects[misfits.argmin()]
    sentence = f"The IMU's gyro and orientation agree only with {best.words}."
    return [finding("imu", f"{sentence} Make that change where the IMU is read.")], best.applied(run)


def _disagreement(run: Recording) -> float:
    """The root mean square, at whichever lag suits best (rad)."""
    misses = [np.subtract(*_turns(run.states["imu"], lag)) for lag in _LAGS]
    return min(float(np.sqrt((miss**2).sum(axis=1).mean())) for miss in misses)


def _turns(imu: Stream, lag: float) -> tuple[np.ndarray, np.ndarray]:
    """Over each span: by the orientation, and by the gyro."""
    starts = np.linspace(imu.times[0], max(imu.times[0], imu.times[-1] - _SPAN - lag), 200)
    before, after = (rotation(imu.at(starts + lag + each)[:, :4]) for each in (0, _SPAN))
    spins = imu.at(np.add.outer(starts, np.linspace(0, _SPAN, 16)))[..., 4:]
    return (before.inv() * after).as_rotvec(), _SPAN * spins.mean(axis=1)
