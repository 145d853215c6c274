"""Read the triangles and colours of COLLADA, OBJ and STL meshes, of which MuJoCo reads only some."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
_STL_HEADER = 84  # bytes


class Surface(NamedTuple):
    """The triangles of one colour."""

    vertices: np.ndarray
    """(vertex, 3), in metres."""
    faces: np.ndarray
    """(face, 3): the numbers of each one's vertices."""
    colour: tuple[float, ...] | None = None
    """RGBA, if the file gives one."""


def read_surfaces(path: Path) -> list[Surface]:
    """A file's surfaces. One that is damaged, or of another format, has none."""
    try:
        if path.suffix.lower() == ".dae":
            return list(_Collada(path).surfaces())
        if path.suffix.lower() == ".obj":
            return _obj_surfaces(path)
        if path.suffix.lower() == ".stl":
            return [_surface(stl_corners(path))]
    except (ElementTree.ParseError, LookupError, RecursionError, ValueError):
        pass
    return []


def is_text_stl(path: Path) -> bool:
    """Whether a file is an STL in text. A binary one may begin with `solid` too."""
    with path.open("rb") as file:
        return path.suffix.lower() == ".stl" and b"facet normal" in file.read(1024)


def stl_corners(path: Path) -> np.ndarray:
    """(3 · face, 3): the corners of each triangle of an STL, in text or binary."""
    data = path.read_bytes()
    if is_text_stl(path):
        return np.array(re.findall(rb"vertex\s+(\S+)\s+(\S+)\s+(\S+)", data), float).reshape(-1, 3)
    return np.frombuffer(data, _STL_FACET, offset=_STL_HEADER)["corners"].reshape(-1, 3).astype(float)


def _surface(corners: np.ndarray, colour: tuple[float, ...] | None = None) -> Surface:
    vertices, numbers = np.unique(corners, axis=0, return_inverse=True)
    return Surface(vertices, numbers.reshape(-1, 3), colour)


def _obj_surfaces(path: Path) -> list[Surface]:
    """An OBJ file's surfaces: one for each object, group or material in it."""
    points = list[list[str]]()
    colours = dict[str, tuple[float, ...]]()
    parts = defaultdict[tuple[str, str], list[int]](list)
    group = ""
    material = ""
    for keyword, *words in _statements(path):
        if keyword == "v":
            points.append(words[:3])
        elif keyword == "f":
            numbers = [int(word.partition("/")[0]) for word in words]
            first, *others = (each - 1 if each > 0 else len(points) + each for each in numbers)
            parts[group, material] += [corner for edge in pairwise(others) for corner in (first, *edge)]
        elif keyword in ("o", "g"):
            group = " ".join(words)
        elif keyword == "usemtl":
            material = " ".join(words)
        elif keyword == "mtllib":
            colours |= _mtl_colours(path.parent / " ".join(words))
    vertices = np.array(points, float)
    return [_surface(vertices[corners], colours.get(name)) for (_, name), corners in parts.items()]


def _mtl_colours(path: Path) -> dict[str, tuple[float, ...]]:
    """The diffuse colour of each material. A file that is missing has none."""
    colours = {}
    name = ""
    for keyword, *words in _statements(path) if path.is_file() else []:
        if keyword == "newmtl":
            name = " ".join(words)
        elif keyword == "Kd":
            colours[name] = (*np.resize(np.array(words, float), 3).tolist(), 1.0)
    return colours


def _statements(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text(errors="replace").splitlines() if line.strip()]


class _Collada:
    """A COLLADA file as ROS reads it: in its own unit of length, and with no heed to its up axis."""

    def __init__(self, path: Path) -> None:
        self._root = ElementTree.parse(path).getroot()
        for element in self._root.iter():
            element.tag = element.tag.rpartition("}")[2]
        self._by_url = {f"#{each.get('id')}": each for each in self._root.iter() if each.get("id")}

    def surfaces(self) -> Iterator[Surface]:
        metres = next((float(unit.get("meter", 1)) for unit in self._root.iterfind("asset/unit")), 1.0)
        for node in self._root.iterfind("library_visual_scenes/visual_scene/node"):
            yield from self._of_node(node, np.diag([metres, metres, metres, 1]))

    def _of_node(self, node: Element, place: np.ndarray) -> Iterator[Surface]:
        for element in node:
            place = place @ _transform(element)
        for element in node:
            if element.tag == "node":
                yield from self._of_node(element, place)
            elif element.tag == "instance_node":
                yield from self._of_node(self._by_url[element.attrib["url"]], place)
            elif element.tag == "instance_geometry":
                yield from self._of_geometry(element, place)

    def _of_geometry(self, instance: Element, place: np.ndarray) -> Iterator[Surface]:
        materials = {
            each.get("symbol"): each.get("target", "") for each in instance.iter("instance_material")
        }
        for faces in self._by_url[instance.attrib["url"]].iterfind("mesh/*"):
            if faces.tag in ("triangles", "polylist") and faces.findtext("p"):
                corners = self._corners(faces) @ place[:3, :3].T + place[:3, 3]
                yield _surface(corners, self._colour(materials.get(faces.get("material"), "")))

    def _corners(self, faces: Element) -> np.ndarray:
        """(3 · face, 3): the corners of each triangle. A polygon becomes a fan of triangles."""
        inputs = {each.attrib["semantic"]: each for each in faces.iterfind("input")}
        stride = 1 + max(int(each.attrib["offset"]) for each in faces.iterfind("input"))
        vertex = inputs["VERTEX"].attrib
        position = self._by_url[vertex["source"]].findall("input[@semantic='POSITION']")[0]
        points = _numbers(self._by_url[position.attrib["source"]].findtext("float_array")).reshape(-1, 3)
        numbers = _numbers(faces.findtext("p")).astype(int)[int(vertex["offset"]) :: stride]
        if faces.tag == "triangles":
            return points[numbers]
        counts = _numbers(faces.findtext("vcount")).astype(int)
        fans = [
            (first, first + each, first + each + 1)
            for first, count in zip(np.cumsum(counts) - counts, counts, strict=True)
            for each in range(1, count - 1)
        ]
        return points[numbers[np.ravel(fans)]]

    def _colour(self, material: str) -> tuple[float, ...] | None:
        for effect in self._by_url.get(material, Element("")).iterfind("instance_effect"):
            for colour in self._by_url[effect.attrib["url"]].iterfind(".//diffuse/color"):
                return (*_numbers(colour.text)[:3].tolist(), 1.0)
        return None


def _transform(element: Element) -> np.ndarray:
    """What one child of a node does to its place."""
    place = np.eye(4)
    if element.tag == "matrix":
        place = _numbers(element.text).reshape(4, 4)
    elif element.tag == "translate":
        place[:3, 3] = _numbers(element.text)
    elif element.tag == "scale":
        place[:3, :3] = np.diag(_numbers(element.text))
    elif element.tag == "rotate":
        *axis, degrees = _numbers(element.text)
        place[:3, :3] = Rotation.from_rotvec(np.radians(degrees) * np.array(axis)).as_matrix()
    return place


def _numbers(text: str | None) -> np.ndarray:
    return np.array((text or "").split(), float)
