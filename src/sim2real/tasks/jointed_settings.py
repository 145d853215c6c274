"""The `task` section, for joints."""

from typing import Any, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from sim2real.core.section import FilePath, Section


class TaskSettings(Section):
    """What the policy is to do."""

    robots: ClassVar = 1
    map: ClassVar = None
    sensors: ClassVar = "real"

    name: str = Field(default="reach", pattern=r"^(reach|swing_up|walk|[\w.]+:[\w.]+)$")
    """`reach`: bring the tool to one target after another. `swing_up`: raise a pendulum, and hold it. `walk`:
    follow a velocity, on legs. Or `module:Class`, for a `sim2real.JointTask` of your own."""
    options: dict[str, Any] = {}  # noqa: RUF012
    """For a task of your own to read."""
    folder: FilePath | None = None
    """Where its module is looked for first. Unset, beside the config that names it."""
    rate: PositiveFloat = 25.0
    """Commands a second (Hz)."""
    steps: PositiveInt = 150
    """Steps in an episode."""
    action_history: PositiveInt = 4
    """How many of its last actions the policy sees. They should span the robot's delay."""
    max_speed: PositiveFloat = 1.5
    """The fastest that the policy may ask a joint to move (rad/s). Under torque control, a step in which
    one is faster costs 1."""
    max_effort: PositiveFloat | None = None
    """Under torque control, the most that the policy may ask for. Unset, the robot's."""
    spread: PositiveFloat = 0.7
    """Targets and test signals lie within this of each joint's home (rad). In `walk`, an action moves a
    target by up to half of it."""
    goal_radius: PositiveFloat | None = None
    """A target is reached once the tool all but stops this near it (m). Unset, 4% of the arm's length."""
    keep_out: NonNegativeFloat | None = None
    """The radius of the sphere that stands in the way to each target (m). Unset, 12% of the arm's length."""
    max_twist: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (1.0, 0.5, 1.0)
    """*Legs.* The fastest that it is asked to go forwards or back, sideways (m/s), and round (rad/s)."""
    cadence: PositiveFloat | None = None
    """*Legs.* Strides a second. Unset, what suits its height: 2.5 for a robot that stands 0.28 m high."""
    foot_lift: PositiveFloat | None = None
    """*Legs.* How high a foot should swing (m). Unset, a quarter of the robot's height."""
