"""Draws robots where they are said to be, with PyBullet. No physics runs here."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from sim2real.core.streams import STDERR, silenced
from sim2real.wheeled.rig import Placement, Rig
from sim2real.wheeled.settings import Solver
from sim2real.wheeled.spec import RobotSpec

with silenced(STDERR):  # PyBullet announces its build time
    import pybullet

    from sim2real.wheeled.simulators.bullet import BulletRobot

Disc = tuple[float, float, float, tuple[float, float, float, float]]
"""Centre and radius (m), and RGBA colour."""

_WIDTH, _HEIGHT = 480, 360


class Shot(NamedTuple):
    poses: np.ndarray
    scenery: Placement
    """Its first row's."""
    discs: list[Disc]


class Viewer:
    """Its camera follows the robots' middle, and keeps its bearing."""

    def __init__(self, spec: RobotSpec, count: int, span: float, window: bool) -> None:
        """`span` is the width of floor to keep in view (m)."""
        self._puppets = BulletRobot(Rig(spec, period=1), count, Solver(), drawn=True, window=window)
        self._world = {"physicsClientId": self._puppets.client}
        self._camera = {"distance": span, "yaw": 0, "pitch": -60}
        self._last: Shot | None = None
        self._discs: list[int] = []

    def show(self, shot: Shot) -> None:
        pybullet.resetDebugVisualizerCamera(*self._camera.values(), self._stage(shot), **self._world)

    def photograph(self, shot: Shot) -> Image.Image:
        target = self._stage(shot)
        view = pybullet.computeViewMatrixFromYawPitchRoll(target, **self._camera, roll=0, upAxisIndex=2)
        lens = pybullet.computeProjectionMatrixFOV(55, _WIDTH / _HEIGHT, 0.1, 100)
        pixels = pybullet.getCameraImage(
            _WIDTH, _HEIGHT, view, lens, flags=pybullet.ER_NO_SEGMENTATION_MASK, **self._world
        )[2]
        return Image.fromarray(np.array(pixels, np.uint8).reshape(_HEIGHT, _WIDTH, 4)).convert("RGB")

    def close(self) -> None:
        self._puppets.close()

    def _stage(self, shot: Shot) -> tuple[float, ...]:
        """Gives where to look."""
        last, self._last = self._last, shot
        if not last or shot.scenery is not last.scenery:
            self._puppets.scenery.arrange(np.zeros(1, int), shot.scenery.obstacles, shot.scenery.walls)
        if not last or shot.discs != last.discs:
            for body in self._discs:
                pybullet.removeBody(body, **self._world)
            self._discs = [self._add(*disc) for disc in shot.discs]
        self._puppets.stand_together(shot.poses)
        return *shot.poses[:, :2].mean(axis=0).tolist(), 0

    def _add(self, x: float, y: float, radius: float, colour: tuple[float, ...]) -> int:
        shape = pybullet.createVisualShape(
            pybullet.GEOM_CYLINDER, radius=radius, length=0.01, rgbaColor=colour, **self._world
        )
        return int(pybullet.createMultiBody(0, -1, shape, (x, y, 0.005), **self._world))
