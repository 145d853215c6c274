"""Solids as sets of spheres, whose distances are cheap to find for many poses at once."""

import itertools
import math

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from sim2real.jointed.model.parts import Solid
from sim2real.jointed.model.places import carried

_MOST = 48  # spheres for one solid; a thin plate gets coarser ones
_SAMPLES = 600  # of a hull's surface, and twice as many of its inside
_SIDES = 16  # of the prism that stands for a cylinder
_CUBE = np.array([*itertools.product((-1, 1), repeat=3)])


def spheres_of(solid: Solid, tolerance: float) -> np.ndarray:
    """Rows of x, y, z and a radius, whose surface lies within half of `tolerance` (m) of the solid's."""
    kind, size, place = solid
    if kind == "sphere":
        spheres = np.array([[0, 0, 0, size[0]]])
    elif kind == "capsule":
        spheres = _along_a_capsule(size[0], size[1], tolerance)
    else:
        spheres = _inside_a_hull(_own_corners(solid), tolerance)
    return np.column_stack([carried(place, spheres[:, :3]), spheres[:, 3]])


def _along_a_capsule(radius: float, half_length: float, tolerance: float) -> np.ndarray:
    spacing = 2 * math.sqrt(radius * tolerance)
    count = min(_MOST, 2 + int(2 * half_length / spacing))
    return np.array([[0, 0, z, radius] for z in np.linspace(-half_length, half_length, count)])


def corners_of(solid: Solid) -> np.ndarray:
    """(corner, 3) points whose hull is the solid, or for a round one, a box about it."""
    return carried(solid.place, _own_corners(solid))


def _own_corners(solid: Solid) -> np.ndarray:
    if solid.kind in ("sphere", "capsule"):
        return _CUBE * (solid.size[0] + np.array([0, 0, solid.size[1:].sum()]))
    if solid.kind == "box":
        return _CUBE * solid.size
    if solid.kind == "cylinder":
        radius, half_length = solid.size
        rim = radius * np.exp(2j * np.pi * np.arange(_SIDES) / _SIDES)
        return np.array([[point.real, point.imag, z] for point in rim for z in (-half_length, half_length)])
    return solid.size


def _inside_a_hull(corners: np.ndarray, tolerance: float) -> np.ndarray:
    """Inscribed spheres, chosen greedily until every point of the surface is within `tolerance` of one."""
    generator = np.random.default_rng(0)
    hull = ConvexHull(corners, qhull_options="QJ")  # joggled, so that a flat one has an inside
    triangles = corners[hull.simplices]
    areas = np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)), axis=1)
    drawn = triangles[generator.choice(len(areas), _SAMPLES, p=areas / areas.sum())]
    on_faces = np.einsum("nk,nkx->nx", generator.dirichlet([0.5] * 3, _SAMPLES), drawn)
    surface = np.vstack([generator.permutation(corners)[:_SAMPLES], on_faces])

    ends = surface[generator.integers(len(surface), size=(2, 2 * _SAMPLES))]
    centres = ends[0] + generator.uniform(0, 0.5, (2 * _SAMPLES, 1)) * (ends[1] - ends[0])
    radii = -(centres @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1)
    shortfalls = cdist(centres, surface) - radii[:, None]
    while True:
        chosen = _cover(shortfalls <= np.maximum(tolerance, shortfalls.min(axis=0)))
        if len(chosen) <= _MOST:
            break
        tolerance *= 1.5
    return np.column_stack([centres[chosen], radii[chosen] + tolerance / 2])


def _cover(covers: np.ndarray) -> list[int]:
    """Rows of a mask that between them have every column, by the greedy rule."""
    chosen = []
    while covers.shape[1]:
        chosen.append(int(covers.sum(axis=1).argmax()))
        covers = covers[:, ~covers[chosen[-1]]]
    return chosen
