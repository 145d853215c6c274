"""Libraries that only an extra installs."""

import importlib
from types import ModuleType

from sim2real.core.errors import InputError


def import_extra(name: str, wanted_by: str, extra: str = "") -> ModuleType:
    """Most extras have their library's name."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(
            f"{wanted_by} needs {name}: in sim2real's folder, pip install '.[{extra or name}]'"
        ) from error
