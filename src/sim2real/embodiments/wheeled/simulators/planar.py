"""The batched simulator: thousands of discs with rate-limited motors, as arrays on any device."""

from sim2real.core.arrays import Array, Arrays, namespace, select
from sim2real.embodiments.wheeled.drives.base import GRAVITY, HEADROOM
from sim2real.embodiments.wheeled.rig import Placement, Rig, RobotState
from sim2real.robots import geometry
from sim2real.robots.base import Simulator


class PlanarRobot(Simulator):
    saved = ("state", "motors", "obstacles", "walls")
    rig: Rig

    def __init__(self, rig: Rig, count: int, arrays: Arrays | None = None) -> None:
        super().__init__(rig, count, arrays)
        acceleration = min(rig.spec.max_acceleration, rig.spec.friction * GRAVITY)
        self._reach = self.arrays.asarray(rig.drive.motor_rates(acceleration)) * rig.period
        self._angles = self.arrays.asarray(rig.ray_angles)
        self.state = self.blank_state()
        self.motors = self.arrays.zeros(count, len(self._reach))
        _, _, self.obstacles, self.walls = Placement.at_origin(self)

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        drive = self.rig.drive
        self.motors = select(mask, drive.motor_targets(drive.command_for(placement.velocity)), self.motors)
        self.obstacles = select(mask, placement.obstacles, self.obstacles)
        self.walls = select(mask, placement.walls, self.walls)
        pose = select(mask, placement.pose, self.state.pose)
        velocity = select(mask, placement.velocity, self.state.velocity)
        return self._sense(pose, velocity, self.state.contact & ~mask)

    def step(self, command: Array, slip: Array | None = None) -> RobotState:
        """`slip` is (batch, 1), and sideways (m/s)."""
        drive = self.rig.drive
        target = drive.motor_targets(drive.clamp(command, HEADROOM))
        change = (target - self.motors).clip(-self._reach, self._reach)
        mean = self.motors + change * (1 - abs(change) / (2 * self._reach))  # a ramp, then level
        self.motors = self.motors + change

        velocity = drive.body_velocity(mean)
        if slip is not None:
            velocity[:, 1:2] += slip
        return self._move(velocity)

    def follow(self, command: Array, velocity: Array) -> RobotState:
        self.motors = self.rig.drive.motor_targets(command)
        return self._move(velocity)

    def _move(self, velocity: Array) -> RobotState:
        pose = geometry.advance(self.state.pose, velocity, self.rig.period)
        if not self.rig.has_scenery:
            return self._sense(pose, velocity, self.state.contact)
        pose, contact = self._push_out(pose)
        velocity = geometry.velocity_between(self.state.pose, pose, self.rig.period)
        return self._sense(pose, velocity, contact)

    def _push_out(self, pose: Array) -> tuple[Array, Array]:
        """The pose moved out of the scenery that it overlaps most, and whether there is any."""
        xp, posts = namespace(pose), self.obstacles
        wall_x, wall_y = geometry.from_walls(pose, self.walls)
        x = xp.concatenate([pose[:, :1] - posts[..., 0], wall_x], axis=1)
        y = xp.concatenate([pose[:, 1:2] - posts[..., 1], wall_y], axis=1)
        distance = xp.sqrt(x * x + y * y).clip(min=1e-6)
        radius = xp.concatenate([posts[..., 2], xp.zeros_like(wall_x)], axis=1)
        overlap = self.rig.spec.footprint_radius + radius - distance
        worst = self.arrays.arange(self.count), overlap.argmax(axis=1)
        share = overlap[worst].clip(min=0) / distance[worst]
        return pose + xp.stack([share * x[worst], share * y[worst], 0 * share], axis=1), share > 0

    def _sense(self, pose: Array, velocity: Array, contact: Array) -> RobotState:
        reach, lidar = self.rig.spec.lidar.max_range, self.rig.ray_pose(pose)
        scan = geometry.cast(lidar, self._angles, self.obstacles, reach)
        if self.rig.walls:
            scan = scan.clip(max=geometry.cast_at_walls(lidar, self._angles, self.walls, reach))
        self.state = RobotState(pose, velocity, scan, contact)
        return self.state
