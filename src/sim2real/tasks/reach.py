"""Bring the tool to a target, and hold it there."""

from collections.abc import Mapping

import numpy as np

from sim2real.control.terms import Observation, Reward
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.errors import InputError
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointState
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.tool import ToolTask, length, squashed
from sim2real.tasks.tool_action import ToolMotion

_TARGETS = 4096
_POSES = 64  # in which a joint's leverage is measured
_DWELL = 3.0  # seconds for which each drawn target stands
_DUE = 2.0  # seconds after which the tool should be at rest on it
_ROOM = 0.06  # arm's lengths between the links and the table or a zone, at a drawn target
_IDLE = 0.05  # arm's lengths for each radian; a joint that moves the tool less has no part in reaching
_SCALES = (0.3, 0.06, 0.012)  # arm's lengths at which the policy sees the way to the target


class ReachTask(ToolTask):
    """Bring the tool to one target after another, and hold it on each.

    An episode succeeds if the tool ends within `task.goal_radius` of each target that stood for 2 s.
    """

    saved = (*ToolTask.saved, "seconds", "has_arrived", "has_missed")
    position_actions = ("step", "tool", "target")  # joints that move each by itself arrive the soonest
    starts_anywhere = True
    ends_with_success = False
    # Nobody resets a real arm, and a policy that always starts at home can drift to a joint's limit.
    carried_share = 0.85

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        super().__init__(settings, rig, count, arrays)
        seen = {"target": Observation(self.observe_target, 3 * len(_SCALES))}
        if self.action_name != "tool":
            seen["joint_errors"] = Observation(self.observe_joint_errors, 2 * len(rig.channels))
        self.set_observations(self.observation_terms | seen)
        self.reward_terms = self._with_usual_weights(
            {
                "progress": Reward(self.progress_reward),
                "goal": Reward(self.goal_reward),
                "nearness": Reward(self.nearness_reward),
                "posture": Reward(self.posture_reward),
                "velocity_change": Reward(self.velocity_change_reward),
            }
        )
        self.radius = settings.goal_radius or 0.01 * rig.length
        low, high = rig.box(settings.spread)
        poses = np.random.default_rng(0).uniform(low, high, (_TARGETS, len(rig.channels)))
        levers = length(self.kinematics.of(poses[:_POSES]).linear).max(axis=0) * rig.radian
        self._is_idle = levers < _IDLE * rig.length
        rooms = rig.collisions.room(poses, _ROOM * rig.length)
        wanted = np.clip(0.9 * rooms.max(), 0, _ROOM * rig.length)  # a shoulder may always be near the table
        tools = self.tool_position(poses)
        self._targets = tools[(rooms > wanted) & (tools[:, 2] > rig.table + 1.5 * _ROOM * rig.length)]
        if not len(self._targets):
            raise InputError("no pose near robot.home keeps clear of robot.table and robot.keep_out")
        self.seconds = np.zeros(count)
        """For which each target has stood."""
        self.has_arrived = np.zeros(count, bool)
        self.has_missed = np.zeros(count, bool)
        self._distance = np.zeros(count)

    def tool_motion(self) -> ToolMotion:
        return ToolMotion(fineness=0.2)

    def aim(self, target: np.ndarray) -> None:
        self._move_on(length(target - self.target) > self.radius)
        super().aim(target)

    def begin(self, mask: Array, state: JointState) -> None:
        if not self.is_aimed:
            self._draw(mask)
        self.has_missed &= ~mask

    def observe_target(self, state: JointState) -> Array:
        return squashed(self._way(state), *(scale * self.rig.length for scale in _SCALES))

    def observe_joint_errors(self, state: JointState) -> Array:
        """The step of the joints that would take the tool towards the target, so that no policy need learn
        the kinematics."""
        reach = _SCALES[0] * self.rig.length
        steps = self.kinematics.moved(state.positions, reach * squashed(self._way(state), reach))
        return squashed((steps - state.positions) / self.rig.radian, 0.4, 0.04)

    def before_scoring(self, before: JointState, after: JointState) -> None:
        self._distance = length(self._way(after))
        self._arrives = (self._distance < self.radius) & ~self.has_arrived
        self._is_on_its_way = ~self.has_arrived
        self.has_arrived = self.has_arrived | self._arrives
        self.seconds = self.seconds + self.rig.period
        self._is_due = self.seconds > _DUE

    def progress_reward(self, before: JointState, after: JointState) -> Array:
        return (length(self._way(before)) - self._distance) / self.rig.length

    def goal_reward(self, before: JointState, after: JointState) -> Array:
        return self._arrives

    def nearness_reward(self, before: JointState, after: JointState) -> Array:
        return np.mean([1 / (1 + self._distance / (radii * self.radius)) for radii in (0.5, 5)], axis=0)

    def posture_reward(self, before: JointState, after: JointState) -> Array:
        """A joint that hardly moves the tool, such as a wrist's roll, would otherwise wander to its stop."""
        strayed = (after.positions - self.rig.home_positions) / self.rig.radian
        return abs(strayed[:, self._is_idle]).sum(axis=1)

    def succeeded(self, before: JointState, after: JointState) -> Array:
        return ~(self.has_missed | self._misses())

    def terminated(self, before: JointState, after: JointState) -> Array:
        return np.zeros(self.count, bool)

    def after_scoring(self, before: JointState, after: JointState) -> None:
        if not self.is_aimed:
            self._draw(self.seconds > _DWELL - self.rig.period / 2)

    def counts(self, before: JointState, after: JointState) -> dict[str, Array]:
        return {
            "due": self._is_due,
            "rest_error": self._is_due * self._distance,
            "arrivals": self._arrives,
            "on_its_way": self._is_on_its_way * self.rig.period,
        }

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        with np.errstate(divide="ignore", invalid="ignore"):
            arrival = np.where(means["arrivals"] > 0, means["on_its_way"] / means["arrivals"], np.nan)
            return {"rest_error": means["rest_error"] / means["due"], "arrival_seconds": arrival}

    def spheres(self) -> list[tuple[np.ndarray, float, bool]]:
        return [(self.target[0], max(self.radius, 0.02 * self.rig.length), True)]

    def _way(self, state: JointState) -> Array:
        return self.target - self.tool_position(state.positions)

    def _misses(self) -> Array:
        return (self.seconds > _DUE) & (self._distance > self.radius)

    def _draw(self, mask: np.ndarray) -> None:
        if mask.any():
            self._move_on(mask)
            drawn = self._targets[self.arrays.generator.integers(len(self._targets), size=self.count)]
            self.target = select(mask, drawn, self.target)

    def _move_on(self, mask: np.ndarray) -> None:
        self.has_missed = self.has_missed | (mask & self._misses())
        self.has_arrived = self.has_arrived & ~mask
        self.seconds = select(mask, 0, self.seconds)
