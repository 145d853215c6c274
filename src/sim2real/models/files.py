"""Read a URDF or a xacro as ROS does, and find the packages and meshes that it names."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from sim2real.core.errors import InputError


def read(path: Path, arguments: Mapping[str, object]) -> Element:
    """`arguments` are for a xacro."""
    if not path.is_file():
        raise InputError(f"there is no {path}; if it has moved, give --set robot.urdf.file=PATH")
    text = _without_comments(path.read_bytes())
    if path.suffix == ".xacro" or b"${" in text or b"<xacro:macro" in text:
        text = _without_comments(_expanded(path, arguments))
    return parsed(text, str(path))


def parsed(text: bytes, name: str) -> Element:
    """ROS's parser ignores namespaces, and allows `--` in a comment and space before the declaration."""
    builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(_without_comments(text).lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"{name} is not readable XML: {expat.ErrorString(error.code)}") from error
    if (robot := builder.close()).tag != "robot":
        raise InputError(f"{name} is not a URDF: it begins with <{robot.tag}>, and not <robot>")
    return robot


def digest(robot: Element, path: Path) -> str:
    """The same for two files that differ only in their comments and layout, or in where they lie."""
    text = ElementTree.tostring(robot)
    if path.suffix == ".xacro":  # `$(find …)` has become a folder's whole path
        text = re.sub(rb'filename="[^"]*/', b'filename="', text)
    return hashlib.sha256(text).hexdigest()[:16]


def digest_of_meshes(robot: Element, path: Path) -> str:
    """Of those that collide."""
    names = [mesh.get("filename", "") for mesh in robot.iterfind("link/collision/geometry/mesh")]
    found = filter(None, (find_mesh(name, path) for name in names))
    return hashlib.sha256(b"".join(mesh.read_bytes() for mesh in found)).hexdigest()[:16]


def find_mesh(name: str, model: Path) -> Path | None:
    scheme, _, rest = name.rpartition("://")
    places = [folder / rest for folder in model.parents]
    if scheme in ("package", "model"):
        package, _, inner = rest.partition("/")
        places += [folder / inner for folder in _packages(package, model)]
        places += [folder / inner for folder in model.parents[:2]]  # its folder may have another name
    return next((place for place in places if place.is_file()), None)


def _without_comments(text: bytes) -> bytes:
    return re.sub(rb"(?s)<!--.*?-->", b"", text)


def _expanded(path: Path, arguments: Mapping[str, object]) -> bytes:
    import xacro.substitution_args

    def find(package: str) -> str:
        if not (found := next(_packages(package, path), None)):
            raise InputError(f"the package {package} is not beside it, nor on ROS_PACKAGE_PATH")
        return str(found)

    mappings = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in arguments.items()
    }
    try:
        # xacro itself would ask ROS 2, which need not be installed.
        with patch.object(xacro.substitution_args, "_eval_find", find):
            return xacro.process_file(str(path), mappings=mappings).toxml().encode()
    except Exception as error:  # a xacro may run any expression
        raise InputError(f"{path} cannot be expanded: {error}") from error


def _packages(name: str, model: Path) -> Iterator[Path]:
    """Folders that hold the package: around the model, and then where ROS would look."""
    around = [folder for parent in model.parents for folder in (parent, parent / name)]
    installed = [prefix / "share" / name for prefix in _folders_in("AMENT_PREFIX_PATH")]
    sources = (file.parent for root in _folders_in("ROS_PACKAGE_PATH") for file in root.rglob("package.xml"))
    for folders in (around, installed, sources):
        yield from (folder for folder in folders if _package_name(folder) == name)


def _folders_in(variable: str) -> list[Path]:
    return [Path(part) for part in os.environ.get(variable, "").split(os.pathsep) if part]


def _package_name(folder: Path) -> str | None:
    with suppress(OSError, ElementTree.ParseError):
        return ElementTree.parse(folder / "package.xml").findtext("name", "").strip()
    return folder.name if folder.is_dir() else None
