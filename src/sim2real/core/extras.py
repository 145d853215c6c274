"""Libraries that only an extra installs."""

import importlib
from importlib.util import find_spec
from types import ModuleType

from sim2real.core.errors import InputError


def import_extra(name: str, wanted_by: str, package: str = "") -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"{wanted_by} needs {name}: pip install {package or name}") from error


def has_pybullet() -> bool:
    """Whether PyBullet is installed. It comes by default only where it has a wheel."""
    return find_spec("pybullet") is not None


def require_pybullet(wanted_by: str) -> None:
    if not has_pybullet():
        raise InputError(
            f"{wanted_by} needs PyBullet, which the extra `pybullet` adds: pip install pybullet. "
            "Where it has no wheel, that takes a C++ compiler"
        )
