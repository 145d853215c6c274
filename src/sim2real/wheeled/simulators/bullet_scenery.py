"""The floor of a PyBullet world, and the posts and walls around each of its robots."""

from functools import cache
from typing import Any

import numpy as np
import pybullet

# Collision groups. PyBullet puts rays in the first, and only the footprint meets scenery.
RAYS = 1
FLOOR = 2
SCENERY = 4
BODIES = 8
WHEELS = 16

_RAYS_AT_ONCE = pybullet.MAX_RAY_INTERSECTION_BATCH_SIZE - 1


class Scenery:
    def __init__(self, client: int, origins: np.ndarray, friction: float) -> None:
        self._world = {"physicsClientId": client}
        self._origins = origins
        self._bodies: list[list[int]] = [[] for _ in origins]
        self.floor = self._add((0, 0, 0), FLOOR, BODIES | WHEELS, friction, shapeType=pybullet.GEOM_PLANE)

    def arrange(self, robots: np.ndarray, obstacles: np.ndarray, walls: np.ndarray) -> None:
        """Replace what stands around each of `robots`."""
        for i in robots:
            for body in self._bodies[i]:
                pybullet.removeBody(body, **self._world)
            self._bodies[i] = [self._post(self._origins[i] + (x, y, 0), r) for x, y, r in obstacles[i]]
            if len(walls[i]):
                self._bodies[i].append(self._walls(self._origins[i], walls[i]))

    def move(self, robot: int, post: int, circle: np.ndarray) -> None:
        """Move one of a robot's posts to the centre of `circle`. It keeps its radius."""
        position = self._origins[robot] + (*circle[:2], 0)
        pybullet.resetBasePositionAndOrientation(
            self._bodies[robot][post], position, (0, 0, 0, 1), **self._world
        )

    def ranges(self, lidars: np.ndarray, headings: np.ndarray, reach: float) -> np.ndarray:
        """How far level rays go, from (robot, 3) positions along (robot, ray) headings (m)."""
        starts = np.repeat(lidars, headings.shape[1], axis=0)
        directions = np.stack([np.cos(headings), np.sin(headings), 0 * headings], axis=-1)
        ends = starts + reach * directions.reshape(-1, 3)
        shares = []
        for first in range(0, len(starts), _RAYS_AT_ONCE):
            rays = slice(first, first + _RAYS_AT_ONCE)
            hits = pybullet.rayTestBatch(starts[rays].tolist(), ends[rays].tolist(), **self._world)
            shares += [share for _, _, share, _, _ in hits]
        return reach * np.array(shares, dtype=np.float32).reshape(headings.shape)

    def _post(self, position: np.ndarray, radius: float) -> int:
        return self._add(
            position, SCENERY, BODIES | RAYS, 0, shapeType=pybullet.GEOM_CAPSULE, radius=radius, height=2
        )

    def _walls(self, origin: np.ndarray, segments: np.ndarray) -> int:
        """Add the walls as one mesh, since a body for each would slow every step of the world."""
        corners, triangles = _mesh_lists(len(segments))
        for corner, (x, y) in zip(corners, segments.reshape(-1, 2).repeat(2, axis=0).tolist(), strict=True):
            corner[:2] = x, y
        return self._add(
            origin,
            SCENERY,
            BODIES | RAYS,
            0,
            shapeType=pybullet.GEOM_MESH,
            vertices=corners,
            indices=triangles,
        )

    def _add(self, position: Any, group: int, meets: int, friction: float, **form: Any) -> int:
        shape = pybullet.createCollisionShape(**form, **self._world)
        body = pybullet.createMultiBody(0, shape, -1, position, useMaximalCoordinates=True, **self._world)
        pybullet.changeDynamics(body, -1, lateralFriction=friction, **self._world)
        pybullet.setCollisionFilterGroupMask(body, -1, group, meets, **self._world)
        return body


@cache
def _mesh_lists(walls: int) -> tuple[list[list[float]], list[int]]:
    """Corners to fill in, and triangles. PyBullet never frees such lists, so all meshes share one pair."""
    corners = [[0.0, 0.0, z] for _ in range(2 * walls) for z in (-1, 1)]
    return corners, (4 * np.arange(walls)[:, None] + (0, 1, 2, 1, 3, 2)).ravel().tolist()
