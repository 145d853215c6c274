"""The `task` section, for wheels."""

import math
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from typing_extensions import Self

from sim2real.control.term_settings import CostWeights, ObservationSettings, Weights
from sim2real.core.section import FilePath, Section

Share = Annotated[float, Field(ge=0, le=1)]
WorldKind = Literal["clutter", "caves", "rooms", "doors"]


class Rewards(Weights):
    """The weight of each reward term. [Extending](extending.md#a-term) says how to add one."""

    progress: float | None = 1.0
    """For each metre nearer the goal, or along the route; in `drive` and `race`, for each m/s of speed in a
    step."""
    goal: float | None = 1.0
    """For each goal that is reached."""
    velocity_change: float | None = 0.0
    """For each m/s or rad/s by which a step changes the velocity. Below zero, it asks for a smooth ride."""
    slide: float | None = -1.0
    """In `race`'s training, a step's reward is scaled by exp of this times its slide beyond 0.2 rad."""
    excess: float | None = -0.1
    """The same, for each m/s that it asks for beyond the guard's top speed."""
    haste: float | None = -0.2
    """In `navigate`'s training, for a metre asked for without `task.headway`, as a share of `progress`."""


class Costs(CostWeights):
    """What a step counts towards `train.cost_limit`. Where several hold, the greatest counts."""

    hazard: NonNegativeFloat = 1.0
    """In a hazard, a keep-out zone, or too near another robot."""
    contact: NonNegativeFloat = 1.0
    """Against an obstacle. In `navigate` that ends the episode, so the limit is in collisions an episode."""
    near_wall: NonNegativeFloat = 1.0
    """In `drive`, within half a metre of a wall."""
    crash: NonNegativeFloat | None = None
    """For hitting a wall, which ends the episode. Unset, 1 in `race`, and `task.crash_cost` in `drive`."""
    stuck: NonNegativeFloat | None = None
    """In `race`, for standing still for 3 s, which ends it too. Unset, 1."""


class TaskSettings(Section):
    """What the robot is to do."""

    name: str = Field(default="goal", pattern=r"^(goal|drive|race|navigate|[\w.]+:\w+)$")
    """`goal`: reach one goal after another without entering hazards. `drive`: lap a walled course
    by lidar alone. `race`: the same in a car, as fast as its tyres allow. `navigate`: follow a route through
    clutter to a goal. Or `module:Class`, for a [task of your own](extending.md#a-task)."""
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
    rate: float = Field(default=10.0, ge=1, le=200)
    """Commands a second (Hz)."""
    steps: PositiveInt = 300
    """Steps in an episode."""
    max_speed: PositiveFloat | None = None
    """Holds the policy to less than the hardware's limit, forwards and sideways (m/s)."""
    max_turn: PositiveFloat | None = None
    """Holds it to less than the hardware's yaw rate (rad/s), or steering angle (rad)."""
    max_reverse: NonNegativeFloat | None = None
    """The fastest that the policy and the test signals back up (m/s); null for as fast as they go forwards.
    Left out, it is null, but `real.guard.creep` where the lidar is blind behind."""
    turn_range: tuple[float, float] | None = None
    """The policy's sharpest turn to the right, which is negative, and to the left, where the two differ."""
    sensors: Literal["real", "ideal"] = "real"
    """What a simulated policy sees: what the robot's lidar and pose would show, or the truth all round."""
    sectors: PositiveInt = 16
    """Directions in which the policy sees ranges."""
    sight: PositiveFloat = 3.0
    """How far it sees (m)."""
    action_history: PositiveInt = 4
    """Past actions that the policy sees, at least. Training adds as many as the measured delay needs."""
    smoothness: NonNegativeFloat | None = None
    """A learner keeps exp(-smoothness · c) of a step's reward, where c is the mean square change of its
    action. Unset, 0.2; but 1 for `drive`, and 0 for `navigate`."""
    arena: PositiveFloat = 6.0
    """Side of the square that holds goals and hazards, centred where the robot starts or in `frame`; the
    diameter of a generated course or circuit; or the side of a generated world, or of a patch of a map, in
    which `navigate` trains (m)."""
    frame: str | None = Field(default=None, min_length=1)
    """The fixed frame of a task's poses, and of a live robot's arena and geofence: that of its poses, or one
    that tf relates to it, such as a localiser's `map`. Unset, it is where the robot starts."""
    centre: tuple[float, float] = (0.0, 0.0)
    """The x and y of the arena's and the geofence's centre, in that frame (m)."""
    poses_from: Literal["frame", "centre"] = "frame"
    """What a task's poses are measured from. A training of release 2 that had a `centre` keeps that."""
    goals: tuple[tuple[float, float], ...] = ()
    """The x and y of goals to visit in turn, again and again, in place of random ones (m). With only one,
    the robot goes there and stays. `navigate` visits them once."""
    keep_out: tuple[tuple[float, float, PositiveFloat], ...] = ()
    """The x, y and radius of hazards that are always there, beside the random ones (m)."""
    goal_radius: PositiveFloat = 0.3
    """A goal is reached from this near (m)."""
    hazards: NonNegativeInt = 8
    """Keep-out circles, placed at random in each episode."""
    hazard_radius: PositiveFloat = 0.5
    """The radius of each hazard (m)."""
    obstacles: NonNegativeInt = 0
    """Solid posts, placed at random in the simulators and the stand-in."""
    obstacle_radius: float = Field(default=0.15, gt=0, le=2)
    """The radius of each post (m)."""
    robots: PositiveInt = 1
    """For `goal`, a fleet of this many in one arena, each with its own goals."""
    separation: PositiveFloat | None = None
    """It costs to bring two robots' centres nearer than this (m). Unset, where their footprints touch."""
    course_width: PositiveFloat = 2.0
    """Between a generated course's walls, give or take a tenth (m)."""
    map: FilePath | None = None
    """A ROS map's YAML file, in place of generated courses or worlds. `navigate` also takes a folder of
    them, each in turn."""
    map_area: Literal["track", "largest"] = "track"
    """Which of the map's free areas is driven, unless `start` says: the one that looks like a track; or the
    largest, taking even unknown cells as free where they are under `free_thresh`. A training of release 1
    keeps `largest`, until this or `start` is set."""
    start: tuple[float, float] | tuple[float, float, float] | None = None
    """An x, y (m) and yaw (rad). `drive` takes a map's area around it, from anywhere along that. For the
    others, simulated episodes begin there; and with no `frame`, `navigate` takes a live robot to
    start there."""
    crash_cost: NonNegativeFloat = 100.0
    """Charged for a crash, which would otherwise be the cheap way to keep the limit."""
    route: Literal["scans", "map", "topic"] = "scans"
    """Where `navigate` gets its route after training: from our planner, on what the lidar has seen; from the
    same, knowing `task.map`; or from your own planner, on `real.topics.route`."""
    worlds: tuple[WorldKind, ...] = Field(default=get_args(WorldKind), min_length=1)
    """The kinds that are generated for `navigate`, in turn."""
    difficulty: tuple[Share, Share] = (0.0, 1.0)
    """The range of theirs, from 0, with wide ways through, to 1, with little more than the robot needs."""
    people: Share = 0.2
    """The share of them in which people walk."""
    training_worlds: PositiveInt = 384
    """How many of them a training has; or with `map`, how many patches of that."""
    headway: PositiveFloat = 1.2
    """`navigate` learns to keep this much of its motion clear at top speed, and half as much at rest (s)."""

    @property
    def live_origin(self) -> tuple[float, float, float]:
        """For `navigate`, the pose that a live robot's own are measured from, in the frame of `goals`."""
        if self.start and not self.frame:
            return self.start[0], self.start[1], self.start[2] if len(self.start) == 3 else 0.0
        return *self.origin, 0.0

    @property
    def origin(self) -> tuple[float, float]:
        """The point of `frame` that a task's poses are measured from."""
        return self.centre if self.poses_from == "centre" else (0.0, 0.0)

    @property
    def arena_centre(self) -> tuple[float, float]:
        """`centre`, as a task's poses have it."""
        return (0.0, 0.0) if self.poses_from == "centre" else self.centre

    @model_validator(mode="before")
    @classmethod
    def _own_weights_stand(cls, given: Any) -> Any:
        return Rewards.unset_for_own_task(given)

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if ":" not in self.name:
            self.rewards.check_all_are_built_in("rewards")
            self.costs.check_all_are_built_in("costs")
        if self.turn_range and not self.turn_range[0] < 0 < self.turn_range[1]:
            raise ValueError("turn_range is a negative number and then a positive one")
        if any(self.centre) and not self.frame:
            raise ValueError("centre needs the frame that it is in: set task.frame")
        if (self.goals or self.keep_out) and self.name in ("drive", "race"):
            raise ValueError(f"`{self.name}` has no goals, and no keep_out")
        if self.keep_out and self.name == "navigate":
            raise ValueError(
                "`navigate` has no keep_out: draw the zones on task.map, and set task.route: map"
            )
        if self.difficulty[0] > self.difficulty[1]:
            raise ValueError("difficulty is the least and then the greatest")
        if (self.goals or self.start) and self.robots > 1:
            raise ValueError("a fleet cannot share one list of goals, or one start")
        for goal in self.goals:
            if any(math.dist(goal, (x, y)) < radius for x, y, radius in self.keep_out):
                raise ValueError(f"the goal {list(goal)} lies in a keep_out zone")
        return self
