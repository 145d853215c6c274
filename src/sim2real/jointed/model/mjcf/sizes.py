"""Refuse an MJCF that expands to far more than a robot, before MuJoCo spends the time and the memory."""

import math
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

from sim2real.core.errors import InputError
from sim2real.models import markup

_MOST_ELEMENTS = 20_000
_MOST_SAMPLES = 50_000_000
# By tag, the attributes whose product is a number of copies; and those whose product is one of samples.
_REPEATING = {"replicate": ("count",), "composite": ("count",), "flexcomp": ("count",), "size": ("nkey",)}
_SAMPLED = {"texture": ("width", "height"), "hfield": ("nrow", "ncol"), "size": ("nuserdata",)}


def check_size(path: Path) -> None:
    """Count the elements that MuJoCo would make. A model that attaches itself reaches the limit too."""
    read = cache(_Model)
    waiting = [(read(path).root, read(path), 1)]
    elements = 0
    samples = 0
    while waiting:
        element, model, copies = waiting.pop()
        copies *= _product(element, _REPEATING.get(element.tag, ()))
        elements += copies
        samples += _product(element, _SAMPLED.get(element.tag, ()))
        if elements > _MOST_ELEMENTS:
            raise InputError(
                f"{path} expands to over {_MOST_ELEMENTS:,} elements, which is too many for a robot. See its "
                "counts in replicate, composite and flexcomp, and that it does not attach itself"
            )
        if samples > _MOST_SAMPLES:
            raise InputError(
                f"{path} asks for over {_MOST_SAMPLES:,} samples of textures, height fields and user data"
            )
        waiting += [(child, model, copies) for child in element]
        waiting += [(part, its_model, copies) for part, its_model in model.brought_in_by(element, read)]


class _Model:
    """A file's elements, with those of each file that it includes under the `include`."""

    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        self.root = _elements_of(path)
        included = {path.resolve()}  # MuJoCo refuses a file that comes twice
        waiting = [(each, path) for each in self.root.iter("include")]
        while waiting:
            include, within = waiting.pop()
            places = [folder / include.get("file", "") for folder in (path.parent, within.parent)]
            file = next(filter(Path.is_file, places), path).resolve()
            if file not in included:
                included.add(file)
                include.append(_elements_of(file))
                waiting += [(each, file) for each in include[-1].iter("include")]
        self._named = {(each.tag, each.get("name")): each for each in self.root.iter()}

    def brought_in_by(
        self, element: Element, read: Callable[[Path], "_Model"]
    ) -> list[tuple[Element, "_Model"]]:
        """The model that an asset loads; or the model, the body or the frame that is attached."""
        if element.tag == "model":
            model = read((self._folder / element.get("file", "")).resolve())
            return [(model.root, model)]
        if element.tag != "attach":
            return []
        tag = next((tag for tag in ("model", "body") if element.get(tag)), "frame")
        # An asset with no name has that of its file's model.
        part = self._named.get((tag, element.get(tag)), self._named.get(("model", None)))
        return [] if part is None else [(part, self)]


def _elements_of(path: Path) -> Element:
    """None of a file that cannot be read, which is for MuJoCo to tell of."""
    try:
        return markup.tree(path.read_bytes(), str(path))
    except (InputError, OSError):
        return Element("mujoco")


def _product(element: Element, attributes: tuple[str, ...]) -> int:
    """Of the whole numbers in those attributes, each taken as at least 1."""
    numbers = re.findall(r"\d{1,18}", " ".join(element.get(name, "") for name in attributes))
    return math.prod(max(1, int(number)) for number in numbers)
