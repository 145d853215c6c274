"""The base of every task for joints."""

from functools import cached_property

import numpy as np

from sim2real.control.actions import Action
from sim2real.control.task import BaseTask
from sim2real.control.terms import Cost, Observation
from sim2real.core.arrays import Array, Arrays, select, sigmoid
from sim2real.core.errors import InputError
from sim2real.core.fusion import fused
from sim2real.core.robot import BaseRig, State
from sim2real.jointed.model.places import carried
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import FreeObject, JointStart, JointState
from sim2real.tasks.joint_actions import Target, TargetStep
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.tool_action import ToolMotion, ToolStep

_NEAR_A_LIMIT = 0.08  # rad
_LEAD = 5  # steps at top speed: the unit in which the policy sees how far a target leads its joint


class JointTask(BaseTask):
    """A task for joints, whose arrays are NumPy's.

    A subclass declares terms, or sets `features` and writes `observe` and `score`. Under position control an
    action moves each joint's target by a step, so that 0 holds it still, unless `task.action` says otherwise.

    `top_speeds` and `rig.home_positions` have a number for each joint, and `rig.limits` a row of the lowest
    positions and one of the highest. `rig.length` is the arm's, in metres.
    """

    settings: TaskSettings
    position_actions: tuple[str, ...] = ("step", "target", "tool")
    """The values of `task.action` that it takes. The first is its own choice."""
    scatter = 0.1
    """Of the joints about home, where episodes begin (rad)."""
    is_training = False
    """Whether a learner is playing it, and may be given easier starts."""

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        super().__init__(settings, count, arrays)
        self.rig = rig
        self.top_speeds = rig.top_speeds(settings.max_speed)
        self.action_name = self._chosen_action()
        self.command_low, self.command_high = self._command_range()
        joints = len(rig.channels)
        self.set_observations(
            {"joints": Observation(self.joints, (3 if rig.control == "position" else 2) * joints)}
        )
        self.optional_observations = {
            "joint_positions": Observation(self.observe_joint_positions, joints),
            "joint_velocities": Observation(self.observe_joint_velocities, joints),
        }
        self.cost_terms = {
            "joint_limit": Cost(self.joint_limit_cost, weight=0),
            "joint_speed": Cost(self.joint_speed_cost, weight=0),
        }

    @staticmethod
    def objects(settings: TaskSettings) -> tuple[FreeObject, ...]:
        """What lies on the table. Their poses are in each state's `objects`."""
        return ()

    def action_term(self, rig: BaseRig) -> Action:
        if self.action_name == "step":
            return TargetStep(self.rig)
        if self.action_name == "tool":
            return self.tool_step
        return Target(self.rig, self.top_speeds) if self.action_name == "target" else Action(self.rig)

    def tool_motion(self) -> ToolMotion:
        """What the action `tool` may do. By default it moves the tool's point, and works any gripper."""
        return ToolMotion(gaps=tuple(self.rig.gripper.gaps[[0, -1]]) if self.rig.gripper else None)

    def heading(self, state: JointState) -> Array:
        """The direction on the table that its x stands for, as a unit complex number for each robot."""
        return 1.0

    @cached_property
    def tool_step(self) -> ToolStep:
        return ToolStep(self.rig, self.top_speeds, self.settings.tool_speed, self.tool_motion(), self.heading)

    def place(self, mask: Array) -> JointStart:
        start = self.rig.home(self.count, self.arrays)
        shares = self.arrays.uniform(*start.positions.shape)
        scattered = start.positions + self.scatter * self.rig.radian * shares
        return start._replace(positions=self.arrays.asarray(scattered.clip(*self.rig.limits)))

    def carried_over(self, start: JointStart, last: JointState, stays: Array) -> JointStart:
        """New objects are clear only of the new pose, and legs always begin from their stance."""
        if self.rig.objects or self.rig.spec.base == "floating":
            return start
        if self.is_training:  # an untrained policy would stay at a limit, and wind the multiplier up
            stays = stays & ~self.joint_limit_cost(last, last)[0]
        positions = select(stays, last.positions.clip(*self.rig.limits), start.positions)
        return start._replace(positions=self.arrays.asarray(positions))

    def joints(self, state: JointState) -> Array:
        """The feature `joints`: positions from home, velocities, and how far each target leads its joint."""
        parts = [self.observe_joint_positions(state), state.velocities / self.top_speeds]
        if self.rig.control == "position":
            step = self.command_high if self.action_name == "step" else self.top_speeds * self.rig.period
            parts.append((state.commands - state.positions) / (_LEAD * step))
        return np.hstack(parts)

    def observe_joint_positions(self, state: State) -> Array:
        """From home (rad)."""
        return (state.positions - self.rig.home_positions) / self.rig.radian

    def observe_joint_velocities(self, state: State) -> Array:
        """In rad/s."""
        return state.velocities / self.rig.radian

    def velocity_change_reward(self, before: State, after: State) -> Array:
        return (abs(after.velocities - before.velocities) / self.top_speeds).mean(axis=1)

    def joint_limit_cost(self, before: State, after: State) -> tuple[Array, Array]:
        low, high = self.rig.limits
        travel_left = np.minimum(after.positions - low, high - after.positions) / self.rig.radian
        margin = travel_left[:, ~self.rig.grips].min(axis=1) / _NEAR_A_LIMIT - 1
        return margin < 0, sigmoid(-4 * margin)

    def joint_speed_cost(self, before: State, after: State) -> tuple[Array, Array]:
        fastest = (abs(after.velocities) / self.top_speeds).max(axis=1)
        return fastest > 1, sigmoid(20 * (fastest - 1))

    def link(self, name: str, state: JointState) -> Array:
        """The pose of a link or a site in the base's frame, as (batch, 4, 4) matrices."""
        body, place = self.rig.frame(name)
        return self.rig.tree.motions(state.positions)[:, body] @ place

    def tool_position(self, positions: Array) -> Array:
        """Where `robot.tool` is in the base's frame, as (batch, 3), for (batch, joint) positions."""
        return self._tool_position(positions)

    @fused
    def _tool_position(self, positions: Array) -> Array:
        body, place = self.rig.tool
        return carried(self.rig.tree.motions(positions)[:, body], place[:3, 3])

    def spheres(self) -> list[tuple[np.ndarray, float, bool]]:
        """For a picture of the first robot's episode: a centre, a radius, and whether it is a goal."""
        return []

    def _chosen_action(self) -> str:
        chosen = self.settings.action
        control = self.rig.control
        if control != "position":
            if chosen:
                raise InputError(f"task.action needs position control, and robot.control is {control}")
            return Action.name
        if chosen and chosen not in self.position_actions:
            raise InputError(
                f"task.action: this task takes {' or '.join(self.position_actions)}, not {chosen}"
            )
        return chosen or self.position_actions[0]

    def _command_range(self) -> tuple[np.ndarray, np.ndarray]:
        rig = self.rig
        if self.action_name == "tool":
            return -self.tool_step.largest, self.tool_step.largest
        if self.action_name == "target":
            low, high = rig.box(self.settings.spread)
            return low, high
        high = self.top_speeds * rig.period if rig.control == "position" else self.top_speeds
        if rig.control == "torque":
            high = rig.top_efforts(self.settings.max_effort)
        if not np.isfinite(high).all():
            raise InputError("torque control needs a limit: set robot.max_effort, or task.max_effort")
        high = high.clip(min=1e-9)  # of a joint with no motor
        return -high, high
