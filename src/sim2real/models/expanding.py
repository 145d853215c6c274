"""Expand a xacro, with no ROS installed.

Makers' files include the macros of every sensor that they sell, fitted or not. So a file from a package that
cannot be found is left out, and a `MISSING` element stands in its place.
"""

from collections.abc import Callable, Mapping, Sized
from pathlib import Path
from typing import Any
from unittest.mock import patch
from xml.dom import expatbuilder, minidom
from xml.etree.ElementTree import Element

from sim2real.core.errors import InputError
from sim2real.models import markup
from sim2real.models.packages import find_package

MISSING = "missing_package"
_NOWHERE = "/missing-package/"
_MOST_ELEMENTS = 50_000
_MOST_CHARACTERS = 10_000_000


class _Budget:
    """Counts what an expansion makes, whether or not that is kept, and ends one that makes too much."""

    def __init__(self) -> None:
        self._elements = 0
        self._characters = 0

    @property
    def is_spent(self) -> bool:
        return self._elements > _MOST_ELEMENTS or self._characters > _MOST_CHARACTERS

    def charging(self, make: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a function that gives a piece of a document, or the value of a text."""

        def charged(*arguments: Any, **keywords: Any) -> Any:
            made = make(*arguments, **keywords)
            if isinstance(made, minidom.Element | minidom.Document):
                self._elements += 1 + len(made.getElementsByTagName("*"))
            elif isinstance(made, Sized):
                self._characters += len(made)
            if self.is_spent:
                raise MemoryError
            return made

        return charged


def needs_expanding(robot: Element) -> bool:
    """Whether a description uses xacro. Many a file that is named .urdf does."""
    parts = [each for part in robot if part.tag in ("link", "joint") for each in part.iter()]
    substitutes = any("${" in text or "$(" in text for part in parts for text in part.attrib.values())
    return substitutes or any(each.tag.startswith("xacro:") for each in robot.iter())


def expanded(path: Path, arguments: Mapping[str, object]) -> bytes:
    missing: set[str] = set()
    budget = _Budget()

    def find(package: str) -> str:
        return str(find_package(package, path) or _NOWHERE + package)

    def parse(_: None, name: str) -> Any:
        if name.startswith(_NOWHERE):
            package = Path(name).parts[2]
            missing.add(package)
            return _document(f'<robot><{MISSING} name="{package}"/></robot>'.encode(), name)
        if not Path(name).is_file():  # as xacro says it, since an include may be optional
            raise xacro.XacroException(exc=FileNotFoundError(f"there is no {name}"))
        return _document(Path(name).read_bytes(), name)

    mappings = {name: _as_ros_writes(value) for name, value in arguments.items()}
    try:
        import xacro.substitution_args

        with (
            patch.object(xacro, "parse", budget.charging(parse)),
            patch.object(xacro, "eval_text", budget.charging(xacro.eval_text)),
            patch.object(minidom.Element, "cloneNode", budget.charging(minidom.Element.cloneNode)),
            patch.object(xacro.substitution_args, "_eval_find", find),
            patch.dict(xacro.substitution_args._eval_dict, find=find),
        ):
            return xacro.process_file(str(path), mappings=mappings).toxml().encode()
    except Exception as error:  # a xacro may run any expression
        if budget.is_spent:
            raise InputError(
                f"{path} expands to over {_MOST_ELEMENTS:,} elements or {_MOST_CHARACTERS:,} characters, "
                "which is too many for a robot. See that each macro that calls itself comes to an end"
            ) from None
        raise InputError(f"{path} cannot be expanded: {error}{_advice(str(error), missing)}") from error


def not_found(packages: set[str]) -> str:
    return f"No package {', '.join(sorted(packages))} is beside it, or on ROS_PACKAGE_PATH"


def _advice(error: str, missing: set[str]) -> str:
    if "Undefined substitution argument" in error:
        return ". Give it a value in robot.urdf.arguments, or for a jointed robot in robot.arguments"
    if "maximum recursion depth" in error:
        return ". A macro calls itself without end, or a file includes itself"
    return f". {not_found(missing)}" if missing else ""


def _as_ros_writes(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_as_ros_writes, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _document(text: bytes, name: str) -> Any:
    markup.tree(text, name)  # for an error that names the file
    return expatbuilder.parseString(markup.tidied(text), namespaces=False)
