"""Episodes in a window or on film, drawn by PyBullet whatever moves the robot."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from sim2real.core.streams import STDERR, silenced
from sim2real.jointed.engines.bullet_engine import links_of, shape_of
from sim2real.jointed.engines.bullet_model import urdf_of
from sim2real.jointed.legged.rig import LegState
from sim2real.jointed.rig import FreeObject, JointRig, JointState

with silenced(STDERR):  # PyBullet announces its build time
    import pybullet

_GREEN, _RED, _BLUE, _GREY = (0.1, 0.8, 0.2, 1), (0.95, 0.5, 0.45, 1), (0.2, 0.45, 0.8, 1), (0.8, 0.8, 0.8, 1)
_WIDTH, _HEIGHT = 480, 360


class Shot(NamedTuple):
    state: JointState | LegState
    spheres: list[tuple[np.ndarray, float, bool]]


class Viewer:
    def __init__(self, rig: JointRig, window: bool) -> None:
        self._rig = rig
        self._world = {"physicsClientId": pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)}
        with urdf_of(rig.tree, "visual") as path:
            self._robot = pybullet.loadURDF(path, useFixedBase=True, **self._world)
        self._links, self._shown = links_of(self._robot, self._world), list[int]()
        for link in self._links.values():
            pybullet.changeVisualShape(self._robot, link, rgbaColor=_BLUE, **self._world)
        if rig.feet:
            self._lay_tiles()
        if stands := np.isfinite(rig.table):
            self._add(
                FreeObject((0, 0, 0), (rig.length, rig.length, 0.005)),
                [0, 0, rig.table - 0.005, 1, 0, 0, 0],
                _GREY,
            )
        self._camera: tuple[Any, ...] = (
            (0, 0, 0.35 * rig.length * stands),
            (1.9 if stands else 2.6) * rig.length,
            60,
            -20,
        )
        pybullet.resetDebugVisualizerCamera(*self._camera[1:], self._camera[0], **self._world)

    def show(self, shot: Shot) -> None:
        for number, position in enumerate(shot.state.positions[0] @ self._rig.tree.coupling):
            pybullet.resetJointState(self._robot, self._links[str(number)], position, **self._world)
        if isinstance(shot.state, LegState):
            self._follow(shot.state.trunk[0])
        for body in self._shown:
            pybullet.removeBody(body, **self._world)
        self._shown = [
            self._add(*each, _RED)
            for each in zip(self._rig.objects, shot.state.objects[0].tolist(), strict=True)
        ]
        for centre, radius, is_goal in shot.spheres:
            self._shown.append(
                self._add(
                    FreeObject((0, 0, 0), (radius + 1e-4,)),
                    [*centre, 1, 0, 0, 0],
                    _GREEN if is_goal else _RED,
                )
            )

    def photograph(self, shot: Shot) -> Image.Image:
        self.show(shot)
        view = pybullet.computeViewMatrixFromYawPitchRoll(*self._camera, 0, upAxisIndex=2)
        lens = pybullet.computeProjectionMatrixFOV(50, _WIDTH / _HEIGHT, 0.01, 100)
        pixels = pybullet.getCameraImage(_WIDTH, _HEIGHT, view, lens, **self._world)[2]
        return Image.fromarray(np.array(pixels, np.uint8).reshape(_HEIGHT, _WIDTH, 4)).convert("RGB")

    def close(self) -> None:
        pybullet.disconnect(**self._world)

    def _lay_tiles(self) -> None:
        """A chequered floor, which shows its feet slipping."""
        self._tile = self._rig.length
        self._tiles = {
            (x, y): self._add(
                FreeObject((0, 0, 0), (self._tile / 2, self._tile / 2, 1e-4)), [0, 0, 0, 1, 0, 0, 0], _GREY
            )
            for x, y in itertools.product(range(-5, 6), repeat=2)
            if (x + y) % 2
        }

    def _follow(self, trunk: np.ndarray) -> None:
        pybullet.resetBasePositionAndOrientation(
            self._robot, trunk[:3], np.roll(trunk[3:7], -1), **self._world
        )
        middle = 2 * np.round(trunk[:2] / self._tile / 2)
        for place, tile in self._tiles.items():
            position = [*(self._tile * (middle + place)), 0]
            pybullet.resetBasePositionAndOrientation(tile, position, [0, 0, 0, 1], **self._world)
        self._camera = (*trunk[:2].tolist(), 0.4 * self._rig.length), *self._camera[1:]
        pybullet.resetDebugVisualizerCamera(*self._camera[1:], self._camera[0], **self._world)

    def _add(self, thing: FreeObject, pose: list[float], colour: tuple[float, ...]) -> int:
        shape = pybullet.createVisualShape(**shape_of(thing, "length"), rgbaColor=colour, **self._world)
        return int(pybullet.createMultiBody(0, -1, shape, pose[:3], np.roll(pose[3:], -1), **self._world))
