"""The `task` section, for joints."""

import operator
from typing import Any, ClassVar, Literal, TypeAlias

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from typing_extensions import Self

from sim2real.control.term_settings import CostWeights, ObservationSettings, Weights
from sim2real.core.section import FilePath, Section
from sim2real.jointed.layouts.layout import Layout
from sim2real.jointed.spec import Name

Area: TypeAlias = tuple[tuple[float, float], tuple[float, float]]


class Rewards(Weights):
    """The weight of each reward term. [Extending](extending.md#a-term) says how to add one. Those of `walk`
    that are marked *discount* multiply the rest by exp(weight · error²), with the error counted in its
    tolerances."""

    progress: float | None = 3.0
    """`reach`: for each arm's length by which the tool comes nearer its target. `push` and `pick_place`: for
    each ten widths of the object by which the way that is left gets shorter."""
    goal: float | None = 1.0
    """`reach`: for each target that is reached."""
    nearness: float | None = 0.2
    """`reach`: for a step with the tool on its target. It halves at 1.6 of `task.goal_radius`."""
    posture: float | None = -0.05
    """`reach`: for a step, and each radian from home of a joint that hardly moves the tool."""
    success: float | None = 5.0
    """`push` and `pick_place`: for the object lying still at its target."""
    pressing: float | None = -0.3
    """The same two, in training: for a step in which the hand presses the object into the table."""
    grazing: float | None = -0.15
    """The same two: for a step with a link on the table or a zone. It halves at 3 mm from them."""
    velocity_change: float | None = -0.01
    """Those two and `reach`: for a step's mean change of the joints' speeds, as a share of
    `task.max_speed`."""
    height: float | None = 0.025
    """`swing_up`: for the tool's height, from 0 at the bottom to 2 at the top."""
    upright: float | None = 0.05
    """`swing_up`: for a step at the very top."""
    calm: float | None = 0.05
    """`swing_up`: for such a step with little speed and little torque."""
    alive: float | None = 0.01
    """`walk`: for each step."""
    speed_tracking: float | None = 0.05
    """`walk`: for a step at the speed that is asked for. An error of a quarter of the robot's
    [brisk speed](your-own-legged-robot.md#sizes) halves it."""
    turn_tracking: float | None = 0.03
    """`walk`: the same, for the yaw rate. An error of 0.45 rad/s halves it, or 0.3 on two legs."""
    correction: float | None = -0.5
    """`walk`, *discount*: the targets' distance from the reference stride, in 0.35 rad."""
    target_speed: float | None = -0.5
    """`walk`, *discount*: how fast the targets move, in 25 rad/s."""
    foot_height: float | None = -0.5
    """`walk`, *discount*: the feet's distance from their heights in the stride, in 0.35 of
    `task.foot_lift`."""
    foot_slip: float | None = -0.5
    """`walk`, *discount*: the speed of the feet that are down, in 0.7 of that brisk speed."""
    tilt: float | None = -0.5
    """`walk`, *discount*: the trunk's roll and pitch, in 0.15 rad."""
    tilt_rate: float | None = -0.5
    """`walk`, *discount*: their rates, in 3 rad/s."""
    trunk_height: float | None = -0.5
    """`walk`, *discount*: the trunk's distance from its standing height, in 0.3 of that."""


class Costs(CostWeights):
    """What a step counts towards `train.cost_limit`. Where several hold, the greatest counts. Unset, each is
    1 in the task that it names, and 0 in the others."""

    keep_out: NonNegativeFloat | None = None
    """`reach`, `push` and `pick_place`: a link is in the table, or in a zone of `robot.keep_out`."""
    joint_limit: NonNegativeFloat | None = None
    """The same three: a joint is within 0.08 rad of its limit."""
    workspace: NonNegativeFloat | None = None
    """`push` and `pick_place`: the object is over two of its widths outside the task's areas."""
    drop: NonNegativeFloat | None = None
    """`pick_place`: the object is let go over 2 cm above the table."""
    joint_speed: NonNegativeFloat | None = None
    """`swing_up`: a joint is faster than `task.max_speed`."""
    fall: NonNegativeFloat | None = None
    """`walk`: the robot has fallen, which ends the episode."""
    torque: NonNegativeFloat | None = None
    """A joint of a robot that walks uses over 80% of its torque. No task counts it, unless it is set."""


class ObjectSettings(Section):
    """The box that `push` and `pick_place` move. Training varies its mass and friction about these."""

    sides: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.04, 0.04, 0.04)
    """Its length, width and height (m)."""
    mass: PositiveFloat = 0.04
    """In kilograms."""
    friction: PositiveFloat = 0.7
    """On the table, and on the hand."""


class TaskSettings(Section):
    """What the policy is to do."""

    robots: ClassVar = 1
    map: ClassVar = None
    sensors: ClassVar = "real"

    name: str = Field(default="reach", pattern=r"^(reach|push|pick_place|swing_up|walk|[\w.]+:[\w.]+)$")
    """`reach`: bring the tool to a target, and hold it. `push` and `pick_place`: move a box to one.
    `swing_up`: raise a pendulum, and hold it. `walk`: follow a velocity, on legs. Or
    `module:Class`, for a [task of your own](extending.md#a-task)."""
    options: dict[str, Any] = {}  # noqa: RUF012
    """For a task of your own to read."""
    folder: FilePath | None = None
    """Where the modules of your own task and terms are looked for first. Unset, beside the config that names
    it."""
    rewards: Rewards = Rewards()
    costs: Costs = Costs()
    observations: dict[str, ObservationSettings] = {}  # noqa: RUF012
    """By name, a `scale`, a `history` or a `group` for a term of the observation, or the `function` of a
    [term of your own](extending.md#a-term)."""
    action: Literal["step", "target", "tool", "stride"] | None = None
    """Under position control, what an action is: a step of each joint's target, the target itself, a
    step of the tool, or a correction to a reference stride. Unset, `tool` in `push` and `pick_place`;
    `stride` in `walk`, or `target` on wheels; and otherwise `step`."""
    rate: PositiveFloat = 25.0
    """Commands a second (Hz)."""
    steps: PositiveInt = 150
    """Steps in an episode."""
    action_history: PositiveInt = 4
    """Past actions that the policy sees, at least. Training adds as many as the measured delay needs."""
    smoothness: NonNegativeFloat | None = None
    """A learner keeps exp(-smoothness · c) of a step's reward, where c is the mean square change of its
    action. Unset, 0, or 0.3 in `push` and `pick_place`."""
    max_speed: PositiveFloat = 1.5
    """The fastest that the policy may ask a joint or a wheel to move (rad/s). Under torque control, a
    step in which one is faster costs 1."""
    tool_speed: PositiveFloat | None = None
    """The fastest that the action `tool` moves it along each axis (m/s). Unset, as fast as `max_speed` would
    at 0.6 of the arm's length."""
    max_effort: PositiveFloat | None = None
    """Under torque control, the most that the policy may ask for. Unset, the robot's."""
    spread: PositiveFloat = 0.7
    """Targets and test signals lie within this of each joint's home (rad). In `walk`, an action moves a
    target by up to half of it."""
    goal_radius: PositiveFloat | None = None
    """How near its target the tool or the object must end (m). Unset, 2 cm for an object, and for the tool 1%
    of the arm's length, or 4% with `keep_out`."""
    keep_out: NonNegativeFloat | Literal["auto"] | None = None
    """Makes `reach` [a drill in steering round a sphere](arm-tasks.md#round-a-sphere) of this radius (m).
    `auto` is 12% of the arm's length. For zones that are really there, see `robot.keep_out`."""
    object: ObjectSettings = ObjectSettings()
    start_area: Area | None = None
    """Where the object lies at the start: the lowest x and y, and the highest, in the base's frame (m)."""
    target_area: Area | None = None
    """The same, for its target. Unset, `start_area`."""
    distance: tuple[NonNegativeFloat, PositiveFloat] | None = None
    """The least and the most that the two are apart (m). Unset, from 1.5 of `goal_radius` up."""
    gait: Literal["trot", "walk", "roll"] | None = None
    """*Legs.* [Which proportions](your-own-legged-robot.md#sizes) its stride and its rewards have. Unset,
    `roll` on wheels, `walk` on two feet, and otherwise `trot`."""
    layout: Layout | None = None
    """*Legs.* What [a policy from another tool](your-own-policy.md) sees and does, in place of `walk`'s."""
    held: tuple[Name, ...] | None = None
    """*Legs.* The joints that are kept at home, and that the policy neither sees nor moves. Unset, those that
    are in no leg, such as a head's."""
    max_twist: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] | None = None
    """*Legs.* The fastest that it is asked to go forwards or back, sideways (m/s), and round (rad/s). Unset,
    by its size: 1, 0.5 and 1 for an A1."""
    cadence: PositiveFloat | None = None
    """*Legs.* Strides a second. Unset, by its size: 2.5 for an A1."""
    foot_lift: PositiveFloat | None = None
    """*Legs.* How high a foot should swing (m). Unset, a quarter of the robot's height, or a seventh of
    a biped's."""

    @model_validator(mode="before")
    @classmethod
    def _own_weights_stand(cls, given: Any) -> Any:
        return Rewards.unset_for_own_task(given)

    @model_validator(mode="after")
    def _weights_have_terms(self) -> Self:
        if self.layout and self.name != "walk":
            raise ValueError("task.layout is for task.name: walk")
        if self.name in ("push", "pick_place") and not self.start_area:
            raise ValueError(f"`{self.name}` needs task.start_area")
        if any(area and any(map(operator.gt, *area)) for area in (self.start_area, self.target_area)):
            raise ValueError("an area must give its lowest x and y first")
        if ":" not in self.name:
            self.rewards.check_all_are_built_in("rewards")
            self.costs.check_all_are_built_in("costs")
        return self
