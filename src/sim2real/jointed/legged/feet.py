"""What a leg stands on, from its model's shapes: a ball, a sole or a wheel."""

import itertools

import numpy as np

from sim2real.jointed.model.parts import Foot, Solid
from sim2real.jointed.model.places import carried
from sim2real.jointed.model.tree import Tree

_LOWEST = 0.002  # m over the lowest point, within which others are as low
_TILTS = np.linspace(-0.2, 0.2, 41)  # rad by which a sole may be off level, about either axis
_FLAT = 0.006  # of the leg's height: how far a sole's points may lie from its plane
_SHORTEST_SOLE = 0.15  # of the leg's height
_NO_SOLE = np.zeros((0, 3))


def foot_of(tree: Tree, number: int, motion: np.ndarray, rolls: bool) -> Foot:
    """The foot on the body with that `number`, whose `motion` is that of the stance."""
    body = tree.bodies[number]
    balls = np.vstack([[*tree.tips[number], 0], *map(_balls, body.solids)])
    heights = carried(motion, balls[:, :3])[:, 2] - balls[:, 3]
    *centre, radius = balls[heights < heights.min() + _LOWEST].mean(axis=0)
    if rolls:
        hub = body.origin + body.axis * ((centre - body.origin) @ body.axis)
        return Foot(number, hub, float(carried(motion, hub)[2] - heights.min()), _NO_SOLE, rolls)
    sole = _sole(balls[1:], motion, leg_height=-heights.min()) if body.solids else _NO_SOLE
    return Foot(number, np.array(centre), float(radius), sole, rolls)


def _sole(balls: np.ndarray, motion: np.ndarray, leg_height: float) -> np.ndarray:
    """The corners of the largest flat patch that nearly faces the floor."""
    centres = carried(motion, balls[:, :3])
    tilts = sorted(itertools.product(_TILTS, repeat=2), key=lambda tilt: np.hypot(*tilt))
    normals = np.column_stack([tilts, np.ones(len(tilts))])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    heights = normals @ centres.T - balls[:, 3]
    heights -= heights.min(axis=1, keepdims=True)
    flat = _FLAT * abs(leg_height)
    touches = (heights <= flat)[..., None]
    spans = np.where(touches, centres, -np.inf).max(axis=1) - np.where(touches, centres, np.inf).min(axis=1)
    best = ((spans[:, 0] + flat) * (spans[:, 1] + flat)).argmax()
    if spans[best, 0] < _SHORTEST_SOLE * abs(leg_height):
        return _NO_SOLE
    points = (centres - balls[:, 3:] * normals[best])[touches[best, :, 0]]
    diagonals = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) / (spans[best, :2] + flat)
    return carried(np.linalg.inv(motion), points[(diagonals @ points[:, :2].T).argmax(axis=1)])


def _balls(solid: Solid) -> np.ndarray:
    """Rows of a centre and a radius, whose hull is about that solid."""
    kind, size, place = solid
    if kind in ("mesh", "box"):
        points = size if kind == "mesh" else size * [*itertools.product((-1, 1), repeat=3)]
        radius = 0.0
    else:
        half_length = 0.0 if kind == "sphere" else size[1]
        points = np.outer([-1, 1], [0, 0, half_length])
        radius = size[0]
    return np.column_stack([carried(place, points), np.full(len(points), radius)])
