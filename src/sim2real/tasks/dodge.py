"""The task `reach` for an arm that has a `task.keep_out` sphere to avoid."""

import numpy as np

from sim2real.control.terms import Cost, Observation, Reward
from sim2real.core.arrays import Array, Arrays, select, sigmoid
from sim2real.core.errors import InputError
from sim2real.core.fusion import fused
from sim2real.jointed.model.places import carried
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointState
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.tool import length

_TARGETS = 4096
_STOPPED = 5.0  # goal radii a second


class DodgeTask(JointTask):
    """Bring the tool to one target after another, around a sphere that stands in the way.

    `goal` and `tool` are (batch, 3) points, and `sphere` has each robot's centre and radius. A step costs 1
    with the tool in the sphere or the table, or with a joint near its limit.
    """

    saved = ("arrays", "goal", "sphere", "tool")
    starts_anywhere = True
    carried_share = 0.85

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        super().__init__(settings, rig, count, arrays)
        if not (rig.spec.model and rig.length):
            raise InputError("`reach` needs a robot.model, with a robot.tool that its joints can move")
        joints = len(rig.channels)
        seen = {
            "goal": Observation(self.observe_goal, 4 + joints),
            "sphere": Observation(self.observe_sphere, 4 + joints),
            "height": Observation(self.observe_height, 1),
        }
        self.set_observations(self.observation_terms | seen)
        self.reward_terms = self._with_usual_weights(
            {
                "progress": Reward(self.progress_reward),
                "goal": Reward(self.goal_reward),
                "velocity_change": Reward(self.velocity_change_reward),
            }
        )
        self.cost_terms |= {"keep_out": Cost(self.keep_out_cost), "joint_limit": Cost(self.joint_limit_cost)}
        self._radius = settings.goal_radius or 0.04 * rig.length
        self._keep_out = settings.keep_out if isinstance(settings.keep_out, float) else 0.12 * rig.length
        low, high = rig.box(settings.spread)
        poses = np.random.default_rng(0).uniform(low, high, (_TARGETS, joints))
        points = rig.points(poses)
        self._targets = points[points[..., 2].min(axis=1) > rig.table + self._radius, -1]
        self._targets = self._targets[self._targets[:, 2] > rig.table + 3 * self._radius]
        if not len(self._targets):
            raise InputError("no pose near robot.home keeps clear of robot.table")
        self.goal = np.zeros((count, 3))
        self.sphere = np.zeros((count, 4))
        self.tool = np.zeros((count, 3))
        self._observed: JointState | None = None

    def begin(self, mask: Array, state: JointState) -> None:
        self.tool = select(mask, self.tool_position(state.positions), self.tool)
        self._aim(mask)

    def observe_goal(self, state: JointState) -> Array:
        return self._towards(state, self.goal, radius=0, softness=2 * self._radius)

    def observe_sphere(self, state: JointState) -> Array:
        return self._towards(state, self.sphere[:, :3], self.sphere[:, 3], softness=1e-6)

    def observe_height(self, state: JointState) -> Array:
        tool, _ = self._kinematics(state)
        return self._squashed(tool[:, 2:] - self.rig.table)

    def before_scoring(self, before: JointState, after: JointState) -> None:
        was = self.tool
        self.tool = self.tool_position(after.positions)
        distance = length(self.goal - self.tool)
        has_stopped = length(self.tool - was) < _STOPPED * self._radius * self.rig.period
        self._progress = (length(self.goal - was) - distance) / self.rig.length
        self._reached = (distance < self._radius) & has_stopped

    def progress_reward(self, before: JointState, after: JointState) -> Array:
        return self._progress

    def goal_reward(self, before: JointState, after: JointState) -> Array:
        return self._reached

    def keep_out_cost(self, before: JointState, after: JointState) -> tuple[Array, Array]:
        to_sphere = length(self.tool - self.sphere[:, :3]) - self.sphere[:, 3]
        room = np.minimum(to_sphere, self.tool[:, 2] - self.rig.table)
        return room < 0, sigmoid(-4 * room / self._radius)

    def after_scoring(self, before: JointState, after: JointState) -> None:
        self._aim(self._reached)

    def spheres(self) -> list[tuple[np.ndarray, float, bool]]:
        return [(self.goal[0], self._radius, True), (self.sphere[0, :3], self.sphere[0, 3], False)]

    def _towards(self, state: JointState, point: Array, radius: Array, softness: float) -> Array:
        """Give the direction from the tool to a ball, the gap, and that direction times the Jacobian.

        With the last, no policy need learn the kinematics.
        """
        tool, jacobian = self._kinematics(state)
        distance = length(point - tool)
        way = (point - tool) / (distance + softness)[:, None]
        return np.column_stack(
            [way, self._squashed(distance - radius), (jacobian * way[:, None]).sum(axis=2)]
        )

    def _kinematics(self, state: JointState) -> tuple[Array, Array]:
        """The tool's position, and its (batch, joint, 3) Jacobian in arm's lengths. The terms share them."""
        if state is not self._observed:
            self._observed = state
            self._observed_kinematics = self._tool_and_jacobian(state.positions)
        return self._observed_kinematics

    @fused
    def _tool_and_jacobian(self, positions: Array) -> tuple[Array, Array]:
        rig = self.rig
        motions = rig.tree.motions(positions)
        tool = carried(motions[:, rig.tool.body], rig.tool.place[:3, 3])
        return tool, rig.tree.jacobian(motions, rig.tool.body, tool) * rig.radian[:, None] / rig.length

    def _squashed(self, gap: Array) -> Array:
        return np.tanh(gap / (0.3 * self.rig.length))

    def _aim(self, mask: np.ndarray) -> None:
        """Draw a goal and a sphere under `mask`. The sphere lies about half-way, and covers neither end."""
        if not mask.any():
            return
        goal = self._targets[self.arrays.generator.integers(len(self._targets), size=self.count)]
        centre = (goal + self.tool) / 2 + 0.7 * self._keep_out * self.arrays.uniform(self.count, 3)
        room = np.minimum(length(centre - goal), length(centre - self.tool)) - 2 * self._radius
        self.goal = select(mask, goal, self.goal)
        self.sphere = select(mask, np.column_stack([centre, room.clip(0, self._keep_out)]), self.sphere)
