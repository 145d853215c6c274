"""Lift an object, and set it down on a target."""

import numpy as np

from sim2real.control.terms import Cost, Observation
from sim2real.core.arrays import Array, Arrays, select, sigmoid
from sim2real.core.errors import InputError
from sim2real.core.fusion import fused
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointStart, JointState
from sim2real.tasks.handling import ObjectTask, Problems
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.tool import length, squashed
from sim2real.tasks.tool_action import ToolMotion

_DROP = 0.02  # metres
_GRIP = 20.0  # newtons
# These are in widths of the object.
_OPEN = 1.9
_LET_GO = 1.35
_CARRIED = 1.25  # over the table
_LIFTED = 0.25
_LEAST_SQUEEZE = 0.35  # since a model may be far stiffer than its robot


class PickPlaceTask(ObjectTask):
    """Lift a box, and leave it at its target with the gripper open. A drop from over 2 cm costs 1, and ends
    the episode.

    While the fingers hold the box, its place is taken from theirs: they would hide it from a camera.
    """

    saved = (*ObjectTask.saved, "is_held", "was_lifted", "grip_height", "gap")
    smoothness = 0.3
    midway_share = 0.65

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        if not rig.gripper:
            raise InputError("`pick_place` needs robot.gripper")
        self.gripper = rig.gripper
        widest = self.gripper.gaps[-1]
        if widest < _LET_GO * rig.objects[0].width:
            raise InputError(f"the gripper opens to {1000 * widest:.0f} mm, too little for task.object.sides")
        self.opening = min(widest, _OPEN * rig.objects[0].width)
        self._tightest = _tightest_gap(rig)
        super().__init__(settings, rig, count, arrays)
        seen = {
            "object": Observation(self.observe_object, 8),
            "target": Observation(self.observe_target, 6),
            "grip": Observation(self.observe_grip, 4),
        }
        self.set_observations(self.observation_terms | seen)
        self.cost_terms["drop"] = Cost(self.drop_cost)
        self.is_held = np.zeros(count, bool)
        self.was_lifted = np.zeros(count, bool)
        self.grip_height = np.zeros(count)
        """Of the tool over the centre of the object that it holds."""
        self.gap = np.zeros(count)

    def tool_motion(self) -> ToolMotion:
        gaps = self._tightest, self.opening
        return ToolMotion(keeps_tilt=True, turns=True, gaps=gaps, box=self.tool_box, fineness=0.5)

    def at_home(self, count: int) -> JointStart:
        start = super().at_home(count)
        start.positions[:, -1] = self.gripper.position(self.opening)
        return start

    def needs_to_see(self) -> bool:
        return not self.is_held.any()

    def begin(self, mask: Array, state: JointState) -> None:
        was_held = self.is_held
        self.is_held = was_held & ~mask
        self._feel(state, mask)
        target = self.target if self.is_aimed else self.next_target
        is_there = length((target - state.objects[:, 0, :3])[:, :2]) < self.radius
        self.was_lifted = select(mask, self.is_held | is_there, self.was_lifted)
        super().begin(mask, state)

    def object_place(self, state: JointState) -> Array:
        """Its centre: by the hand while that holds it, and otherwise on the table under where it is seen."""
        in_hand = self.tool_position(state.positions) - np.outer(self.grip_height, [0, 0, 1])
        on_the_table = np.column_stack([state.objects[:, 0, :2], np.full(self.count, self.rest)])
        return select(self.is_held, in_hand, on_the_table)

    def observe_object(self, state: JointState) -> Array:
        """The way to it from the tool, and how it is turned from the fingers."""
        way = self.object_place(state) - self.tool_position(state.positions)
        turn = self._misalignment(state)
        return np.column_stack(
            [squashed(way, 2 * self.width), np.tanh(3 * way / self.width), turn.real, turn.imag]
        )

    def observe_target(self, state: JointState) -> Array:
        way = self.target - self.object_place(state)
        return np.hstack(
            [
                squashed(way[:, :2], 2 * self.width, self.radius / 2),
                np.tanh(way[:, 2:] / (self.width * np.array([1.5, 0.3]))),
            ]
        )

    def observe_grip(self, state: JointState) -> Array:
        gaps = self.gripper.gap(np.column_stack([state.positions[:, -1], state.commands[:, -1]]))
        return np.column_stack([gaps / self.width - 1, self.is_held, self._is_placed(state)])

    def before_scoring(self, before: JointState, after: JointState) -> None:
        was_held = self.is_held
        height = self.object_place(after)[:, 2] - self.rest
        self._feel(after, np.ones(self.count, bool))
        self._fall = height * (was_held & ~self.is_held)
        self.was_lifted = self.was_lifted | (self.is_held & (height > _LIFTED * self.width))
        super().before_scoring(before, after)

    def drop_cost(self, before: JointState, after: JointState) -> tuple[Array, Array]:
        return self._fall > _DROP, sigmoid(12 * self._fall / _DROP - 6) * (self._fall != 0)

    def terminated(self, before: JointState, after: JointState) -> Array:
        return super().terminated(before, after) | (self._fall > _DROP)

    def is_let_go(self) -> Array:
        return self.was_lifted & (self.gap > min(_LET_GO * self.width, 0.95 * self.opening))

    def left(self, state: JointState) -> Array:
        """To the object from above, shut the fingers, over an arch to the target, and open them."""
        width = self.width
        place = self.object_place(state)
        firm = max(width / 2, self._tightest)
        shut = ((self.opening - self.gripper.gap(state.commands[:, -1])) / (self.opening - firm)).clip(0, 1)
        to_target = self.target - place
        is_down = np.exp(-((length(to_target) / (0.6 * self.radius)) ** 2))
        to_carry = _over_an_arch(to_target, _CARRIED * width)
        to_let_go = width * (2 + (1 - shut) * (0.5 - 2 * is_down))
        to_object = place - self.tool_position(state.positions)
        askew = abs(np.angle(self._misalignment(state))) / np.pi
        is_between = np.exp(-((length(to_object) / (0.35 * width)) ** 2))
        to_grasp = _over_an_arch(to_object, 1.5 * width) + width * (
            4.5 + askew + shut * (0.5 - 1.5 * is_between)
        )
        return to_carry + np.where(
            self.is_held, to_let_go, np.where(self._is_placed(state), width * shut, to_grasp)
        )

    def midway(self, problems: Problems, generator: np.random.Generator) -> JointStart:
        """The fingers are open about the object, or they carry it anywhere along its way.

        Some have all but set it down. A learner that has only ever dropped things stops opening its fingers.
        """
        count = len(problems.yaws)
        is_held = generator.random(count) < 0.55
        way = problems.targets - problems.places
        nearest = problems.places + generator.uniform(0, 1.3, (count, 1)).clip(max=1) * way
        carried = nearest + self.width * generator.uniform([-0.5, -0.5, 0.1], [0.5, 0.5, 1.5], (count, 3))
        is_all_but_down = generator.random(count) < 0.25
        carried = select(is_all_but_down, problems.targets + 0.2 * (carried - nearest), carried)
        about = problems.places + self.width * generator.uniform(
            [-0.15, -0.15, 0], [0.15, 0.15, 1], (count, 3)
        )
        points = select(is_held, carried, about).clip(*self.tool_box)
        positions = self.tool_step.kinematics.solved(points, generator.uniform(-0.7, 0.7, count))
        shut, wide = self.tool_step.jaws
        positions[:, -1] = np.where(is_held, self.gripper.position(self.width), wide)
        start = self.at_home(count)._replace(positions=positions)
        start.leads[:, -1] = is_held * (shut - positions[:, -1])
        x, y, _ = self._across(positions).T
        yaws = np.arctan2(y, x) - np.pi / 2 * np.argmin(self.rig.objects[0].size[:2])
        yaws += ~is_held * generator.uniform(-0.2, 0.2, count)
        return self.with_object(start, select(is_held, self.tool_position(positions), problems.places), yaws)

    def _feel(self, state: JointState, mask: np.ndarray) -> None:
        """Update the grip of those robots. Fingers hold once they have stalled about the object."""
        earlier = state.positions - state.velocities * self.rig.period
        gap, told, was = self.gripper.gap(np.array([state.positions, state.commands, earlier])[..., -1])
        least = np.where(self.is_held, 0.03, 0.1) * self.width  # a linkage goes on giving under its load
        squeezes = (told < gap - least) & (abs(gap / self.width - 1.05) < 0.4)
        above = self.tool_position(state.positions) - state.objects[:, 0, :3]
        grasps = (
            ~self.is_held
            & (abs(gap - was) < 0.8 * self.width * self.rig.period)
            & (length(above) < 0.7 * self.width)
        )
        self.grip_height = select(mask & grasps, above[:, 2], self.grip_height)
        self.is_held = select(mask, squeezes & (self.is_held | grasps), self.is_held)
        self.gap = select(mask, gap, self.gap)

    def _is_placed(self, state: JointState) -> Array:
        distance = length((self.target - state.objects[:, 0, :3])[:, :2])
        return self.was_lifted & ~self.is_held & (distance < self.radius)

    def _misalignment(self, state: JointState) -> Array:
        """A unit complex number, which is 1 where the fingers are square to the object."""
        x, y, _ = self._across(state.positions).T
        return np.where(self.is_held, 1, self.facing(state) * np.exp(-1j * self.symmetry * np.arctan2(y, x)))

    @fused
    def _across(self, positions: Array) -> Array:
        return self.rig.tree.motions(positions)[:, self.gripper.palm, :3, :3] @ self.gripper.across


def _tightest_gap(rig: JointRig) -> float:
    """The gap that the gripper is told to shut to (m). Shut fully, a stiff one would crush the object."""
    assert rig.gripper
    width = rig.objects[0].width
    stiffness = rig.tree.column("stiffness")[-1]
    if not stiffness:
        return (1 - _LEAST_SQUEEZE) * width
    (travel,) = np.diff(rig.gripper.position(width * np.array([0.5, 1])))
    squeeze = _GRIP * (width / 2 / travel) ** 2 / stiffness
    return float(width - np.clip(squeeze, _LEAST_SQUEEZE * width, width))


def _over_an_arch(way: Array, height: float) -> Array:
    """The length of a (batch, 3) way for something that must keep up to that height above its end."""
    level = length(way[:, :2])
    wanted = np.minimum(1.5 * level, height)
    return level + wanted + abs(-way[:, 2] - wanted)
