"""Points on the floor as complex numbers, x + i · y (m), and how they move between frames."""

import cmath

import numpy as np

from sim2real.wheeled.tracking import Triple


def to_world(points: np.ndarray, pose: Triple) -> np.ndarray:
    """Move points from the body frame of `pose` to the frame that `pose` is in."""
    return complex(*pose[:2]) + points * cmath.rect(1, pose[2])


def to_body(points: np.ndarray, pose: Triple) -> np.ndarray:
    """Move points from the frame that `pose` is in to its body frame."""
    return (points - complex(*pose[:2])) * cmath.rect(1, -pose[2])
