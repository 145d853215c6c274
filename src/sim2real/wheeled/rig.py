"""What a wheeled robot takes and gives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, namespace
from sim2real.core.robot import BaseRig, Channel, Robot
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.footprint import convex_hull
from sim2real.wheeled.spec import RobotSpec


class RobotState(NamedTuple):
    """A wheeled robot's state, with a row for each robot."""

    pose: Array
    """(batch, 3): x, y (m) and yaw (rad), which need not be wrapped."""
    velocity: Array
    """(batch, 3): forward, sideways (m/s) and yaw (rad/s), as means over the last period."""
    scan: Array
    """(batch, rays): ranges from the robot's centre (m)."""
    contact: Array
    """(batch,): whether the body touches an obstacle."""


class Placement(NamedTuple):
    """How a simulator begins an episode. What is left out is at rest, and clear."""

    pose: Array
    velocity: Array = None
    obstacles: Array = None
    """(batch, obstacles, 3) circles."""
    walls: Array = None
    """(batch, walls, 4) segments."""

    @classmethod
    def at_origin(cls, robot: Robot) -> "Placement":
        return robot.rig.home(robot.count, robot.arrays)

    @classmethod
    def clear(cls, rig: "Rig", count: int, arrays: Arrays) -> "Placement":
        """At rest at the origin, with any scenery out of the way."""
        obstacles = arrays.zeros(count, rig.obstacles, 3) + arrays.asarray([100, 0, 0.1])
        walls = arrays.zeros(count, rig.walls, 4) + arrays.asarray([100, 0, 100, 1])
        return cls(arrays.zeros(count, 3), arrays.zeros(count, 3), obstacles, walls)


@dataclass(frozen=True)
class Rig(BaseRig):
    """A wheeled robot, set up for a task."""

    spec: RobotSpec
    period: float
    """Seconds from one command to the next."""
    ray_angles: tuple[float, ...] = ()
    """Evenly spaced directions in which the task wants ranges (rad)."""
    obstacles: int = 0
    """Solid posts around each robot."""
    walls: int = 0
    """Straight pieces of wall around each robot."""
    ray_origin: tuple[float, float] = (0.0, 0.0)
    """Where the rays start: ahead and left of the centre (m)."""
    navigates: bool = False
    """Whether the body is solid as `robot.footprint`, where that is given, and any touch within a period
    counts; and whether each scan is moved to the pose that it is shown with, as a map needs."""
    races: bool = False
    """Whether it is a car that has the guard for speed."""

    @cached_property
    def drive(self) -> Drive:
        return self.spec.kinematics

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self.drive.channels

    @property
    def has_scenery(self) -> bool:
        return bool(self.obstacles or self.walls)

    @property
    def outline(self) -> np.ndarray | None:
        """The (k, 2) corners of the solid body, unless that is a disc."""
        return convex_hull(self.spec) if self.navigates and self.spec.footprint else None

    @cached_property
    def edge(self) -> np.ndarray:
        """How far the body reaches along each ray, for a rig that navigates (m)."""
        return edge_ranges(self.spec, np.array(self.ray_angles))

    def with_whole_lidar(self) -> "Rig":
        """With a ray for each of its lidar's beams, in their order, from where that is mounted."""
        lidar = self.spec.lidar
        x, y, yaw = self.spec.lidar.mount
        angles = yaw + (-1 if lidar.upside_down else 1) * geometry.fan(lidar.beams, lidar.field_of_view)
        return replace(self, ray_angles=tuple(angles.tolist()), ray_origin=(x, y))

    def ray_pose(self, pose: Array) -> Array:
        """`pose`, moved to where the rays start."""
        if not any(self.ray_origin):
            return pose
        x, y = geometry.rotate(*self.ray_origin, pose[..., 2])
        return pose + namespace(pose).stack([x, y, 0 * x], axis=-1)

    def clamp(self, command: Array) -> Array:
        return self.drive.clamp(command)

    def safe_command(self, state: RobotState) -> Array:
        return namespace(state.velocity).zeros_like(state.velocity[:, self.drive.axes])

    def blank_state(self, count: int, arrays: Arrays) -> RobotState:
        scan = arrays.zeros(count, len(self.ray_angles))
        return RobotState(arrays.zeros(count, 3), arrays.zeros(count, 3), scan, arrays.flags(count, False))

    def state_near(self, start: Placement, arrays: Arrays) -> RobotState:
        count = len(start.pose)
        velocity = arrays.uniform(count, 3) * arrays.asarray(
            self.drive.on_axes(self.drive.motion_scale[self.drive.axes])
        )
        scan = self.spec.footprint_radius + 3 * abs(arrays.uniform(count, len(self.ray_angles)))
        pose = start.pose + abs(arrays.uniform(count, 1)) * arrays.uniform(count, 3)
        return RobotState(pose, velocity, scan, arrays.flags(count, False))

    def home(self, count: int, arrays: Arrays) -> Placement:
        return Placement.clear(self, count, arrays)


def edge_ranges(spec: RobotSpec, angles: np.ndarray) -> np.ndarray:
    """From the centre to the edge of the footprint's convex hull, in each direction (m)."""
    if not spec.footprint:
        return np.full(len(angles), spec.footprint_radius)
    corners = convex_hull(spec)
    sides = np.hstack([corners, np.roll(corners, 1, axis=0)])
    return geometry.cast_at_walls(np.zeros((1, 3)), angles, sides[None], np.hypot(*corners.T).max())[0]
