"""Places, which are 4 × 4 rigid transforms, and what they do to points and masses."""

import numpy as np

from sim2real.models.description import Mass


def carried(motion: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Where any number of motions take one point, or each a point of its own."""
    return (motion[..., :3, :3] @ point[..., None])[..., 0] + motion[..., :3, 3]


def place_of(position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """The transform with that translation, and the nine numbers of that rotation matrix."""
    place = np.eye(4)
    place[:3, :3] = rotation.reshape(3, 3)
    place[:3, 3] = position
    return place


def moved_mass(mass: Mass, by: np.ndarray) -> Mass:
    """The mass with its centre and its inertia carried by that transform."""
    turn = by[:3, :3]
    return Mass(mass.kilograms, carried(by, mass.centre), turn @ mass.inertia @ turn.T)
