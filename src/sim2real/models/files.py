"""Read a URDF or a xacro as ROS does, and tell whether it has changed."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sim2real.core.errors import InputError
from sim2real.models import markup
from sim2real.models.expanding import expanded, needs_expanding
from sim2real.models.packages import find_mesh


def read(path: Path, arguments: Mapping[str, object]) -> Element:
    """Read a URDF, or expand a xacro with its `arguments`."""
    robot = _as_written(path)
    return parsed(expanded(path, arguments), str(path)) if needs_expanding(robot) else robot


def is_mjcf(path: Path) -> bool:
    """Whether a model's file is an MJCF, and not a URDF or a xacro."""
    if not path.is_file():
        raise InputError(f"there is no {path}; if it has moved, give --set robot.model=PATH")
    return markup.tree(path.read_bytes(), str(path)).tag == "mujoco"


def parsed(text: bytes, name: str) -> Element:
    robot = markup.tree(text, name)
    if robot.tag != "robot":
        raise InputError(f"{name} is not a URDF: it begins with <{robot.tag}>, and not <robot>")
    return robot


def digest(path: Path, arguments: Mapping[str, object]) -> str:
    """A hash of a description, which ignores its comments, its layout and where it lies."""
    robot = _as_written(path)
    if path.suffix == ".xacro" and needs_expanding(robot):
        return _hashed(_portable(read(path, arguments)))
    return _hashed(ElementTree.tostring(robot))  # backups hold this, so it must stay as it is


def digest_of_parts(path: Path, arguments: Mapping[str, object]) -> str:
    """A hash of the links and joints, wherever they are included from, and of the meshes that collide."""
    robot = read(path, arguments)
    names = [mesh.get("filename", "") for mesh in robot.iterfind("link/collision/geometry/mesh")]
    meshes = filter(None, (find_mesh(name, path) for name in names))
    return _hashed(_portable(robot) + b"".join(mesh.read_bytes() for mesh in meshes))


def _as_written(path: Path) -> Element:
    if not path.is_file():
        raise InputError(f"there is no {path}; if it has moved, give --set robot.urdf.file=PATH")
    return parsed(path.read_bytes(), str(path))


def _portable(robot: Element) -> bytes:
    """Its links and joints, less the folders that `$(find …)` has put before each mesh."""
    text = b"".join(ElementTree.tostring(part) for part in robot if part.tag in ("link", "joint"))
    return re.sub(rb'filename="[^"]*/', b'filename="', text)


def _hashed(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:16]
