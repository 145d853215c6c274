"""Bring the tool to one target after another, around a sphere that stands in the way."""

import numpy as np

from sim2real.control.task import Outcome
from sim2real.core.arrays import Array, Arrays, select, sigmoid
from sim2real.core.errors import InputError
from sim2real.jointed.model.tree import carried
from sim2real.jointed.rig import JointRig, JointState
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings

_TARGETS = 4096
_STOPPED = 5.0  # goal radii a second
_PROGRESS, _JERKING = 3.0, 0.01  # the reward for an arm's length, and the loss for a change of top speed


class ReachTask(JointTask):
    """A step costs 1 with the tool in the sphere or the table, or with a joint near its limit."""

    saved = ("arrays", "goal", "sphere", "tool")

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        super().__init__(settings, rig, count, arrays)
        if not (rig.spec.model and rig.length):
            raise InputError("`reach` needs a robot.model, with a robot.tool that its joints can move")
        joints = len(rig.channels)
        self.features |= {"goal": 4 + joints, "sphere": 4 + joints, "height": 1}
        self._radius = settings.goal_radius or 0.04 * rig.length
        self._keep_out = 0.12 * rig.length if settings.keep_out is None else settings.keep_out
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

    def begin(self, mask: Array, state: JointState) -> None:
        self.tool = select(mask, self.rig.points(state.positions)[:, -1], self.tool)
        self._aim(mask)

    def score(self, before: JointState, after: JointState) -> Outcome:
        rig, was, self.tool = self.rig, self.tool, self.rig.points(after.positions)[:, -1]
        distance = _length(self.goal - self.tool)
        reached = (distance < self._radius) & (
            _length(self.tool - was) < _STOPPED * self._radius * rig.period
        )
        jerking = (abs(after.velocities - before.velocities) / self.top_speeds).mean(axis=1)
        reward = _PROGRESS * (_length(self.goal - was) - distance) / rig.length + reached - _JERKING * jerking

        room = np.minimum(
            _length(self.tool - self.sphere[:, :3]) - self.sphere[:, 3], self.tool[:, 2] - rig.table
        )
        margin = np.minimum(room / self._radius, self.travel_left(after) - 1)
        self._is_out = room < 0
        self._aim(reached)
        floats = self.arrays.asarray
        return Outcome(
            floats(reward), floats(margin < 0), floats(sigmoid(-4 * margin)), np.zeros(self.count, bool)
        )

    def named_costs(self, before: JointState, after: JointState) -> dict[str, Array]:
        return super().named_costs(before, after) | {"keep_out": self._is_out}

    def observe(self, state: JointState) -> list[Array]:
        """Each direction is also given as the joints feel it, so no policy need learn the kinematics."""
        rig, (body, place) = self.rig, self.rig.tool
        motions = rig.tree.motions(state.positions)
        tool = carried(motions[:, body], place[:3, 3])
        jacobian = rig.tree.jacobian(motions, body, tool) * rig.radian[:, None] / rig.length

        def towards(point: np.ndarray, gap: np.ndarray, softness: float) -> np.ndarray:
            way = (point - tool) / (_length(point - tool) + softness)[:, None]
            return np.column_stack(
                [way, np.tanh(gap / (0.3 * rig.length)), (jacobian @ way[..., None])[..., 0]]
            )

        centre, radius = self.sphere[:, :3], self.sphere[:, 3]
        goal = towards(self.goal, _length(self.goal - tool), 2 * self._radius)
        sphere = towards(centre, _length(centre - tool) - radius, 1e-6)
        return [self.joints(state), goal, sphere, np.tanh((tool[:, 2:] - rig.table) / (0.3 * rig.length))]

    def spheres(self) -> list[tuple[np.ndarray, float, bool]]:
        return [(self.goal[0], self._radius, True), (self.sphere[0, :3], self.sphere[0, 3], False)]

    def _aim(self, mask: np.ndarray) -> None:
        """The sphere lies about half-way, and is smaller where it would cover either end."""
        if not mask.any():
            return
        goal = self._targets[self.arrays.generator.integers(len(self._targets), size=self.count)]
        centre = (goal + self.tool) / 2 + 0.7 * self._keep_out * self.arrays.uniform(self.count, 3)
        room = np.minimum(_length(centre - goal), _length(centre - self.tool)) - 2 * self._radius
        self.goal = select(mask, goal, self.goal)
        self.sphere = select(mask, np.column_stack([centre, room.clip(0, self._keep_out)]), self.sphere)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(axis=-1))
