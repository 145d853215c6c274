"""A calibrated camera, and where the markers that it finds put an object."""

from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.core.stored import Stored
from sim2real.jointed.model.places import carried, place_of
from sim2real.jointed.rig import JointRig
from sim2real.jointed.scene import markers, poses

_LEVEL = np.cos(np.radians(20))  # a marker's tilt is far less sure than its place
_RESTING = 0.03  # of its distance: how far off the table an object that rests on it may seem
_BY_ONE_MARKER = 0.1  # the same


class Camera(Stored):
    """A pinhole with radial distortion, whose x is rightwards in its image, y downwards, and z ahead."""

    pose: np.ndarray
    """In the arm's base frame: x, y, z, and a rotation vector."""
    marker: np.ndarray
    """The same, of the marker on the hand, with every joint at zero."""
    focal: float
    """In widths of its image."""
    distortion: float = 0.0
    lag: float = 0.0
    """From an exposure to its image's arrival (s)."""
    scale: float = 1.0
    """The markers' size as they were printed, over that which they should have."""
    error: float = 0.0
    """The median distance from where the marker on the hand is seen to where the arm's joints put it (m)."""

    @cached_property
    def place(self) -> np.ndarray:
        return _place(self.pose)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Where (…, 3) points in the base's frame appear, as `markers.Found` has them."""
        ahead = (points - self.pose[:3]) @ self.place[:3, :3]
        ideal = ahead[..., :2] / ahead[..., 2:]
        return self.focal * ideal * (1 + self.distortion * (ideal**2).sum(axis=-1, keepdims=True))

    def on_the_hand(self, motions: np.ndarray) -> np.ndarray:
        """The (batch, 4, 3) corners of that marker, from the (batch, 4, 4) motions of the hand."""
        return carried((motions @ _place(self.marker))[:, None], markers.flat(self.scale * markers.SIDE))

    def miss(self, motions: np.ndarray, found: np.ndarray) -> np.ndarray:
        """How far across the line of sight it is `found` from there (m)."""
        corners = self.on_the_hand(motions)
        distances = np.linalg.norm(corners.mean(axis=1) - self.pose[:3], axis=1)
        return np.linalg.norm((self.project(corners) - found).mean(axis=1), axis=1) * distances / self.focal

    def places(self, seen: np.ndarray, corners: np.ndarray) -> list[np.ndarray]:
        """The places in the base's frame of a body whose (k, 3) `corners` are `seen` at (k, 2).

        One marker alone leaves two, of which the likelier comes first.
        """
        cv2 = markers.opencv()
        method = cv2.SOLVEPNP_IPPE if len(seen) == 4 else cv2.SOLVEPNP_SQPNP
        _, turns, shifts, _ = cv2.solvePnPGeneric(corners, self._ideal(seen), np.eye(3), None, flags=method)
        found = [np.append(shift, turn) for shift, turn in zip(shifts, turns, strict=True)]
        return [self.place @ _place(each) for each in found if np.isfinite(each).all()]

    def locate(
        self, found: markers.Found, layout: dict[int, np.ndarray], half_sides: np.ndarray, table: float
    ) -> np.ndarray | None:
        """The pose of a box with that `layout` of markers, as a driver gives it; or None, if none is found.

        A marker's size tells its distance poorly. So a box that seems to lie on the table is put on it.
        """
        numbers = [number for number in layout if number in found]
        if not numbers:
            return None
        seen = np.vstack([found[number] for number in numbers])
        corners = np.vstack([layout[number] for number in numbers])
        place = max(self.places(seen, corners), key=lambda each: abs(each[2, :3]).max(), default=None)
        if place is None:
            return None
        up = abs(place[2, :3]).argmax()
        vertical = place[:3, up] * np.sign(place[2, up])
        if vertical[2] < _LEVEL:
            return poses.of_place(place)
        turn = Rotation.align_vectors([[0, 0, 1]], [vertical])[0].as_matrix() @ place[:3, :3]
        # Each corner lies on its ray, which is linear in the box's position.
        rays = np.column_stack([self._ideal(seen), np.ones(len(seen))]) @ self.place[:3, :3].T
        crossings = np.cross(rays[:, None], np.eye(3)).swapaxes(1, 2).reshape(-1, 3)
        wanted = np.cross(rays, self.pose[:3] - corners @ turn.T).ravel()
        position = np.linalg.lstsq(crossings, wanted)[0]
        rest = table + half_sides[up]
        tolerance = _RESTING if len(numbers) > 1 else _BY_ONE_MARKER
        if abs(position[2] - rest) < tolerance * np.linalg.norm(position - self.pose[:3]):
            position = np.append(np.linalg.lstsq(crossings[:, :2], wanted - crossings[:, 2] * rest)[0], rest)
        return poses.of_place(place_of(position, turn))

    def _ideal(self, seen: np.ndarray) -> np.ndarray:
        """Where a pinhole of unit focal length would have those points."""
        distorted = seen / self.focal
        ideal = distorted
        for _ in range(8):
            ideal = distorted / (1 + self.distortion * (ideal**2).sum(axis=-1, keepdims=True))
        return ideal


def _place(pose: np.ndarray) -> np.ndarray:
    return place_of(pose[:3], Rotation.from_rotvec(pose[3:].copy()).as_matrix())


def located(camera: Camera, found: markers.Found, rig: JointRig) -> dict[int, np.ndarray]:
    """The pose of each object that has a marker among those `found`, and of the target."""
    layouts = dict(enumerate(markers.on_objects(rig.objects, camera.scale)))
    layouts[poses.TARGET] = {markers.ON_THE_TARGET: markers.flat(camera.scale * markers.SIDE)}
    sizes = [*(thing.size for thing in rig.objects), (0, 0, 0)]
    each = {
        number: camera.locate(found, layout, np.array(sizes[number]), rig.table)
        for number, layout in layouts.items()
    }
    return {number: pose for number, pose in each.items() if pose is not None}
