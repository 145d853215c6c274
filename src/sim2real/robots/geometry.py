"""Plane geometry over batches.

A pose is (x, y, yaw), a body velocity (forward, sideways, yaw rate), a circle (x, y, radius).
"""

import math

import numpy as np

from sim2real.core.arrays import Array, namespace


def wrap(angle: Array) -> Array:
    """The same angle in [-π, π)."""
    return (angle + math.pi) % (2 * math.pi) - math.pi


def rotate(x: Array, y: Array, angle: Array) -> tuple[Array, Array]:
    xp = namespace(angle)
    cos, sin = xp.cos(angle), xp.sin(angle)
    return cos * x - sin * y, sin * x + cos * y


def relative(pose: Array, origin: Array) -> Array:
    """`pose` as seen from `origin`."""
    change = pose - origin
    x, y = rotate(change[..., 0], change[..., 1], -origin[..., 2])
    return namespace(pose).stack([x, y, change[..., 2]], axis=-1)


def advance(pose: Array, velocity: Array, duration: float) -> Array:
    """The pose after `duration` seconds, moving along the heading of half-way."""
    change = velocity * duration
    x, y = rotate(change[..., 0], change[..., 1], pose[..., 2] + change[..., 2] / 2)
    return pose + namespace(pose).stack([x, y, change[..., 2]], axis=-1)


def velocity_between(before: Array, after: Array, duration: float) -> Array:
    """The body velocity with which `advance` leads from `before` to `after`."""
    change = after - before
    turn = wrap(change[..., 2])
    forward, sideways = rotate(change[..., 0], change[..., 1], -before[..., 2] - turn / 2)
    return namespace(before).stack([forward, sideways, turn], axis=-1) / duration


def clearance(points: Array, circles: Array) -> Array:
    """Distance from (batch, …, 2) points to the edge of each of (batch, k, 3) circles."""
    circles = circles.reshape(len(circles), *[1] * (points.ndim - 2), *circles.shape[1:])
    x, y = points[..., :1] - circles[..., 0], points[..., 1:2] - circles[..., 1]
    return namespace(points).sqrt(x * x + y * y) - circles[..., 2]


def fan(count: int, field_of_view: float = 2 * math.pi) -> np.ndarray:
    """The centres of `count` equal sectors, right to left, one of them straight ahead."""
    return (np.arange(count) - count // 2) * (field_of_view / count)


def cast(pose: Array, angles: Array, circles: Array, max_range: float) -> Array:
    """The (batch, rays) distance at which each ray enters a circle; negative from inside one."""
    xp = namespace(pose)
    if circles.shape[1] == 0:
        return xp.full((len(pose), len(angles)), max_range, dtype=pose.dtype, device=pose.device)
    # Laid out as (circle, ray, robot), so that every operation runs along the long axis.
    x, y = rotate(circles[..., 0].T - pose[:, 0], circles[..., 1].T - pose[:, 1], -pose[:, 2])
    along = x[:, None] * xp.cos(angles)[:, None] + y[:, None] * xp.sin(angles)[:, None]
    square = along * along - (x * x + y * y - circles[..., 2].T ** 2)[:, None]
    half_chord = xp.sqrt(abs(square))
    missed = (square < 0) | (along < -half_chord)
    entry = xp.where(missed, max_range, along - half_chord)
    return xp.amin(entry, axis=0).T.clip(max=max_range)


def yaw_of(x: Array, y: Array, z: Array, w: Array) -> Array:
    """The heading of a quaternion."""
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
