"""How noisy a log shows a sensor to be."""

import numpy as np

from sim2real.jointed.rig import JointRig
from sim2real.logs.recording import Recording


def encoder_noise(recordings: list[Recording], rig: JointRig) -> dict[str, float]:
    """The `position_noise` of a grounding's sensors (rad)."""
    return {"position_noise": white_noise([run.states["joints"].values / rig.radian for run in recordings])}


def white_noise(samples: list[np.ndarray]) -> float:
    """The standard deviation of the noise in runs of (time, column) samples, for the median column.

    Smooth motion has next to no fourth differences, and white noise has √70 times its own size.
    """
    differences = np.vstack([np.diff(run, 4, axis=0) for run in samples])
    return float(np.median(np.quantile(abs(differences), 0.68, axis=0)) / np.sqrt(70))
