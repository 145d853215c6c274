"""Images of printed markers as a webcam would take them, drawn with nothing of sim2real's geometry."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

_FINER = 3  # samples along a pixel's side
_PAPER, _INK = 215, 35
_UNIT = np.array([[-1, 1], [1, 1], [1, -1], [-1, -1]])
_NET = [
    ((0, 1, 0), (-1, 0, 0)),
    ((0, 1, 0), (0, 0, 1)),
    ((-1, 0, 0), (0, 0, 1)),
    ((0, -1, 0), (0, 0, 1)),
    ((1, 0, 0), (0, 0, 1)),
    ((0, 1, 0), (1, 0, 0)),
]
"""Rightwards and upwards on the sheet, for its top, its four sides in a row and its bottom, once folded."""


class Quad(NamedTuple):
    corners: np.ndarray
    """Clockwise from the top left, as seen from outside."""
    marker: int | None = None
    share: float = 0.8


def box(centre, turn, half_sides, first_marker=None, scale=1.0):
    """A box's faces. A cube may be wrapped in its sheet."""
    axes = [(np.array(each) * half_sides, np.cross(*each) * half_sides) for each in _NET]
    return [
        Quad(centre + (middle + _UNIT @ along) @ turn.T, first_marker and first_marker + face, 0.8 * scale)
        for face, (along, middle) in enumerate(axes)
    ]


def card(centre, rightwards, upwards, marker, scale=1.0):
    return [Quad(centre + 0.021 * _UNIT @ np.array([rightwards, upwards]), marker, scale * 0.03 / 0.042)]


class Webcam:
    def __init__(self, position, looking_at, size=(1280, 720), field_of_view=70, distortion=-0.08, seed=0):
        self.position = np.array(position, float)
        ahead = looking_at - self.position
        self.turn = Rotation.align_vectors([ahead, [0, 0, -1]], [[0, 0, 1], [0, 1, 0]], weights=[np.inf, 1])[
            0
        ]
        self.size = size
        self.focal = 0.5 / np.tan(np.radians(field_of_view) / 2)
        self.distortion = distortion
        width, height = size
        self._matrix = np.array(
            [[self.focal * width, 0, 0.51 * width], [0, self.focal * width, 0.49 * height], [0, 0, 1]]
        )
        self.random = np.random.default_rng(seed)
        grain = self.random.uniform(90, 170, (height // 40, width // 40))
        self._table = cv2.resize(grain, size, interpolation=cv2.INTER_CUBIC).astype(np.uint8)
        self._noise = self.random.normal(0, 3, (2 * height, width)).astype(np.int16)

    def photograph(self, quads, blur=0.8, smear=0):
        """`blur` is of its focus, and `smear` of a motion across the image, both in pixels."""
        image = self._table.copy()
        for quad in sorted(
            quads, key=lambda each: -np.linalg.norm(each.corners.mean(axis=0) - self.position)
        ):
            first, second, third, _ = quad.corners
            if np.cross(third - second, second - first) @ (self.position - first) > 0:
                self._paint(image, quad)
        image = cv2.GaussianBlur(image, (0, 0), blur)
        if smear:
            image = cv2.blur(image, (smear | 1, 1))
        row = self.random.integers(len(image))
        return cv2.add(image, self._noise[row : row + len(image)], dtype=cv2.CV_8U)

    def _paint(self, image, quad):
        ahead = self.turn.apply(quad.corners - self.position, inverse=True)
        lens = np.array([self.distortion, 0, 0, 0])
        pixels = cv2.projectPoints(ahead, np.zeros(3), np.zeros(3), self._matrix, lens)[0][:, 0]
        low = np.floor(pixels.min(axis=0) - 1).clip(0, self.size).astype(int)
        high = np.ceil(pixels.max(axis=0) + 2).clip(0, self.size).astype(int)
        if (high <= low).any():
            return
        texture = _texture(quad.marker, round(quad.share, 4))
        edges = len(texture) * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - 0.5
        warp = cv2.getPerspectiveTransform(np.float32(edges), np.float32((pixels - low + 0.5) * _FINER - 0.5))
        patch = image[low[1] : high[1], low[0] : high[0]]
        fine = cv2.resize(patch, None, fx=_FINER, fy=_FINER, interpolation=cv2.INTER_NEAREST)
        cv2.warpPerspective(texture, warp, fine.shape[::-1], fine, borderMode=cv2.BORDER_TRANSPARENT)
        patch[:] = cv2.resize(fine, patch.shape[::-1], interpolation=cv2.INTER_AREA)


@cache
def _texture(marker, share):
    if marker is None:
        return np.full((64, 64), 70, np.uint8)
    cells = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50).generateImageMarker(marker, 480)
    paper = np.pad(cells, round(240 / share - 240), constant_values=255)
    return np.where(paper, _PAPER, _INK).astype(np.uint8)
