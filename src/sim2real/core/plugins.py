"""Users' classes, named as `module:Class`."""

import importlib
import pkgutil
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from sim2real.core.errors import InputError

_OUR_PACKAGE = "sim2real"


def load(name: str, key: str, folder: Path | None) -> Any:
    """Import the class or function `name`, which the config's `key` gives."""
    look_for(name, folder)
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(f"{key}: cannot load {name}: {error!r}") from error


def look_for(name: str, folder: Path | None) -> None:
    """Have Python import `name`'s module from `folder`, from the current one, or else from its own path."""
    module = name.partition(":")[0].split(".")
    if module[0] == _OUR_PACKAGE:  # a clone in the current folder must not replace the running code
        return
    importlib.invalidate_caches()
    for place in filter(None, (folder, Path.cwd())):
        if _holds(place, module):
            # On the path, so that the module can import its neighbours too.
            sys.path[:] = [str(place), *(other for other in sys.path if other != str(place))]
            _forget_other_copy(module[0], place)
            return


def _holds(place: Path, module: list[str]) -> bool:
    """Whether there is code under a dotted name, or under its beginning. A folder of data is none."""
    for part in module:
        found = PathFinder.find_spec(part, [str(place)])
        if found and found.origin:
            return True
        place = place / part
    return False


def _forget_other_copy(package: str, place: Path) -> None:
    """Unload `package` and its modules, if they came from elsewhere, such as another config's folder."""
    loaded = [name for name in list(sys.modules) if name.partition(".")[0] == package]
    files = filter(None, (getattr(sys.modules[name], "__file__", None) for name in loaded))
    if not all(_is_of(Path(file), package, place) for file in files):
        for name in loaded:
            del sys.modules[name]


def _is_of(file: Path, package: str, place: Path) -> bool:
    """Whether `file` is the module `package` in `place`, or lies in that package's folder there."""
    folder = file.parent.resolve()  # the file itself may be a link, as colcon installs it
    return folder == place.resolve() or folder.is_relative_to((place / package).resolve())
