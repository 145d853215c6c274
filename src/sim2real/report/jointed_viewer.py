"""A jointed robot with its own looks, in a window or on film, whatever moves it."""

import itertools
from typing import NamedTuple

import numpy as np
from PIL import Image

from sim2real.jointed.legged.rig import ORIENTATION, POSITION, LegState
from sim2real.jointed.model.mjcf.looks import Look, looks_of
from sim2real.jointed.model.places import place_of
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import quaternion_of, rotation
from sim2real.jointed.state import JointState
from sim2real.report.studio import GREEN, RED, Studio, Viewpoint

_GREY = (0.62, 0.66, 0.7, 1)
_TABLE_THICKNESS = 0.01
_TILES = range(-5, 6)  # along each side of the floor


class JointedShot(NamedTuple):
    state: JointState | LegState
    spheres: list[tuple[np.ndarray, float, bool]]
    """The centre and radius of each of the task's, and whether it is a goal."""


class JointedViewer:
    """Draws the first robot of a state. Its camera follows one that walks."""

    def __init__(self, rig: JointRig, window: bool) -> None:
        self._rig = rig
        self._studio = Studio.open(window)
        self._looks = [(look, self._add_look(look)) for look in looks_of(rig.spec, rig.posed_tree, rig.tree)]
        self._props = list[int]()
        self._tiles = self._lay_tiles() if rig.feet else {}
        if np.isfinite(rig.table):
            size = (rig.length, rig.length, _TABLE_THICKNESS / 2)
            self._studio.add_solid("box", size, _GREY, (0, 0, rig.table - _TABLE_THICKNESS / 2))
        self._studio.aim(self._camera(np.eye(4)))

    def show(self, shot: JointedShot) -> None:
        camera = self._stage(shot)
        if self._rig.feet:  # otherwise the window's camera is the user's to move
            self._studio.aim(camera)

    def photograph(self, shot: JointedShot) -> Image.Image:
        return self._studio.photograph(self._stage(shot))

    def close(self) -> None:
        self._studio.close()

    def _stage(self, shot: JointedShot) -> Viewpoint:
        """Arrange the scene, and give the camera that sees it."""
        state = shot.state
        base = np.eye(4)
        if isinstance(state, LegState):
            base = place_of(state.trunk[POSITION][0], rotation(state.trunk[ORIENTATION][0]).as_matrix())
            self._move_tiles(base[:2, 3])
        motions = base @ self._rig.tree.motions(state.positions[:1])[0]
        for look, body in self._looks:
            place = motions[look.body] @ look.solid.place
            self._studio.move(body, place[:3, 3], quaternion_of(place[:3, :3]))
        self._studio.remove(self._props)
        self._props = [
            self._studio.add_solid(thing.kind, thing.size, RED, pose[:3], pose[3:])
            for thing, pose in zip(self._rig.objects, state.objects[0].tolist(), strict=True)
        ]
        for centre, radius, is_goal in shot.spheres:
            self._props.append(
                self._studio.add_solid("sphere", [radius + 1e-4], GREEN if is_goal else RED, centre)
            )
        return self._camera(base)

    def _camera(self, base: np.ndarray) -> Viewpoint:
        rig = self._rig
        if rig.feet:
            extent = np.ptp(np.vstack([np.zeros(3), *rig.points(rig.home_positions[None])]), axis=0)
            if len(rig.feet) == 2:  # a biped has as much again above its hips
                extent[2] *= 1.7
            return Viewpoint(
                (*base[:2, 3], 0.55 * extent[2]), 2.1 * float(np.linalg.norm(extent)), yaw=60, pitch=-20
            )
        if rig.objects:
            x, y, z = rig.objects[0].position
            return Viewpoint(
                (0.75 * x, 0.75 * y, z + 0.17 * rig.length), 1.05 * rig.length, yaw=50, pitch=-25
            )
        x, y, z = rig.tree.bodies[rig.tree.lineage(rig.tool.body)[-1]].origin
        over_the_table = rig.table + 0.35 * rig.length
        if z < over_the_table:  # it cannot reach as far down as up
            return Viewpoint((x, y, over_the_table), 2.1 * rig.length, yaw=60, pitch=-20)
        return Viewpoint((x, y, z), 2.6 * rig.length, yaw=60, pitch=-20)

    def _add_look(self, look: Look) -> int:
        if look.solid.kind == "mesh":
            return self._studio.add_mesh(look.solid.size, look.colour, look.texture)
        return self._studio.add_solid(look.solid.kind, look.solid.size, look.colour)

    def _lay_tiles(self) -> dict[tuple[int, int], int]:
        """Add a chequered floor, which shows feet slipping. Gives each tile by its row and column."""
        size = (self._rig.length / 2, self._rig.length / 2, 1e-4)
        cells = (cell for cell in itertools.product(_TILES, _TILES) if sum(cell) % 2)
        return {(row, column): self._studio.add_solid("box", size, _GREY) for row, column in cells}

    def _move_tiles(self, position: np.ndarray) -> None:
        """Keep the floor under the robot, by moves of two tiles, which do not show."""
        side = self._rig.length
        middle = 2 * np.round(position / side / 2)
        for cell, tile in self._tiles.items():
            self._studio.move(tile, (*(side * (middle + cell)), 0))
