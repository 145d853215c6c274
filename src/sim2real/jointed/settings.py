"""The config's other sections, for joints."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sim2real.core.section import FilePath, Section
from sim2real.jointed.spec import Amounts, Name, Point
from sim2real.safety.settings import BaseGuardSettings


class SimSettings(Section):
    """The simulator."""

    backend: Literal["mujoco", "warp", "pybullet"] = "mujoco"
    """The engine that trains. `warp` is MuJoCo Warp, on a GPU if it finds one. The stand-in runs on
    PyBullet; or on MuJoCo, if PyBullet trains or cannot simulate the model."""
    rate: PositiveFloat | None = None
    """Physics steps a second, rounded up to a whole number in each control period (Hz). Unset, 200, or 400
    under torque control, or an MJCF's own if that is more. An MJCF with springs, tendons, linkages or passive
    joints never gets fewer than its own. If it is unset, an arm with no objects may train at a rate as low as
    100, where that replays its log about as well. Its forecast keeps the usual rate."""
    workers: NonNegativeInt | None = None
    """MuJoCo's threads, which change no result. Unset, one for each core."""
    floors: float = Field(default=1.6, ge=1)
    """*Legs.* An episode's floor has up to this many times more or less friction than the recorded one."""
    push: NonNegativeFloat | None = None
    """*Legs.* In training, the most speed that a push adds, about every five seconds (m/s). Unset, by the
    robot's size: 0.5 for an A1. A quadruped is judged under such pushes, and practises under harder ones."""
    bumps: NonNegativeFloat | None = None
    """*Legs.* In training on MuJoCo, each foothold lies up to this much higher than the floor (m). Unset, 5%
    of the robot's height, or 2% of a biped's."""


class StandinSettings(Section):
    """How the stand-in differs from its model. No model or learner sees these."""

    delay: NonNegativeFloat = 0.0
    """Time that a command takes to arrive (s)."""
    delay_jitter: NonNegativeFloat = 0.0
    """The delay varies evenly by up to this, either way (s)."""
    gain: PositiveFloat = 1.0
    """The motors' torque, over that asked for."""
    stiffness: Amounts | None = None
    """*Each.* Its servos' gain on position. Unset, the simulator's."""
    damping: Amounts | None = None
    """*Each.* Their gain on speed."""
    max_effort: Amounts | None = None
    """*Each.* The motors' stall torque."""
    no_load_speed: Amounts | None = None
    """*Each.* The speed at which a motor has no torque left (rad/s)."""
    armature: Amounts | None = None
    """*Each.* The rotors' inertia, at the joint (kg·m²)."""
    viscous: Amounts | None = None
    """*Each.* Torque that is lost for each rad/s."""
    friction: Amounts | None = None
    """*Each.* Dry friction (N·m)."""
    load_friction: NonNegativeFloat = 0.0
    """More friction, as a share of the motor's torque."""
    stiction: NonNegativeFloat = 0.0
    """The share by which friction is greater at rest."""
    sag: NonNegativeFloat = 0.0
    """The share of its voltage that the supply loses for each N·m of all the motors together."""
    dead_band: NonNegativeFloat = 0.0
    """A smaller error than this gives no torque."""
    backlash: NonNegativeFloat = 0.0
    """Free play between each motor and its joint."""
    mass: Amounts = 1.0
    """*Each.* A link's mass, over the model's."""
    inertia: Amounts = 1.0
    """*Each.* A link's inertia for its mass, over the model's."""
    payload: NonNegativeFloat = 0.0
    """Extra mass at the end of each limb (kg)."""
    signs: dict[Name, Literal[-1, 1]] = {}  # noqa: RUF012
    """As `robot.signs`, but unknown to the config."""
    zeros: dict[Name, float] = {}  # noqa: RUF012
    """As `robot.zeros`, but unknown to the config."""
    resolution: NonNegativeFloat = 0.0
    """The least change that an encoder shows (rad)."""
    position_noise: NonNegativeFloat = 0.0
    """Standard deviation of each reported position."""
    object_friction: PositiveFloat = 1.0
    """The objects' friction, over that which the task gives them."""
    object_mass: PositiveFloat = 1.0
    """The same, of their mass."""
    object_lag: NonNegativeFloat = 0.0
    """How old an object's pose is when it arrives (s)."""
    object_noise: NonNegativeFloat = 0.0
    """Standard deviation of its position (m)."""
    object_turn_noise: NonNegativeFloat = 0.0
    """The same, of its orientation (rad)."""
    object_dropouts: float = Field(default=0.0, ge=0, lt=1)
    """The share of the time for which it is out of sight."""
    object_gap: PositiveFloat = 0.2
    """How long that lasts, on average (s)."""
    hung: bool = False
    """*Legs.* Whether the stand-in's node hangs in the air, as it must for test signals."""
    trunk_payload: NonNegativeFloat = 0.0
    """*Legs.* Extra mass on the trunk (kg)."""
    trunk_shift: tuple[float, float] = (0.0, 0.0)
    """*Legs.* How far the trunk's centre of mass lies ahead of the model's, and to its left (m)."""
    floor_friction: PositiveFloat = 0.8
    """*Legs.* Between the feet and the floor."""
    tilt_noise: NonNegativeFloat = 0.0
    """*Legs.* Standard deviation of the IMU's orientation, about each axis (rad)."""
    gyro_noise: NonNegativeFloat = 0.0
    """*Legs.* The same, of its angular velocity (rad/s)."""


class Topics(Section):
    """Where a ROS robot listens and reports. A relative name is resolved in the node's namespace."""

    command: str = "commands"
    """Takes the commands, such as `forward_position_controller/commands`."""
    command_type: Literal["Float64MultiArray", "JointTrajectory", "JointState"] = "Float64MultiArray"
    """Their message type. On ROS 2, that which the robot subscribes to comes first. An array must be in
    the order of `robot.joints`."""
    joint_states: str = "joint_states"
    """Gives `sensor_msgs/JointState`, in any order, and in one message or several."""
    target: str = "target"
    """Gives an arm's target as `geometry_msgs/PoseStamped`; or `tf:FRAME`."""
    objects: tuple[str, ...] = ()
    """The same, for each of the task's objects. Unset, `object`, `object_2` and so on."""
    base_frame: str | None = None
    """The model's base, as tf calls it. With it, a pose in any other frame is brought into that one. Unset, a
    pose must be in the frame of the model's first link, or name none."""
    imu: str = "imu"
    """*Legs.* Gives `sensor_msgs/Imu`, with an orientation."""
    twist: str = "cmd_vel"
    """*Legs.* Gives the `Twist` that steers a deployed policy."""
    damp: str = "damp"
    """*Legs.* Takes `std_msgs/Bool`. While that is true, the motors should have no gain on position."""
    joy: str = "joy"
    """Gives `sensor_msgs/Joy`, for `real.guard.dead_man_button`."""
    e_stop: str = "e_stop"
    """Gives `std_msgs/Bool`. While that is true, the guard stops the robot."""


class CameraSettings(Section):
    """A [webcam](webcam.md) that tracks printed markers. It needs the extra `camera`."""

    device: NonNegativeInt | str = 0
    """Its number, or anything else that OpenCV opens; or `driver`, for a driver's stream `image`."""
    resolution: tuple[PositiveInt, PositiveInt] = (1280, 720)
    """The width and height that it is asked for."""
    calibration: FilePath | None = None
    """A grounding whose camera is used in place of the policy's own, after the camera has been moved."""


class GuardSettings(BaseGuardSettings):
    """When the guard stops a live robot, and how far it lets it go."""

    joint_states_timeout: PositiveFloat = 0.25
    """The longest silence of any joint, and the longest call of a real-time driver (s)."""
    max_speed: PositiveFloat | None = None
    """Of any joint (rad/s). Unset, twice `task.max_speed`. Never more than the robot's own."""
    rate: float | None = Field(default=None, gt=0, le=2000)
    """Setpoints a second, for an arm whose commands are interpolated (Hz). Unset, the rate of its joint
    states, from 100 to 1000."""
    max_step: PositiveFloat = 0.6
    """How far a commanded position may lie from the measured one (rad)."""
    max_effort: PositiveFloat | None = None
    """The most torque that may be asked for (N·m). Under position control it needs `robot.stiffness`."""
    workspace: tuple[Point, Point] | None = None
    """The lowest and the highest corner of a box that the tool stays in (m). The table always counts."""
    clearance: NonNegativeFloat = 0.02
    """The links are sent no nearer than this to each other, nor their tips to the table, nor the tool to that
    box's sides (m)."""
    first_contact: bool = True
    """Whether the robot's signs, zeros and order of joints are proved by slow moves, before it is driven."""
    tracking_error: PositiveFloat = 0.25
    """A joint that lies this far from all that it was lately told has hit something (rad)."""
    tracking_time: PositiveFloat = 0.3
    """How far back "lately" reaches (s). It must be more than the robot's delay."""
    ease_in: NonNegativeFloat = 1.0
    """From rest, the limits on speed and effort rise from a tenth to the whole over this long (s)."""
    tool_error: PositiveFloat | None = None
    """A tool that has stalled this far from where it was sent has hit something (m). Unset, for a heavy arm
    whose task has objects, 0.02 more than twice its model's sag; and otherwise none."""
    object_timeout: PositiveFloat = 0.5
    """An arm holds still while an object has been out of sight for longer (s)."""
    target_timeout: PositiveFloat | None = 1.0
    """The same, for a target that has once been given. With null, each stands until the next."""
    max_tilt: PositiveFloat = 0.7
    """*Legs.* The most that the trunk may lean (rad)."""
    imu_timeout: PositiveFloat = 0.1
    """*Legs.* The IMU's longest silence (s)."""
    twist_timeout: PositiveFloat = 0.5
    """*Legs.* After this long without a Twist, it comes to a stand (s)."""


class RecordSettings(Section):
    """How `record` moves it."""

    seconds: PositiveFloat = 60.0
    """Length of the recording that `run` makes (s)."""
    clearance: NonNegativeFloat = 0.02
    """Test signals keep the links this far from each other, and from the table (m)."""


class LogSettings(Section):
    """How a log is read."""

    units: Literal["auto", "radians", "degrees", "normalised", "ticks"] = "auto"
    """Of positions, unless a heading says. The last two are LeRobot's, and need `calibration`."""
    calibration: FilePath | None = None
    """The JSON file that `lerobot-calibrate` wrote for this robot."""
    prefix: str = ""
    """What the log has before each name of `robot.joints`, such as `left_` for one arm of two."""
    rate: PositiveFloat | None = None
    """The frames a second that a LeRobot dataset truly has, if its loop ran slower than its `fps` (Hz)."""
    time_unit: Literal["auto", "s", "ms", "us", "ns"] = "auto"
    """Of a CSV file's `t`, unless its heading says."""
    command_offset: float = 0.0
    """Added to the commands' stamps, where their clock differs (s)."""
