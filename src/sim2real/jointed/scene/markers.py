"""Printed ArUco markers: which goes where, and finding them in an image."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.extras import import_extra
from sim2real.jointed.state import FreeObject

ON_THE_HAND = 0
ON_THE_TARGET = 1
SIDE = 0.03
"""Of those two (m)."""
CELLS = 6
"""Along a marker's side, with its black border."""

FACES = {
    "top": ((0, 1, 0), (-1, 0, 0)),
    "front": ((0, 1, 0), (0, 0, 1)),
    "left": ((-1, 0, 0), (0, 0, 1)),
    "back": ((0, -1, 0), (0, 0, 1)),
    "right": ((1, 0, 0), (0, 0, 1)),
    "bottom": ((0, 1, 0), (1, 0, 0)),
}
"""The directions, in a box's own frame, that are rightwards and upwards on the marker of each face."""

Found: TypeAlias = dict[int, np.ndarray]
"""By its number, each marker's (4, 2) corners, clockwise from its top left. They are measured from the
image's centre, in its widths, so that they mean the same at any resolution."""

_OF_A_FACE = 0.8  # the rest is the white margin that a marker needs
_MOST = 50
_SQUARE = np.array([[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]])


def opencv() -> Any:
    return import_extra("cv2", "a camera", package="opencv-python-headless")


def flat(side: float = SIDE) -> np.ndarray:
    """The (4, 3) corners of a marker, in a frame at its centre whose z comes out of the paper."""
    return np.column_stack([side * _SQUARE, np.zeros(4)])


def on_objects(objects: Sequence[FreeObject], scale: float = 1.0) -> list[dict[int, np.ndarray]]:
    """For each object, its markers' (4, 3) corners in its own frame, by their numbers.

    `scale` is their size as they were printed, over that which they should have.
    """
    if any(thing.kind != "box" for thing in objects) or 2 + len(FACES) * len(objects) > _MOST:
        raise InputError(f"a camera tracks only boxes, and up to {(_MOST - 2) // len(FACES)} of them")
    numbers = iter(range(2, _MOST))
    return [
        {next(numbers): _on_a_face(np.array(thing.size), np.array(axes), scale) for axes in FACES.values()}
        for thing in objects
    ]


def _on_a_face(half_sides: np.ndarray, axes: np.ndarray, scale: float) -> np.ndarray:
    side = scale * _OF_A_FACE * 2 * (abs(axes) @ half_sides).min()
    return half_sides * np.cross(*axes) + side * _SQUARE @ axes


def pattern(number: int) -> np.ndarray:
    """A marker's cells from its top left, which are true where they are white."""
    return _detector().getDictionary().generateImageMarker(number, CELLS) > 0


def find(image: np.ndarray) -> Found:
    """In a grey or a colour image. A number that is seen twice is left out."""
    corners, numbers, _ = _detector().detectMarkers(image)
    height, width = image.shape[:2]
    centre = (np.array([width, height]) - 1) / 2
    seen = [] if numbers is None else numbers.ravel().tolist()
    return {
        number: (each.reshape(4, 2) - centre) / width
        for number, each in zip(seen, corners, strict=True)
        if seen.count(number) == 1
    }


@cache
def _detector() -> Any:
    cv2 = opencv()
    cv2.setNumThreads(1)  # the other cores are the guard's and the policy's
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    parameters.relativeCornerRefinmentWinSize = 0.6
    return cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50), parameters)
