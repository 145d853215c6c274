"""Draws robots where they are said to be, with PyBullet. No physics runs here."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from sim2real.report.studio import Studio, Viewpoint
from sim2real.wheeled.rig import Placement, Rig
from sim2real.wheeled.settings import Solver
from sim2real.wheeled.simulators.bullet import BulletRobot
from sim2real.wheeled.spec import RobotSpec

Disc = tuple[float, float, float, tuple[float, float, float, float]]
"""Centre and radius (m), and RGBA colour."""

_DISC_HEIGHT = 0.01


class WheeledShot(NamedTuple):
    poses: np.ndarray
    scenery: Placement
    """Its first row's."""
    discs: list[Disc]


class WheeledViewer:
    """Draws a shot. Its camera follows the robots' middle, and keeps its bearing."""

    def __init__(self, spec: RobotSpec, count: int, span: float, window: bool) -> None:
        """`span` is the width of floor to keep in view (m)."""
        self._puppets = BulletRobot(Rig(spec, period=1), count, Solver(), drawn=True, window=window)
        self._studio = Studio(self._puppets.client)
        self._span = span
        self._last: WheeledShot | None = None
        self._discs: list[int] = []

    def show(self, shot: WheeledShot) -> None:
        self._studio.aim(self._stage(shot))

    def photograph(self, shot: WheeledShot) -> Image.Image:
        return self._studio.photograph(self._stage(shot))

    def close(self) -> None:
        self._puppets.close()

    def _stage(self, shot: WheeledShot) -> Viewpoint:
        """Arrange the scene, and give the camera that sees it."""
        last = self._last
        self._last = shot
        if not last or shot.scenery is not last.scenery:
            self._puppets.scenery.arrange(np.zeros(1, int), shot.scenery.obstacles, shot.scenery.walls)
        if not last or shot.discs != last.discs:
            self._studio.remove(self._discs)
            self._discs = [
                self._studio.add_solid(
                    "cylinder", (radius, _DISC_HEIGHT / 2), colour, (x, y, _DISC_HEIGHT / 2)
                )
                for x, y, radius, colour in shot.discs
            ]
        self._puppets.stand_together(shot.poses)
        x, y = shot.poses[:, :2].mean(axis=0).tolist()
        return Viewpoint((x, y, 0), self._span, yaw=0, pitch=-60, field_of_view=55)
