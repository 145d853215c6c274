"""Libraries that only an extra installs."""

import importlib
from types import ModuleType

from sim2real.core.errors import InputError


def import_extra(name: str, wanted_by: str, package: str = "") -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"{wanted_by} needs {name}: pip install {package or name}") from error
