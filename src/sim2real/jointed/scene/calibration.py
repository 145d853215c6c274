"""Find a camera's pose, lens and lag from a recording in which it saw the marker on the arm's hand."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from sim2real.core.errors import InputError
from sim2real.jointed.rig import JointRig
from sim2real.jointed.scene import markers
from sim2real.jointed.scene.camera import Camera
from sim2real.logs.stream import Stream

_FEWEST = 50  # images
_MOST = 400
_USUAL_FOCAL = 0.8  # widths, which is a field of view of 64°
_PIXEL = 0.001  # widths
_LAGS = np.arange(0, 0.6, 0.04)  # seconds, to begin from
_LEAST_SPREAD = 0.01  # metres, across the way in which the hand moved most
_LENS = {"focal": (_USUAL_FOCAL, 0.4), "distortion": (0.0, 0.1), "scale": (1.0, 0.03)}
"""The mean and standard deviation of each, before any image is seen."""


def calibrate(rig: JointRig, runs: Sequence[tuple[Stream, Stream]]) -> Camera:
    """Each run has the joints' positions, and the eight coordinates of that marker's corners.

    It is a bundle adjustment, in which the arm's own kinematics take the place of a chequerboard.
    """
    count = sum(len(seen.times) for _, seen in runs)
    if count < _FEWEST:
        raise InputError(
            f"the camera saw the marker on the hand in {count} images, and needs {_FEWEST}. Turn that marker "
            "towards it, and record again"
        )
    every = 1 + count // _MOST
    found = np.vstack([seen.values[::every] for _, seen in runs]).reshape(-1, 4, 2)

    def motions(lag: float) -> np.ndarray:
        positions = np.vstack([joints.at(seen.times[::every] - lag) for joints, seen in runs])
        return rig.tree.motions(positions)[:, rig.tool.body]

    def camera_of(point: np.ndarray) -> Camera:
        lens = dict(zip((*_LENS, "lag"), point[12:].tolist(), strict=True))
        return Camera(pose=point[:6], marker=point[6:12], **lens)

    means, stds = np.transpose([*_LENS.values()])

    def residuals(point: np.ndarray) -> np.ndarray:
        camera = camera_of(point)
        misses = camera.project(camera.on_the_hand(motions(camera.lag))) - found
        return np.append(misses / _PIXEL, (point[12:-1] - means) / stds)

    pinhole = Camera(pose=np.zeros(6), marker=np.zeros(6), focal=_USUAL_FOCAL)
    in_view = np.array([(pinhole.places(each, markers.flat()) or [np.eye(4)])[0] for each in found])
    starts = [np.hstack([_rough_poses(rig, motions(lag), in_view), means, lag]) for lag in _LAGS]
    start = min(starts, key=lambda point: np.median(abs(residuals(point))))
    rough = least_squares(residuals, start, loss="soft_l1", f_scale=10, x_scale="jac", max_nfev=30)
    camera = camera_of(least_squares(residuals, rough.x, loss="soft_l1", x_scale="jac", max_nfev=30).x)
    error = float(np.median(camera.miss(motions(camera.lag), found)))
    return camera.model_copy(update={"lag": max(0.0, camera.lag), "error": error})


def _rough_poses(rig: JointRig, motions: np.ndarray, in_view: np.ndarray) -> np.ndarray:
    """Those of the camera and of the marker, as if that were at the tool's point.

    `in_view` are the marker's places in the camera's frame, which are too noisy to do more with.
    """
    tool = rig.tool.place[:, 3]
    points = (motions @ tool)[:, :3]
    seen = in_view[:, :3, 3]
    if np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[1] < _LEAST_SPREAD * len(points) ** 0.5:
        raise InputError("while the camera saw its marker, the hand moved too little. Record test signals")
    turn, _ = Rotation.align_vectors(points - points.mean(axis=0), seen - seen.mean(axis=0))
    position = points.mean(axis=0) - turn.apply(seen.mean(axis=0))
    marker = Rotation.from_matrix(
        motions[:, :3, :3].swapaxes(1, 2) @ turn.as_matrix() @ in_view[:, :3, :3]
    ).mean()
    return np.hstack([position, turn.as_rotvec(), tool[:3], marker.as_rotvec()])
