"""Libraries that only an extra installs, or that a small install leaves out."""

import importlib
from importlib.util import find_spec
from types import ModuleType

from sim2real.core.errors import InputError

_LEFT_OUT = {
    "mujoco": "this needs MuJoCo, which takes Python 3.11 or later: pip install mujoco",
    "rosbags": "this needs rosbags: pip install rosbags",
    "torch": "this needs torch, which requirements-robot.txt leaves out. Run it where sim2real trains",
}
"""What to say of each library that a robot's own computer may lack, and that many modules import."""


def import_extra(name: str, wanted_by: str, package: str = "") -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"{wanted_by} needs {name}: pip install {package or name}") from error


def why_missing(error: Exception) -> str | None:
    """A message with the cure, if `error` comes of a library that a small install leaves out."""
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return None
    return _LEFT_OUT.get(error.name.partition(".")[0])


def has_pybullet() -> bool:
    """Whether PyBullet is installed. It comes by default only where it has a wheel."""
    return find_spec("pybullet") is not None


def require_pybullet(wanted_by: str) -> None:
    if not has_pybullet():
        raise InputError(
            f"{wanted_by} needs PyBullet, which the extra `pybullet` adds: pip install pybullet. "
            "Where it has no wheel, that takes a C++ compiler"
        )
