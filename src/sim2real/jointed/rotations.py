"""Orientations, which are quaternions in MuJoCo's order: w, x, y, z."""

import numpy as np
from scipy.spatial.transform import Rotation

UPRIGHT = np.array([1.0, 0, 0, 0])


def rotation(orientation: np.ndarray) -> Rotation:
    return Rotation.from_quat(np.roll(orientation, -1, axis=-1))


def orientation_of(turn: Rotation) -> np.ndarray:
    return np.roll(turn.as_quat(), 1, axis=-1)


def quaternion_of(matrix: np.ndarray) -> np.ndarray:
    """The orientation of a rotation matrix."""
    return orientation_of(Rotation.from_matrix(matrix))


def up_in(orientation: np.ndarray) -> np.ndarray:
    """The world's vertical, in the frame of each body. It says all of an orientation but its heading."""
    w, x, y, z = np.moveaxis(orientation, -1, 0)
    return np.stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)], axis=-1)
