"""The batched simulator: thousands of bases with rate-limited motors, as arrays on any device."""

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.fusion import fused
from sim2real.core.robot import Simulator
from sim2real.core.state import Checkpoint
from sim2real.wheeled.drives.base import GRAVITY, HEADROOM
from sim2real.wheeled.rig import Placement, Rig, RobotState


class PlanarRobot(Simulator):
    saved = ("state", "motors", "obstacles", "walls")
    rig: Rig

    def __init__(self, rig: Rig, count: int, arrays: Arrays | None = None) -> None:
        super().__init__(rig, count, arrays)
        acceleration = min(rig.spec.max_acceleration, rig.spec.friction * GRAVITY)
        self._reach = self.arrays.asarray(rig.drive.motor_rates(acceleration)) * rig.period
        self._angles = self.arrays.asarray(rig.ray_angles)
        self._edge = self.arrays.asarray(rig.edge) if rig.navigates else None
        self.state = self.blank_state()
        self.motors = self.arrays.zeros(count, len(self._reach))
        _, _, self.obstacles, self.walls = Placement.at_origin(self)

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        drive = self.rig.drive
        self.motors = select(mask, drive.motor_targets(drive.command_for(placement.velocity)), self.motors)
        redraw = self.arrays.redraw  # a few rows of a large world are far quicker than all
        self.obstacles = redraw(mask, self.obstacles, lambda rows: placement.obstacles[rows])
        self.walls = self.arrays.overwrite(mask, self.walls, lambda rows: placement.walls[rows])
        pose = select(mask, placement.pose, self.state.pose)
        velocity = select(mask, placement.velocity, self.state.velocity)
        scan = redraw(mask, self.state.scan, lambda rows: self._scan(pose, rows))
        self.state = RobotState(pose, velocity, scan, self.state.contact & ~mask)
        return self.state

    def rearrange(self, obstacles: Array) -> None:
        self.obstacles = obstacles

    def step(self, command: Array, slip: Array | None = None) -> RobotState:
        """Advance by one period. `slip` is a (batch, 1) sideways speed that is added to the bodies (m/s)."""
        self.motors, velocity = self._driven(self.motors, command)
        if slip is not None:
            velocity[:, 1:2] += slip
        return self._move(velocity)

    def follow(self, command: Array, velocity: Array) -> RobotState:
        self.motors = self.rig.drive.motor_targets(command)
        return self._move(velocity)

    def checkpoint(self) -> Checkpoint:
        checkpoint = super().checkpoint()
        return checkpoint | _packed(checkpoint["walls"])

    def restore(self, checkpoint: Checkpoint) -> None:
        if "worlds" in checkpoint:
            walls = checkpoint["walls"][checkpoint["worlds"][checkpoint["world_of"]]]
            checkpoint = checkpoint | {"walls": walls}
        super().restore(checkpoint)

    @fused
    def _driven(self, motors: Array, command: Array) -> tuple[Array, Array]:
        """The motors one period on, and the body's mean velocity."""
        drive = self.rig.drive
        target = drive.motor_targets(drive.clamp(command, HEADROOM))
        change = (target - motors).clip(-self._reach, self._reach)
        mean = motors + change * (1 - abs(change) / (2 * self._reach))  # a ramp, then level
        return motors + change, drive.body_velocity(mean)

    def _move(self, velocity: Array) -> RobotState:
        pose = self._advanced(self.state.pose, velocity)
        if not self.rig.has_scenery:
            return self._sense(pose, velocity, self.state.contact)
        if self.rig.navigates:
            return self._unless_blocked(pose, velocity)
        push = geometry.push_out(pose, self.rig.spec.footprint_radius, self.obstacles, self.walls)
        return self._sense(*self._pushed(self.state.pose, pose, push))

    @fused
    def _advanced(self, pose: Array, velocity: Array) -> Array:
        return geometry.advance(pose, velocity, self.rig.period)

    @fused
    def _pushed(self, before: Array, after: Array, push: Array) -> tuple[Array, Array, Array]:
        """The pose, the velocity that led to it, and whether there was contact."""
        pose = after + push
        return pose, geometry.velocity_between(before, pose, self.rig.period), (abs(push) > 0).any(axis=1)

    def _unless_blocked(self, pose: Array, velocity: Array) -> RobotState:
        """Move to `pose`, unless a ray meets something within the body there, which is then a contact."""
        scan = self._scan(pose)
        was = self.state
        contact = (scan < self._edge).any(axis=1)
        scan = self.arrays.redraw(contact, scan, lambda rows: was.scan[rows])
        self.state = RobotState(select(contact, was.pose, pose), select(contact, 0, velocity), scan, contact)
        return self.state

    def _sense(self, pose: Array, velocity: Array, contact: Array) -> RobotState:
        self.state = RobotState(pose, velocity, self._scan(pose), contact)
        return self.state

    def _scan(self, pose: Array, rows: Array = slice(None)) -> Array:
        reach = self.rig.spec.lidar.max_range
        lidar = self.rig.ray_pose(pose[rows])
        scan = geometry.cast(lidar, self._angles, self.obstacles[rows], reach)
        if self.rig.walls:
            scan = scan.clip(max=geometry.cast_at_walls(lidar, self._angles, self.walls[rows], reach))
        return scan


def _packed(walls: np.ndarray) -> Checkpoint:
    """Keep each segment once, with the numbers of those in each world, and the world of each robot.

    Robots share worlds, and worlds that are cut from one map share segments.
    """
    import pandas as pd

    seen: dict[bytes, int] = {}
    twins = [seen.setdefault(each.tobytes(), row) for row, each in enumerate(walls)]
    rows, world_of = np.unique(twins, return_inverse=True)
    # A segment's 16 bytes are hashed as one number, which is far quicker than sorting rows.
    numbers, segments = pd.factorize(walls[rows].view(np.complex128).ravel())
    return {
        "walls": segments.view(np.float32).reshape(-1, 4),
        "worlds": numbers.astype(np.min_scalar_type(len(segments))).reshape(len(rows), walls.shape[1]),
        "world_of": world_of,
    }
