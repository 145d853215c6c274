"""The sensor model: what a simulated base's policy would see with the robot's own lidar and pose."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, push, select
from sim2real.core.fusion import fused
from sim2real.core.robot import Robot, RobotWrapper
from sim2real.core.stored import Stored
from sim2real.wheeled.rig import Placement, Rig, RobotState

RAYS_A_SECTOR = 3
"""A real policy sees the nearest return in each sector, which the sector's middle ray alone may miss."""

DESCRIBED = {
    "pose_rate": ("Hz", "Poses a second."),
    "pose_noise": ("m", "The scatter of each coordinate."),
    "yaw_noise": ("rad", "The scatter of the heading."),
    "pose_age": ("s", "From a pose's stamp to its arrival. The delay takes this in."),
    "scan_rate": ("Hz", "Scans a second."),
    "scan_lag": ("s", "How much older a scan is than the pose that arrives with it."),
    "scan_noise": ("m", "The scatter of each range."),
    "scan_dropout": ("", "The share of returns that a scan misses, of those that the scans around it have."),
    "scan_gap": ("rad", "The angle over which it misses them together."),
}
"""The unit and the meaning of each field of a `SensorFit`."""


class SensorFit(Stored):
    """What a log showed of the sensors. The defaults are faultless ones."""

    pose_rate: float = math.inf
    pose_noise: float = 0.0
    yaw_noise: float = 0.0
    pose_age: float = 0.0
    """It is not applied again: the forward model is fitted to poses as they arrived."""
    scan_rate: float = math.inf
    scan_lag: float = 0.0
    scan_noise: float = 0.0
    scan_dropout: float = 0.0
    scan_gap: float = 0.0


def with_finer_rays(rig: Rig) -> Rig:
    """Give the rig of the robot that `SensedRobot` wraps, which has several rays in each sector."""
    if not (rig.has_scenery and rig.ray_angles):
        return rig
    offsets = geometry.fan(RAYS_A_SECTOR, _sector_width(rig))
    if rig.races:  # a wall that is seen at a glancing angle is far nearer at a sector's very edge
        offsets = np.linspace(-0.5, 0.5, RAYS_A_SECTOR) * _sector_width(rig)
    return replace(rig, ray_angles=tuple(np.add.outer(rig.ray_angles, offsets).ravel().tolist()))


def _sector_width(rig: Rig) -> float:
    return rig.ray_angles[1] - rig.ray_angles[0] if len(rig.ray_angles) > 1 else 2 * math.pi


class SensedRobot(RobotWrapper):
    """Adds the sensors' noise, rates, lag and dropouts to a simulated robot.

    Its states are the truth, which episodes are scored on. `sensed` gives what the policy observes.
    """

    saved: ClassVar[tuple[str, ...]] = ("robot", "arrays", "shown", "poses", "scans", "clock")
    rig: Rig

    def __init__(self, robot: Robot, rig: Rig, fit: SensorFit) -> None:
        """`robot` has `with_finer_rays(rig)`."""
        super().__init__(robot)
        self.rig = rig
        self._fit = fit
        arrays = robot.arrays
        self._has_lidar = rig.has_scenery and bool(rig.ray_angles)
        self._pose_interval = self._if_slow(fit.pose_rate)
        self._scan_interval = self._if_slow(fit.scan_rate)
        self._scan_lag = fit.scan_lag
        # An old scan is moved to the present pose, and then shows much what a new one would.
        if rig.navigates:
            self._scan_interval = 0.0
            self._scan_lag = 0.0
        self._pose_noise = arrays.asarray([fit.pose_noise, fit.pose_noise, fit.yaw_noise])
        angles = np.array(with_finer_rays(rig).ray_angles)
        self._directions = arrays.asarray(np.cos(angles)), arrays.asarray(np.sin(angles))
        self._rows = arrays.arange(self.count)

        self.shown = self.blank_state()
        self.clock = arrays.zeros(self.count)  # seconds, from a random moment
        # Newest first.
        self.poses = arrays.zeros(self.count, 2 + math.ceil(2 * self._pose_interval / rig.period), 3)
        oldest_scan = math.ceil((self._scan_lag + self._scan_interval) / rig.period)
        self.scans = arrays.zeros(self.count, 1 + oldest_scan, len(rig.ray_angles))

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        state = self.robot.reset(mask, placement)
        self.clock = select(mask, 10 + self.arrays.uniform(self.count), self.clock)
        self.poses = select(mask, self._noisy(state.pose)[:, None], self.poses)
        if self._has_lidar:
            self.scans = self.arrays.redraw(
                mask, self.scans, lambda rows: self._scan(state.scan[rows])[:, None]
            )
        return self._show(state)

    def step(self, command: Array) -> RobotState:
        state = self.robot.step(command)
        self.clock = self.clock + self.rig.period
        self.poses = push(self.poses, self._noisy(state.pose))
        if self._has_lidar:
            self.scans = push(self.scans, self._scan(state.scan))
        return self._show(state)

    def sensed(self, state: RobotState) -> RobotState:
        return self.shown

    def _if_slow(self, rate: float) -> float:
        """Give the time between a sensor's samples (s); or 0, where each step has a new one."""
        return 1 / rate if rate * self.rig.period < 0.9 else 0.0

    def _show(self, state: RobotState) -> RobotState:
        """Update `shown`, and give the true state with only each sector's middle ray."""
        pose, velocity = self._tracked()
        if not self._has_lidar:
            self.shown = state._replace(pose=pose, velocity=velocity)
            return state
        age = self._scan_lag + self._since_last(self._scan_interval, self.clock - self._scan_lag)
        self.shown = RobotState(
            pose, velocity, self.scans[self._rows, self._steps(age + 0.499 * self.rig.period)], state.contact
        )
        return state._replace(scan=state.scan[:, RAYS_A_SECTOR // 2 :: RAYS_A_SECTOR])

    def _tracked(self) -> tuple[Array, Array]:
        """Give the pose and the velocity as `PoseTrack` would: the last two poses are extrapolated."""
        if not self._pose_interval:
            return self.poses[:, 0], self._velocity(self.poses[:, :2])
        age = self._since_last(self._pose_interval, self.clock)
        newest = self._pose_at(age)
        earlier = self._pose_at(age + self._pose_interval)
        velocity = geometry.velocity_between(earlier, newest, self._pose_interval)
        return geometry.advance(newest, velocity, age[:, None]), velocity

    @fused
    def _velocity(self, poses: Array) -> Array:
        return geometry.velocity_between(poses[:, 1], poses[:, 0], self.rig.period)

    def _pose_at(self, age: Array) -> Array:
        """Interpolate each robot's noisy pose of `age` seconds ago."""
        steps = self._steps(age)
        later = self.poses[self._rows, steps]
        earlier = self.poses[self._rows, steps + 1]
        change = earlier - later
        change[:, 2] = geometry.wrap(change[:, 2])
        return later + change * (age / self.rig.period - self.arrays.asarray(steps))[:, None]

    def _since_last(self, interval: float, clock: Array) -> Array:
        return clock % interval if interval else 0 * clock

    def _steps(self, seconds: Array) -> Array:
        return self.arrays.xp.asarray(seconds / self.rig.period, dtype=self._rows.dtype)

    def _noisy(self, pose: Array) -> Array:
        if not (self._fit.pose_noise or self._fit.yaw_noise):
            return pose
        return pose + self._pose_noise * self.arrays.normal(self.count, 3)

    def _scan(self, ranges: Array) -> Array:
        """Each sector's nearest point among those that the lidar would return."""
        fit = self._fit
        measured = ranges
        if fit.scan_dropout:
            # A ray stands for many beams, and is lost only where a gap covers them all.
            gaps = max(1.0, _sector_width(self.rig) / RAYS_A_SECTOR / fit.scan_gap)
            is_lost = self.arrays.uniform(*ranges.shape) < 2 * fit.scan_dropout**gaps - 1
            ranges = self.arrays.xp.where(is_lost, self.rig.spec.lidar.max_range, ranges)
        if fit.scan_noise:
            measured = ranges + fit.scan_noise * self.arrays.normal(*ranges.shape)
        return self._nearest(ranges, measured)

    @fused
    def _nearest(self, ranges: Array, measured: Array) -> Array:
        """Pool the `measured` ranges by sector, leaving out the rays that the lidar could not return."""
        xp = self.arrays.xp
        lidar = self.rig.spec.lidar
        mount_x, mount_y, mount_yaw = lidar.mount
        cos, sin = self._directions
        x = ranges * cos - mount_x
        y = ranges * sin - mount_y
        distance = xp.sqrt(x * x + y * y)
        returned = (distance >= lidar.min_range) & (ranges < lidar.max_range)
        if not lidar.is_all_round:
            forwards = x * math.cos(mount_yaw) + y * math.sin(mount_yaw)
            returned = returned & (forwards >= distance * math.cos(lidar.field_of_view / 2))
        seen = xp.where(returned, measured, lidar.max_range)
        return xp.amin(seen.reshape(len(seen), -1, RAYS_A_SECTOR), axis=2)
