"""A file for each drive. Its name is the value of `robot.drive`, and its `DRIVE` is the class."""

import pkgutil
from functools import cache
from importlib import import_module

from sim2real.wheeled.drives.base import Drive

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.name != "base")


@cache
def drive_class(name: str) -> type[Drive]:
    return import_module(f"{__name__}.{name}").DRIVE
