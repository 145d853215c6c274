"""Measure a mesh file, with PyBullet where that is installed."""

import tempfile
from functools import cache
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np

from sim2real.core.extras import has_pybullet
from sim2real.core.streams import STDERR, STDOUT, silenced
from sim2real.models.meshes import is_text_stl, read_surfaces, stl_corners

NO_POINTS = np.zeros((0, 3))


def spanning_points(mesh: Path) -> np.ndarray:
    """(n, 3) points with the mesh's convex hull. A mesh that cannot be read has none."""
    return _vertices(mesh, mesh.stat().st_mtime_ns)


def pybullet_can_read(mesh: Path) -> bool:
    """Whether PyBullet may be given it. It crashes on empty COLLADA, and cannot read STL in text."""
    if mesh.suffix.lower() == ".dae":
        text = mesh.read_bytes()
        return b"<library_geometries" in text and b"<library_visual_scenes" in text
    return mesh.suffix.lower() in (".stl", ".obj") and not is_text_stl(mesh)


@cache
def _vertices(mesh: Path, modified: int) -> np.ndarray:
    """Read a mesh's points. `modified` is part of the cache's key, in case the file is edited."""
    if is_text_stl(mesh):
        return stl_corners(mesh)
    if not has_pybullet():
        return np.vstack([NO_POINTS, *(surface.vertices for surface in read_surfaces(mesh))])
    return _hull(mesh) if pybullet_can_read(mesh) else NO_POINTS


def _hull(mesh: Path) -> np.ndarray:
    """A mesh's hull as PyBullet reads it. Only through a URDF does that read COLLADA."""
    with silenced(STDERR), silenced(STDOUT):
        import pybullet

        world = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        shape = f"<collision><geometry><mesh filename={quoteattr(str(mesh))}/></geometry></collision>"
        try:
            with tempfile.NamedTemporaryFile("w", suffix=".urdf", encoding="utf-8") as file:
                print(f'<robot name="mesh"><link name="mesh">{shape}</link></robot>', file=file, flush=True)
                body = pybullet.loadURDF(file.name, **world)
            return np.reshape(pybullet.getMeshData(body, **world)[1], (-1, 3))
        except pybullet.error:
            return NO_POINTS
        finally:
            pybullet.disconnect(**world)
