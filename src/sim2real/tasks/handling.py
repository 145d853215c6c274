"""The base of the tasks that move an object on a table to a target."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from sim2real.control.terms import Cost, Reward
from sim2real.core.arrays import Array, Arrays, push, select, sigmoid, take
from sim2real.core.errors import InputError
from sim2real.jointed.inverse_kinematics import InverseKinematics
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import in_world, up_in
from sim2real.jointed.state import FreeObject, JointStart, JointState
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.tool import ToolTask, length

_PROBLEMS = 4096  # that training draws its episodes from
_SETTLING = 0.5  # seconds, over which an object's place is averaged
_SURELY = 0.6  # of `task.goal_radius`: so near that no camera's noise hides a miss
_STILL = 0.25  # of the same, by which it may move in that time
_LEVEL = 0.07  # rad; one that leans on the hand would topple as that withdraws
_SKIMMING = 0.006  # metres between the table and the hand, when the tool is sent lowest
_LEEWAY = 2.0  # widths by which the object may leave the areas, and the tool by half as much again
_PRESSED = 0.1  # of its width
_FIRST_STEP = 0.15
_EASING = 0.6  # seconds
_OUT_OF_REACH = 0.005  # metres


class Problems(NamedTuple):
    """Episodes to begin, a row each. Angles are about the vertical."""

    places: np.ndarray
    """Of the object's centre."""
    yaws: np.ndarray
    targets: np.ndarray


class ObjectTask(ToolTask):
    """Leave a box within `task.goal_radius` of its target. The episode ends once it lies still there.

    A subclass says how much of the way is `left`, whose fall is the reward, and perhaps how a learner's
    episodes begin `midway`. A step also costs 1 if the box leaves its areas, which ends the episode.
    """

    saved: ClassVar[tuple[str, ...]] = (*ToolTask.saved, "next_target", "recent", "way_left", "seconds")
    scatter = 0.03
    midway_share = 0.5
    """Of a learner's episodes."""

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        if rig.control != "position" or not np.isfinite(rig.table):
            raise InputError(f"`{settings.name}` needs position control, and a robot.table")
        assert settings.start_area
        self.width = rig.objects[0].width
        self.rest = rig.table + rig.objects[0].height / 2
        """The height of the object's centre, as it lies."""
        self._areas = np.array([settings.start_area, settings.target_area or settings.start_area])
        super().__init__(settings, rig, count, arrays)
        self.radius = settings.goal_radius or 0.02
        self.reward_terms = self._with_usual_weights(
            {
                "progress": Reward(self.progress_reward),
                "success": Reward(self.success_reward),
                "pressing": Reward(self.pressing_reward),
                "grazing": Reward(self.grazing_reward),
                "velocity_change": Reward(self.velocity_change_reward),
            }
        )
        self.cost_terms["workspace"] = Cost(self.workspace_cost)
        self.next_target = np.zeros((count, 3))
        self.recent = np.zeros((count, max(2, round(_SETTLING / rig.period)), 2))
        """The object's last places on the table."""
        self.way_left = np.zeros(count)
        self.seconds = np.zeros(count)

    @staticmethod
    def objects(settings: TaskSettings) -> tuple[FreeObject, ...]:
        assert settings.start_area
        x, y = np.mean(settings.start_area, axis=0).tolist()
        size = tuple(side / 2 for side in settings.object.sides)
        return (FreeObject((x, y, size[2]), size, settings.object.mass, settings.object.friction),)

    @abstractmethod
    def left(self, state: JointState) -> Array:
        """How far the tool and the object have yet to go, by any smooth reckoning (m)."""

    def midway(self, problems: Problems, generator: np.random.Generator) -> JointStart:
        """For a learner: a start at some moment in the middle of each of the `problems`, which have `places`,
        `yaws` and `targets`. By default, the usual one."""
        return self._from_home(problems, generator)

    def is_let_go(self) -> Array:
        """Whether the hand has done its part, so that an object that is at its target counts."""
        return np.ones(self.count, bool)

    def needs_to_see(self) -> bool:
        """Whether a live arm must hold still while its object is out of sight."""
        return True

    @cached_property
    def tool_box(self) -> np.ndarray:
        """The lowest and highest point of the tool: round both areas, from just over the table to home."""
        rig = self.rig
        solver = InverseKinematics(rig, keeps_tilt=True)
        corners = np.array(
            [[x, y, self.rest] for area in self._areas for x in area[:, 0] for y in area[:, 1]]
        )
        poses = solver.solved(corners)
        short = length(self.tool_position(poses) - corners)
        if short.max() > _OUT_OF_REACH:
            x, y, _ = corners[short.argmax()]
            raise InputError(
                f"the tool cannot reach ({x:g}, {y:g}), leaning as it does at robot.home. "
                "Change that, task.start_area or task.target_area"
            )
        table_gaps = rig.collisions.gaps(poses)[:, rig.collisions.of_the_table]
        lowest = self.rest - np.median(table_gaps.min(axis=1)) + _SKIMMING
        if lowest > rig.table + rig.objects[0].height:
            raise InputError("the hand meets the table before its tool is beside the object. See robot.home")
        home = self.tool_position(rig.home_positions[None])[0]
        level = self._round_the_areas(1.5 * _LEEWAY)
        box = np.column_stack([level, [lowest, self.rest + 3 * self.width]])
        return np.array([np.minimum(box[0], home), np.maximum(box[1], home)])

    def at_home(self, count: int) -> JointStart:
        """Where the arm waits for an episode."""
        return self.rig.home(count, self.arrays)

    def place(self, mask: Array) -> JointStart:
        generator = self.arrays.generator
        if self.is_training:
            starts, targets = self._training_starts
            rows = generator.integers(len(targets), size=self.count)
            self.next_target = select(mask, targets[rows], self.next_target)
            return take(starts, rows)
        problems = self._problems(self.count, generator)
        self.next_target = select(mask, problems.targets, self.next_target)
        return self._from_home(problems, generator)

    def with_object(self, start: JointStart, places: np.ndarray, yaws: np.ndarray) -> JointStart:
        poses = np.column_stack([places, np.cos(yaws / 2), 0 * yaws, 0 * yaws, np.sin(yaws / 2)])
        return start._replace(objects=self.arrays.asarray(poses[:, None]))

    def aim(self, target: np.ndarray) -> None:
        super().aim(np.append(target[:2], self.rest))

    def begin(self, mask: Array, state: JointState) -> None:
        if not self.is_aimed:
            self.target = select(mask, self.next_target, self.target)
        self.recent = select(mask, state.objects[:, :1, :2], self.recent)
        self.seconds = select(mask, 0, self.seconds)
        self.way_left = select(mask, self.left(state), self.way_left)

    def allowed(self, value: Array, state: JointState) -> Array:
        """Each episode sets off from rest, where the guard eases the arm in. So steps grow as gently."""
        if self.action_name == "target":
            return value
        return value * (_FIRST_STEP + self.seconds[:, None] / _EASING).clip(max=1).astype(value.dtype)

    def facing(self, state: JointState) -> Array:
        """The way that the object's narrowest side faces, as a unit complex number.

        It is raised to the power `symmetry`, so that poses which look alike have the same.
        """
        axes = in_world(state.objects[:, :1, 3:], np.eye(3))
        level = axes[..., 0] + 1j * axes[..., 1]
        is_narrowest = np.isclose(self.rig.objects[0].size, self.width / 2)
        total = (level[:, is_narrowest] ** self.symmetry).sum(axis=1)
        return total / (abs(total) + 1e-6)

    def tilt(self, state: JointState) -> Array:
        """Of the object, from lying on any of its faces (rad)."""
        return np.arccos(abs(up_in(state.objects[:, 0, 3:])).max(axis=1).clip(max=1))

    @cached_property
    def symmetry(self) -> int:
        """How many times the object looks the same in a turn about the vertical."""
        along, across, _ = self.rig.objects[0].size
        return 4 if np.isclose(along, across) else 2

    def before_scoring(self, before: JointState, after: JointState) -> None:
        left = self.left(after)
        self._progress = self.way_left - left
        self.way_left = left
        self.seconds = self.seconds + self.rig.period
        self.recent = push(self.recent, after.objects[:, 0, :2])
        half = self.recent.shape[1] // 2
        drift = length(self.recent[:, :half].mean(axis=1) - self.recent[:, -half:].mean(axis=1))
        self._miss = length(self.recent.mean(axis=1) - self.target[:, :2])
        is_at_rest = (drift < _STILL * self.radius) & (self.tilt(after) < _LEVEL) & self.is_let_go()
        self._is_done = is_at_rest & (self._miss < _SURELY * self.radius)

    def progress_reward(self, before: JointState, after: JointState) -> Array:
        return self._progress / (10 * self.width)

    def success_reward(self, before: JointState, after: JointState) -> Array:
        return self._is_done

    def pressing_reward(self, before: JointState, after: JointState) -> Array:
        """Only a simulator shows an object sinking into the table. A camera's noise would pass for that."""
        if not self.is_training:
            return np.zeros(self.count)
        return ((self.rest - after.objects[:, 0, 2]) / (_PRESSED * self.width) - 0.2).clip(0, 1)

    def grazing_reward(self, before: JointState, after: JointState) -> Array:
        """A cost that is under its limit teaches no margin, and a real arm sags otherwise than its model."""
        return sigmoid(2 - 4 * self.room(after) / _SKIMMING)

    def workspace_cost(self, before: JointState, after: JointState) -> tuple[Array, Array]:
        low, high = self._round_the_areas(_LEEWAY)
        place = after.objects[:, 0, :2]
        room = np.minimum(place - low, high - place).min(axis=1)
        return room < 0, sigmoid(-8 * room / self.width)

    def succeeded(self, before: JointState, after: JointState) -> Array:
        return (self._miss < self.radius) & self.is_let_go()

    def terminated(self, before: JointState, after: JointState) -> Array:
        return self._is_done | self.workspace_cost(before, after)[0]

    def is_workable(self, state: JointState) -> bool:
        """Whether the first robot's object and target both lie where it has learnt to work."""
        low, high = self._round_the_areas(_LEEWAY)
        points = np.array([state.objects[0, 0, :2], self.target[0, :2] if self.is_aimed else low])
        return bool(((low <= points) & (points <= high)).all())

    def spheres(self) -> list[tuple[np.ndarray, float, bool]]:
        """A cap of the goal's radius shows above the table."""
        return [
            (np.append(self.target[0, :2], self.rig.table - 3 * self.radius), 10**0.5 * self.radius, True)
        ]

    @cached_property
    def _training_starts(self) -> tuple[JointStart, np.ndarray]:
        """A learner's starts, and their targets. Inverse kinematics is too slow to place each as it comes."""
        generator = np.random.default_rng(0)
        problems = self._problems(_PROBLEMS, generator)
        start = self._from_home(problems, generator)
        midway = self.midway(problems, generator)
        is_midway = (generator.random(_PROBLEMS) < self.midway_share) & (
            self.rig.collisions.room(midway.positions) > 0
        )
        parts = (self.arrays.asarray(select(is_midway, *pair)) for pair in zip(midway, start, strict=True))
        return JointStart(*parts), problems.targets

    def _from_home(self, problems: Problems, generator: np.random.Generator) -> JointStart:
        start = self.at_home(len(problems.yaws))
        scatter = self.scatter * self.rig.radian * generator.uniform(-1, 1, start.positions.shape)
        start = start._replace(positions=self.arrays.asarray(start.positions + scatter * ~self.rig.grips))
        return self.with_object(start, problems.places, problems.yaws)

    def _problems(self, count: int, generator: np.random.Generator) -> Problems:
        """Pairs of places in the two areas that are `task.distance` apart."""
        shortest, longest = self.settings.distance or (1.5 * self.radius, np.inf)
        low, high = self._areas.swapaxes(0, 1)
        pairs = generator.uniform(low, high, (max(2000, 50 * count), 2, 2))
        distances = length(pairs[:, 1] - pairs[:, 0])
        pairs = pairs[(shortest <= distances) & (distances <= longest)]
        if not len(pairs):
            raise InputError(
                "hardly any places in task.start_area and task.target_area are task.distance apart"
            )
        places, targets = np.pad(
            np.resize(pairs, (count, 2, 2)), [(0, 0), (0, 0), (0, 1)], constant_values=self.rest
        ).swapaxes(0, 1)
        return Problems(places, generator.uniform(-np.pi, np.pi, count), targets)

    def _round_the_areas(self, widths: float) -> np.ndarray:
        corners = self._areas.reshape(-1, 2)
        return np.array(
            [corners.min(axis=0) - widths * self.width, corners.max(axis=0) + widths * self.width]
        )
