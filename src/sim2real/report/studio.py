"""A PyBullet world that is only looked at, through a window or a camera. It needs no screen and no GPU."""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from sim2real.core.streams import STDERR, silenced

with silenced(STDERR):  # PyBullet announces its build time
    import pybullet

GREEN = (0.1, 0.8, 0.2, 1.0)
RED = (0.95, 0.5, 0.45, 1.0)

_WIDTH = 480
_HEIGHT = 360
_UPRIGHT = (1.0, 0.0, 0.0, 0.0)

Vector = Sequence[float] | np.ndarray


class Viewpoint(NamedTuple):
    """A camera that looks at `target` from `distance` (m). Its angles are in degrees."""

    target: Vector
    distance: float
    yaw: float
    pitch: float
    field_of_view: float = 50


class Studio:
    """Shapes that stay where they are put. Orientations are quaternions, as w, x, y, z."""

    def __init__(self, client: int) -> None:
        self._world = {"physicsClientId": client}
        self._files = 0

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        """A folder for meshes, since PyBullet takes large ones only from files."""
        return tempfile.TemporaryDirectory()

    @classmethod
    def open(cls, window: bool) -> "Studio":
        """A studio with a world of its own."""
        return cls(pybullet.connect(pybullet.GUI if window else pybullet.DIRECT))

    def add_solid(
        self,
        kind: str,
        size: Vector,
        colour: Vector,
        position: Vector = (0, 0, 0),
        orientation: Vector = _UPRIGHT,
    ) -> int:
        """Add a box, by its half sides; or a sphere, cylinder or capsule, by its radius and half length."""
        shape = pybullet.createVisualShape(
            getattr(pybullet, f"GEOM_{kind.upper()}"),
            radius=size[0],
            halfExtents=np.resize(size, 3),
            length=2 * size[-1],
            rgbaColor=colour,
            **self._world,
        )
        return int(pybullet.createMultiBody(0, -1, shape, position, np.roll(orientation, -1), **self._world))

    def add_mesh(
        self, corners: np.ndarray, colour: Vector, texture: tuple[np.ndarray, np.ndarray] | None = None
    ) -> int:
        """Add (face, 3, 3) triangles. A `texture` is an RGB image, and (face, 3, 2) points in it."""
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-30)
        points = texture[1] if texture else np.zeros((len(corners), 3, 2))
        numbers = np.arange(3 * len(corners)).reshape(-1, 3)
        faces = 1 + np.stack([numbers, numbers, numbers // 3], axis=2).reshape(-1, 9)
        path = self._new_file(".obj")
        with path.open("w") as file:
            np.savetxt(file, corners.reshape(-1, 3), "v %.6f %.6f %.6f")
            np.savetxt(file, points.reshape(-1, 2), "vt %.5f %.5f")
            np.savetxt(file, normals, "vn %.4f %.4f %.4f")
            np.savetxt(file, faces, "f" + " %d/%d/%d" * 3)
        shape = pybullet.createVisualShape(
            pybullet.GEOM_MESH, fileName=str(path), rgbaColor=colour, **self._world
        )
        body = int(pybullet.createMultiBody(0, -1, shape, **self._world))
        if texture:
            image = self._new_file(".png")
            Image.fromarray(texture[0]).save(image, compress_level=1)
            loaded = pybullet.loadTexture(str(image), **self._world)
            pybullet.changeVisualShape(body, -1, textureUniqueId=loaded, **self._world)
        return body

    def move(self, body: int, position: Vector, orientation: Vector = _UPRIGHT) -> None:
        pybullet.resetBasePositionAndOrientation(body, position, np.roll(orientation, -1), **self._world)

    def remove(self, bodies: list[int]) -> None:
        for body in bodies:
            pybullet.removeBody(body, **self._world)

    def aim(self, camera: Viewpoint) -> None:
        """Point the window's camera."""
        pybullet.resetDebugVisualizerCamera(
            camera.distance, camera.yaw, camera.pitch, camera.target, **self._world
        )

    def photograph(self, camera: Viewpoint) -> Image.Image:
        view = pybullet.computeViewMatrixFromYawPitchRoll(
            camera.target, camera.distance, camera.yaw, camera.pitch, roll=0, upAxisIndex=2
        )
        lens = pybullet.computeProjectionMatrixFOV(
            camera.field_of_view, _WIDTH / _HEIGHT, camera.distance / 50, 100
        )
        _, _, pixels, *_ = pybullet.getCameraImage(
            _WIDTH, _HEIGHT, view, lens, flags=pybullet.ER_NO_SEGMENTATION_MASK, **self._world
        )
        return Image.fromarray(np.array(pixels, np.uint8).reshape(_HEIGHT, _WIDTH, 4)).convert("RGB")

    def close(self) -> None:
        pybullet.disconnect(**self._world)
        self._folder.cleanup()

    def _new_file(self, suffix: str) -> Path:
        self._files += 1
        return Path(self._folder.name, f"{self._files}{suffix}")
