"""Find the ROS packages and the meshes that a description names, with or without ROS."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

_DEPTH = 3  # how far down a workspace its packages are looked for


def find_package(name: str, model: Path) -> Path | None:
    return next(_packages(name, model), None)


def find_mesh(name: str, model: Path) -> Path | None:
    return next((place for place in _mesh_places(name, model) if place.is_file()), None)


def _mesh_places(name: str, model: Path) -> Iterator[Path]:
    scheme, _, rest = name.rpartition("://")
    yield from (folder / rest for folder in model.parents)
    if scheme in ("package", "model"):
        package, _, inner = rest.partition("/")
        yield from (folder / inner for folder in _packages(package, model))
        yield from (folder / inner for folder in model.parents[:2])  # its folder may have another name


def _packages(name: str, model: Path) -> Iterator[Path]:
    """Folders that may hold it: around the model, in the model's workspace, and where ROS would look."""
    around = [folder for parent in model.parents for folder in (parent, parent / name)]
    workspace = [parent for parent in model.parents if parent.name == "src"][:1]
    installed = [prefix / "share" / name for prefix in _folders_in("AMENT_PREFIX_PATH")]
    declared = chain(around, _below(workspace), installed, _below(_folders_in("ROS_PACKAGE_PATH")))
    yield from (folder for folder in declared if _declared_name(folder) == name)
    yield from (folder for folder in around + installed if folder.name == name and folder.is_dir())


def _below(roots: list[Path]) -> Iterator[Path]:
    for root in roots:
        for depth in range(_DEPTH + 1):
            yield from (file.parent for file in sorted(root.glob("*/" * depth + "package.xml")))


def _folders_in(variable: str) -> list[Path]:
    return [Path(part) for part in os.environ.get(variable, "").split(os.pathsep) if part]


def _declared_name(folder: Path) -> str | None:
    with suppress(OSError, ElementTree.ParseError):
        return ElementTree.parse(folder / "package.xml").findtext("name", "").strip()
    return None
