"""The base of the tasks that bring an arm's tool, or something that it handles, to a target."""

from typing import ClassVar

import numpy as np

from sim2real.control.terms import Cost, Observation
from sim2real.core.arrays import Array, Arrays, sigmoid
from sim2real.jointed.inverse_kinematics import InverseKinematics
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointState
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.jointed_settings import TaskSettings

_GRAZING = 0.004  # arm's lengths, over which the smooth cost of a touch fades
_BRISK = 0.1  # arm's lengths; the unit in which the policy sees a tool's lead, and its step's motion


class ToolTask(JointTask):
    """A task whose action moves the tool, and whose `target` is a (batch, 3) point in the base's frame.

    A step costs 1 with any link in the table or in a zone of `robot.keep_out`, or a joint near its limit.
    """

    saved: ClassVar[tuple[str, ...]] = ("arrays", "target")
    position_actions: tuple[str, ...] = ("tool", "step", "target")
    is_aimed = False
    """Whether its targets are given from outside, so that it draws none."""

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        self.kinematics = InverseKinematics(rig)
        super().__init__(settings, rig, count, arrays)
        self.target = np.zeros((count, 3))
        self._measured: JointState | None = None
        if rig.control == "position":
            self.set_observations(self.observation_terms | {"tool": Observation(self.observe_tool, 6)})
        self.cost_terms |= {"keep_out": Cost(self.keep_out_cost), "joint_limit": Cost(self.joint_limit_cost)}

    def aim(self, target: np.ndarray) -> None:
        """Give every robot that target, in place of any that the task would draw."""
        self.is_aimed = True
        self.target = np.tile(target, (self.count, 1))

    def observe_tool(self, state: JointState) -> Array:
        """How far the tool has been sent ahead of where it is, and how far it moved in the last step."""
        motions = np.stack([state.commands - state.positions, state.velocities * self.rig.period], axis=1)
        of_the_tool = motions @ self.kinematics.of(state.positions).linear
        return of_the_tool.reshape(len(motions), -1) / (_BRISK * self.rig.length)

    def keep_out_cost(self, before: JointState, after: JointState) -> tuple[Array, Array]:
        room = self.room(after)
        return room < 0, sigmoid(-room / (_GRAZING * self.rig.length))

    def room(self, state: JointState) -> Array:
        """The least gap from any link to the table or a zone (m). A large one may come out too small."""
        if state is not self._measured:  # several terms ask
            self._measured = state
            self._room = self.rig.collisions.room(state.positions, 8 * _GRAZING * self.rig.length)
        return self._room


def length(vectors: Array) -> Array:
    return np.sqrt((vectors * vectors).sum(axis=-1))


def squashed(way: Array, *scales: float) -> Array:
    """A (batch, n) way, once for each scale: in that unit where it is short, and never longer than 1."""
    distance = length(way)[:, None]
    return np.hstack([way / np.hypot(distance, scale) for scale in scales])
