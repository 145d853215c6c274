"""The posts and walls of a stand-in's world. MuJoCo is given only the nearest, as each one slows it."""

import mujoco
import numpy as np

from sim2real.core import geometry
from sim2real.standins.wheeled.mjcf import SCENERY_GROUP, solids_of
from sim2real.wheeled.rig import Rig

_SEEN = (np.arange(6) == SCENERY_GROUP).astype(np.uint8)


class Scenery:
    def __init__(self, rig: Rig, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model = model
        self._data = data
        self._solids = solids_of(rig)
        self._geoms = np.flatnonzero(model.geom_group == SCENERY_GROUP)
        self._obstacles = np.zeros((rig.obstacles, 3))
        self._walls = np.zeros((rig.walls, 4))
        self.is_whole = self._solids == (rig.obstacles, rig.walls)
        """Whether MuJoCo has all of it. If not, it must be arranged again as the robot moves."""

    def arrange(self, obstacles: np.ndarray, walls: np.ndarray, pose: np.ndarray) -> None:
        self._obstacles = obstacles
        self._walls = walls
        if not self.is_whole:
            to_posts = geometry.clearance(pose[None], obstacles[None])[0]
            to_walls = np.hypot(*geometry.from_walls(pose[None], walls[None]))[0]
            obstacles = obstacles[to_posts.argsort()[: self._solids[0]]]
            walls = walls[to_walls.argsort()[: self._solids[1]]]
        start = walls[:, :2]
        run = walls[:, 2:] - walls[:, :2]
        half_turn = np.arctan2(run[:, 1], run[:, 0]) / 2
        self._data.mocap_pos[:, :2] = np.vstack([obstacles[:, :2], start + run / 2])
        self._data.mocap_quat[len(obstacles) :, ::3] = np.column_stack([np.cos(half_turn), np.sin(half_turn)])
        sizes = np.concatenate([obstacles[:, 2], np.hypot(*run.T) / 2])
        self._model.geom_size[self._geoms, 0] = sizes
        # MuJoCo works out the bounds that it culls contacts by only when it compiles a model.
        self._model.geom_rbound[self._geoms] = sizes + 1.1  # each reaches 1 m up and down
        self._model.geom_aabb[self._geoms, 3:] = sizes[:, None] + (0, 0, 1)

    def is_touched(self) -> bool:
        """Whether the robot touches the scenery, as of MuJoCo's last search for contacts."""
        return bool((self._model.geom_group[self._data.contact.geom] == SCENERY_GROUP).any())

    def ranges(self, pose: np.ndarray, angles: np.ndarray, reach: float) -> np.ndarray:
        """How far level rays go from `pose`."""
        if not self.is_whole:
            at = np.asarray([pose], np.float32)
            rays = np.asarray(angles, np.float32)
            posts = np.asarray([self._obstacles], np.float32)
            walls = np.asarray([self._walls], np.float32)
            to_posts = geometry.cast(at, rays, posts, reach)[0].astype(float)
            to_walls = geometry.cast_at_walls(at, rays, walls, reach)[0] if walls.size else reach
            return to_posts.clip(max=to_walls)
        mujoco.mj_kinematics(self._model, self._data)
        headings = pose[2] + angles
        count = len(angles)
        directions = np.column_stack([np.cos(headings), np.sin(headings), 0 * headings]).ravel()
        start = np.append(pose[:2], self._data.qpos[2])
        hits = np.zeros(count, np.int32)
        found = np.zeros(count)
        mujoco.mj_multiRay(
            self._model, self._data, start, directions, _SEEN, True, -1, hits, found, None, count, reach
        )
        return np.where(hits < 0, reach, np.minimum(found, reach))
