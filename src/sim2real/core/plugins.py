"""Users' classes, named as `module:Class`."""

import importlib
import pkgutil
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from sim2real.core.errors import InputError


def load(name: str, key: str, folder: Path | None) -> Any:
    look_for(name, folder)
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(f"{key}: cannot load {name}: {error!r}") from error


def look_for(name: str, folder: Path | None) -> None:
    """Have Python import its module from `folder`, from the current one, or else from wherever it looks."""
    package = name.partition(":")[0].partition(".")[0]
    importlib.invalidate_caches()
    for place in map(str, filter(None, (folder, Path.cwd()))):
        found = PathFinder.find_spec(package, [place])
        if found is None:
            continue
        sys.path[:] = [place, *(other for other in sys.path if other != place)]  # for its neighbours too
        if getattr(sys.modules.get(package), "__file__", found.origin) != found.origin:
            del sys.modules[package]  # another config's module of the same name
        break
