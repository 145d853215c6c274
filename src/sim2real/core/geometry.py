"""Plane geometry over batches.

A pose is (x, y, yaw), a body velocity (forward, sideways, yaw rate), a circle (x, y, radius), and a
segment the x and y of its two ends.
"""

import math
from typing import Any

import numpy as np

from sim2real.core.arrays import Array, namespace
from sim2real.core.fusion import is_worth_compiling


def wrap(angle: Array) -> Array:
    """The same angle in [-π, π)."""
    return (angle + math.pi) % (2 * math.pi) - math.pi


def rotate(x: Array, y: Array, angle: Array) -> tuple[Array, Array]:
    xp = namespace(angle)
    cos = xp.cos(angle)
    sin = xp.sin(angle)
    return cos * x - sin * y, sin * x + cos * y


def relative(pose: Array, origin: Array) -> Array:
    """`pose` as seen from `origin`."""
    change = pose - origin
    x, y = rotate(change[..., 0], change[..., 1], -origin[..., 2])
    return namespace(pose).stack([x, y, change[..., 2]], axis=-1)


def compose(origin: Array, pose: Array) -> Array:
    """The pose that is seen from `origin` as `pose`."""
    x, y = rotate(pose[..., 0], pose[..., 1], origin[..., 2])
    return origin + namespace(pose).stack([x, y, pose[..., 2]], axis=-1)


def advance(pose: Array, velocity: Array, duration: float) -> Array:
    """The pose after `duration` seconds, moving along the heading of half-way."""
    change = velocity * duration
    x, y = rotate(change[..., 0], change[..., 1], pose[..., 2] + change[..., 2] / 2)
    return pose + namespace(pose).stack([x, y, change[..., 2]], axis=-1)


def velocity_between(before: Array, after: Array, duration: Array) -> Array:
    """The body velocity with which `advance` leads from `before` to `after`."""
    change = after - before
    turn = wrap(change[..., 2])
    forward, sideways = rotate(change[..., 0], change[..., 1], -before[..., 2] - turn / 2)
    return namespace(before).stack([forward, sideways, turn], axis=-1) / duration


def distance(point: Array, pose: Array) -> Array:
    """From each of (batch, 2) points to the position of the pose in its row."""
    east, north = (point - pose[:, :2]).T
    return namespace(pose).sqrt(east * east + north * north)


def clearance(points: Array, circles: Array) -> Array:
    """Distance from (batch, …, 2) points to the edge of each of (batch, k, 3) circles."""
    circles = circles.reshape(len(circles), *[1] * (points.ndim - 2), *circles.shape[1:])
    x = points[..., :1] - circles[..., 0]
    y = points[..., 1:2] - circles[..., 1]
    return namespace(points).sqrt(x * x + y * y) - circles[..., 2]


def fan(count: int, field_of_view: float = 2 * math.pi) -> np.ndarray:
    """The centres of `count` equal sectors, right to left, one of them straight ahead."""
    return (np.arange(count) - count // 2) * (field_of_view / count)


def cast(pose: Array, angles: Array, circles: Array, max_range: float) -> Array:
    """The (batch, rays) distance at which each ray enters a circle; negative from inside one."""
    xp = namespace(pose)
    if circles.shape[1] == 0:
        return xp.full((len(pose), len(angles)), max_range, dtype=pose.dtype, device=pose.device)
    if is_worth_compiling(pose, angles, circles, work=_meetings(pose, angles, circles)):
        return _compiled("cast", pose, angles, circles, max_range)
    # Laid out as (circle, ray, robot), so that every operation runs along the long axis.
    x, y = rotate(circles[..., 0].T - pose[:, 0], circles[..., 1].T - pose[:, 1], -pose[:, 2])
    along = x[:, None] * xp.cos(angles)[:, None] + y[:, None] * xp.sin(angles)[:, None]
    square = along * along - (x * x + y * y - circles[..., 2].T ** 2)[:, None]
    half_chord = xp.sqrt(abs(square))
    missed = (square < 0) | (along < -half_chord)
    entry = xp.where(missed, max_range, along - half_chord)
    return xp.amin(entry, axis=0).T.clip(max=max_range)


def cast_at_walls(pose: Array, angles: Array, segments: Array, max_range: float) -> Array:
    """The (batch, rays) distance at which each ray meets one of (batch, k, 4) segments."""
    if segments.shape[1] == 0:
        return namespace(pose).full((len(pose), len(angles)), max_range, dtype=pose.dtype, device=pose.device)
    if is_worth_compiling(pose, angles, segments, work=_meetings(pose, angles, segments)):
        return _compiled("cast_at_walls", pose, angles, segments, max_range)
    xp = namespace(pose)
    ax, ay = rotate(segments[..., 0].T - pose[:, 0], segments[..., 1].T - pose[:, 1], -pose[:, 2])
    bx, by = rotate(segments[..., 2].T - pose[:, 0], segments[..., 3].T - pose[:, 1], -pose[:, 2])
    # Write a ray's direction as p·a + q·b. It meets the segment from a to b where neither p nor q
    # is negative, at a distance of 1 / (p + q).
    directions = xp.stack([xp.cos(angles), xp.sin(angles)], axis=1)
    area = (ax * by - ay * bx)[:, None]
    area = xp.where(area == 0, 1e-12, area)
    p = directions @ (xp.stack([by, -bx], axis=1) / area)
    q = directions @ (xp.stack([-ay, ax], axis=1) / area)
    nearness = (p + q) * (xp.minimum(p, q) > -1e-6)
    return 1 / xp.amax(nearness, axis=0).T.clip(min=1 / max_range)


def from_walls(pose: Array, segments: Array) -> tuple[Array, Array]:
    """The (batch, k) x and y of the way to each pose from the nearest point of each segment."""
    x = pose[:, :1] - segments[..., 0]
    y = pose[:, 1:2] - segments[..., 1]
    run = segments[..., 2] - segments[..., 0]
    rise = segments[..., 3] - segments[..., 1]
    share = ((x * run + y * rise) / (run * run + rise * rise)).clip(0, 1)
    return x - share * run, y - share * rise


def push_out(pose: Array, radius: float, circles: Array, segments: Array) -> Array:
    """The change of pose that takes a disc out of whichever circle or segment it overlaps most."""
    if is_worth_compiling(pose, circles, segments):
        return _compiled("push_out", pose, radius, circles, segments)
    xp = namespace(pose)
    wall_x, wall_y = from_walls(pose, segments)
    x = xp.concatenate([pose[:, :1] - circles[..., 0], wall_x], axis=1)
    y = xp.concatenate([pose[:, 1:2] - circles[..., 1], wall_y], axis=1)
    distance = xp.sqrt(x * x + y * y).clip(min=1e-6)
    overlap = radius + xp.concatenate([circles[..., 2], xp.zeros_like(wall_x)], axis=1) - distance
    worst = xp.arange(len(pose), device=pose.device), overlap.argmax(axis=1)
    share = overlap[worst].clip(min=0) / distance[worst]
    return xp.stack([share * x[worst], share * y[worst], 0 * share], axis=1)


def _meetings(pose: Array, angles: Array, shapes: Array) -> int:
    return len(pose) * len(angles) * shapes.shape[1]


def _compiled(name: str, *arguments: Any) -> np.ndarray:
    """The kernel of that name. It is compiled anew for each type and layout, so all are given one."""
    from sim2real.core import kernels

    alike = (np.ascontiguousarray(each) if np.ndim(each) else np.float32(each) for each in arguments)
    return getattr(kernels, name)(*alike)


def yaw_of(x: Array, y: Array, z: Array, w: Array) -> Array:
    """The heading of a quaternion."""
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
