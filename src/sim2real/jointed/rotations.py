"""Orientations, which are quaternions in MuJoCo's order: w, x, y, z.

Those functions that a simulator's step calls are plain arithmetic. They can be fused, and are many times as
fast as making a `Rotation`.
"""

import numpy as np
from scipy.spatial.transform import Rotation

UPRIGHT = np.array([1.0, 0, 0, 0])
_INVERSE = np.array([1, -1, -1, -1], np.float32)


def rotation(orientation: np.ndarray) -> Rotation:
    return Rotation.from_quat(np.roll(orientation, -1, axis=-1))


def orientation_of(turn: Rotation) -> np.ndarray:
    return np.roll(turn.as_quat(), 1, axis=-1)


def quaternion_of(matrix: np.ndarray) -> np.ndarray:
    """The orientation of a rotation matrix."""
    return orientation_of(Rotation.from_matrix(matrix))


def without_flips(orientations: np.ndarray) -> np.ndarray:
    """(time, 4) orientations, each with the sign that is nearer the last one, for interpolation."""
    flips = np.cumsum((orientations[1:] * orientations[:-1]).sum(axis=1) < 0) % 2
    return np.vstack([orientations[:1], orientations[1:] * (1 - 2 * flips[:, None])])


def up_in(orientation: np.ndarray) -> np.ndarray:
    """The world's vertical, in the frame of each body. It says all of an orientation but its heading."""
    w, x, y, z = (orientation[..., axis] for axis in range(4))
    return np.stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)], axis=-1)


def in_world(orientation: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(…, 3) vectors in the world's axes, from those of bodies with (…, 4) orientations."""
    axis = orientation[..., 1:]
    twice = 2 * cross(axis, vectors)
    return vectors + orientation[..., :1] * twice + cross(axis, twice)


def in_body(orientation: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The reverse of `in_world`."""
    return in_world(orientation * _INVERSE, vectors)


def perturbed(orientation: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(batch, 4) orientations, turned by small (batch, 3) angles about their own axes."""
    w = orientation[:, :1]
    axis = orientation[:, 1:]
    half = angles / 2
    turned = np.concatenate(
        [w - (axis * half).sum(axis=1)[:, None], axis + w * half + cross(axis, half)], axis=1
    )
    return turned / np.sqrt((turned * turned).sum(axis=1))[:, None]


def turned(vectors: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """(batch, 3) vectors, turned about the vertical by unit complex numbers."""
    level = (vectors[:, 0] + 1j * vectors[:, 1]) * heading
    return np.column_stack([level.real, level.imag, vectors[:, 2]])


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cross product of (…, 3) vectors. NumPy's own is slow for small arrays, and cannot be fused."""
    following = [1, 2, 0]
    preceding = [2, 0, 1]
    return first[..., following] * second[..., preceding] - first[..., preceding] * second[..., following]
