"""The batched simulator: thousands of discs with rate-limited motors, as arrays on any device."""

from sim2real.core.arrays import Array, Arrays, namespace, select
from sim2real.robots import geometry
from sim2real.robots.base import Placement, Rig, Robot, RobotState
from sim2real.robots.spec import GRAVITY, HEADROOM


class PlanarRobot(Robot):
    saved = ("state", "motors", "obstacles", "walls")

    def __init__(self, rig: Rig, count: int, arrays: Arrays | None = None) -> None:
        super().__init__(rig, count, arrays)
        spec = rig.spec
        acceleration = min(spec.max_acceleration, spec.friction * GRAVITY)
        rates = [acceleration, spec.max_steering_rate if spec.steered else acceleration]
        self._reach = self.arrays.asarray(rates) * rig.period
        self._angles = self.arrays.asarray(rig.ray_angles)
        self.state = self.blank_state()
        self.motors = self.arrays.zeros(count, 2)  # each side's speed, or speed and steering angle
        _, _, self.obstacles, self.walls = Placement.at_origin(self)

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        holding = self._motor_targets(self.rig.spec.command_for(placement.velocity))
        self.motors = select(mask, holding, self.motors)
        self.obstacles = select(mask, placement.obstacles, self.obstacles)
        self.walls = select(mask, placement.walls, self.walls)
        pose = select(mask, placement.pose, self.state.pose)
        velocity = select(mask, placement.velocity, self.state.velocity)
        return self._sense(pose, velocity, self.state.contact & ~mask)

    def step(self, command: Array) -> RobotState:
        target = self._motor_targets(self.rig.spec.clamp(command, HEADROOM))
        change = (target - self.motors).clip(-self._reach, self._reach)
        mean = self.motors + change * (1 - abs(change) / (2 * self._reach))  # a ramp, then level
        self.motors = self.motors + change

        velocity = self._body_velocity(mean)
        if command.shape[1] > 2:
            velocity[:, 1] += command[:, 2]
        pose = geometry.advance(self.state.pose, velocity, self.rig.period)
        if not self.rig.has_scenery:
            return self._sense(pose, velocity, self.state.contact)
        pose, contact = self._push_out(pose)
        velocity = geometry.velocity_between(self.state.pose, pose, self.rig.period)
        return self._sense(pose, velocity, contact)

    def _motor_targets(self, command: Array) -> Array:
        return command if self.rig.spec.steered else self.rig.spec.side_speeds(command)

    def _body_velocity(self, motors: Array) -> Array:
        spec, xp = self.rig.spec, namespace(motors)
        if spec.steered:
            speed, steering = motors.T
            grip = spec.friction * GRAVITY / abs(speed).clip(min=0.1)
            yaw_rate = (speed * xp.tan(steering) / spec.wheelbase).clip(-grip, grip)
            # The rear axle rolls straight, and the pose is half a wheelbase ahead of it.
            return xp.stack([speed, yaw_rate * spec.wheelbase / 2, yaw_rate], axis=1)
        left, right = motors.T
        yaw_rate = (right - left) / (2 * spec.skid_half_track)
        return xp.stack([(left + right) / 2, xp.zeros_like(left), yaw_rate], axis=1)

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
        reach = self.rig.spec.lidar.max_range
        scan = geometry.cast(pose, self._angles, self.obstacles, reach)
        if self.rig.walls:
            scan = scan.clip(max=geometry.cast_at_walls(pose, self._angles, self.walls, reach))
        self.state = RobotState(pose, velocity, scan, contact)
        return self.state
