"""The config sections of the simulators, the stand-in, the topics and the logs."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sim2real.core.errors import InputError
from sim2real.core.robot import Channel
from sim2real.core.section import Section


class Solver(Section):
    """PyBullet's solver. Its stock settings are 240 Hz and 50 iterations."""

    rate: PositiveFloat = 60.0
    """Physics steps a second, rounded up to a whole number in each control period (Hz)."""
    iterations: PositiveInt = 10
    """Constraint solver iterations in each physics step."""


class SimSettings(Section):
    """The simulator."""

    backend: Literal["pybullet", "planar", "ros"] = "pybullet"
    """PyBullet; the batched planar model alone; or the PyBullet node of `sim.launch`."""
    workers: NonNegativeInt = 2
    """Processes or Ray actors that share the PyBullet robots, a world each. 0 keeps them in process."""
    solver: Solver = Solver()


class StandinSettings(Section):
    """How the MuJoCo stand-in differs from an ideal robot. No model or learner sees these."""

    delay: NonNegativeFloat = 0.0
    """Time that a command takes to arrive (s)."""
    delay_jitter: NonNegativeFloat = 0.0
    """The delay varies evenly by up to this, either way (s)."""
    lag: NonNegativeFloat = 0.0
    """Time constant of the wheel motors (s)."""
    dead_band: NonNegativeFloat = 0.0
    """A wheel that is asked for less than this stays still (m/s)."""
    gain_left: PositiveFloat = 1.0
    """Left wheel speed over that asked for."""
    gain_right: PositiveFloat = 1.0
    """Right wheel speed over that asked for."""
    backlash: NonNegativeFloat = 0.0
    """Free play between each motor and its wheel (rad)."""
    payload: NonNegativeFloat = 0.0
    """Extra mass, carried half-way to the front left wheel (kg)."""
    battery_sag: float = Field(default=0.0, ge=0, lt=1)
    """The share of their speed that the motors lose over five minutes; then the battery is changed."""
    friction: PositiveFloat = 0.9
    """The coefficient of friction between a tyre and the floor."""
    steering_gain: PositiveFloat = 1.0
    """Steering angle over that asked for."""
    steering_bias: float = 0.0
    """Added to the steering angle (rad)."""
    steering_lag: NonNegativeFloat = 0.0
    """Time constant of the steering servo (s)."""
    sideways_slip: float = Field(default=0.0, ge=0, lt=1)
    """The share of its sideways speed that a holonomic base loses."""
    start: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where its node puts it in the room: x, y (m) and yaw (rad)."""
    position_noise: NonNegativeFloat = 0.002
    """Standard deviation of each reported coordinate (m)."""
    yaw_noise: NonNegativeFloat = 0.003
    """Standard deviation of the reported heading (rad)."""
    scan_rate: PositiveFloat | None = None
    """Scans a second (Hz). Unset, one for each command, or from its node 10."""
    scan_age: NonNegativeFloat = 0.0
    """Time that a scan takes to arrive (s)."""
    scan_noise: NonNegativeFloat = 0.0
    """Standard deviation of each range (m)."""
    scan_dropout: float = Field(default=0.0, ge=0, lt=1)
    """Share of returns that a scan misses."""
    scan_gap: NonNegativeFloat = 0.0
    """They are missed together over this angle (rad), or else beam by beam."""
    message_loss: float = Field(default=0.02, ge=0, lt=1)
    """Share of commands and of poses that never arrive."""


class Topics(Section):
    """Where a ROS robot listens and reports. A relative name is resolved in the node's namespace."""

    command: str = "cmd_vel"
    """Takes the commands."""
    command_type: Literal["Twist", "TwistStamped", "AckermannDrive", "AckermannDriveStamped"] = "Twist"
    """Their message type. On ROS 2, that which the robot subscribes to comes first."""
    pose: str = "odom"
    """Gives Odometry, PoseStamped, PoseWithCovarianceStamped or TransformStamped."""
    pose_frames: tuple[str, str] | None = None
    """Takes the pose from tf in place of that topic: the fixed frame and the robot's, as [map, base_link]."""
    scan: str | None = "scan"
    """Gives `sensor_msgs/LaserScan`; null for a robot with no lidar, on ROS or behind a driver."""
    joy: str = "joy"
    """Gives `sensor_msgs/Joy`, for `real.guard.dead_man_button`."""
    e_stop: str = "e_stop"
    """Gives `std_msgs/Bool`. While that is true, the guard stops the robot."""
    route: str = "plan"
    """Gives `nav_msgs/Path`, for `task.route: topic`."""
    route_actions: tuple[str, ...] | None = None
    """The actions whose goals that route is for. Cancelling one stops the robot. Unset, `move_base` on ROS 1,
    and Nav2's `navigate_to_pose` and `navigate_through_poses` on ROS 2."""
    angular_z: Literal["yaw_rate", "steering_angle"] = "yaw_rate"
    """What an Ackermann robot takes the Twist's `angular.z` to be."""

    def holds_yaw_rate(self, message_type: str) -> bool:
        """Whether a command of this type says its turn as a yaw rate, whatever the drive."""
        return "Twist" in message_type and self.angular_z == "yaw_rate"


class LogSettings(Section):
    """Where a CSV log keeps its data, and what mends a log's commands. A bag's topics are those of
    `real.topics`. None of this applies to a log that `record` wrote."""

    commands_file: str = "commands.csv"
    """The file of commands, in the log's folder."""
    poses_file: str = "poses.csv"
    """The file of poses."""
    time: tuple[str, ...] = Field(default=("t",), min_length=1, max_length=2)
    """The column of time, or those of seconds and of nanoseconds."""
    time_unit: Literal["auto", "s", "ms", "us", "ns"] = "auto"
    """Of a single column of time, unless it holds ISO dates or its heading names a unit. `auto` goes by
    the stamps' size and spacing."""
    speed: str = "v"
    """The column of commanded speed (m/s)."""
    sideways: str = "vy"
    """For a holonomic base, the column of commanded sideways speed (m/s)."""
    turn: str | None = None
    """The column of commanded yaw rate or steering angle. Unset, it is `w` or `steer`, by drive."""
    position: tuple[str, str] | tuple[str, str, str] = ("x", "y")
    """The columns of x and y. Where `real.pose.axes` needs z too, its column is a third, or else `z`."""
    heading: tuple[str] | tuple[str, str, str, str] = ("yaw",)
    """The column of yaw, or those of a quaternion's x, y, z and w."""
    command_offset: float = 0.0
    """Added to the commands' stamps, in a CSV log or a bag, to put them on the poses' clock (s)."""
    command_scale: tuple[float, ...] = ()
    """A factor for each channel of the logged commands, to mend a unit or a sign: `[0.001, -1]` is for mm/s
    and a turn that is positive to the right. Commands to a live robot are never scaled."""

    def command_columns(self, channels: tuple[Channel, ...]) -> list[str]:
        *speeds, turn = channels
        renamed = {"speed": self.speed, "sideways_speed": self.sideways}
        return [*(renamed[channel.name] for channel in speeds), self.turn or turn.column]

    def command_factors(self, channels: tuple[Channel, ...]) -> tuple[float, ...]:
        if len(self.command_scale) not in (0, len(channels)):
            names = ", ".join(channel.name for channel in channels)
            raise InputError(f"log.command_scale needs a factor for each of {names}")
        return self.command_scale or (1.0,) * len(channels)
