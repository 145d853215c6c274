"""Push an object to a target."""

import numpy as np

from sim2real.control.terms import Observation
from sim2real.core.arrays import Array, Arrays
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import turned
from sim2real.jointed.state import JointStart, JointState
from sim2real.tasks.handling import ObjectTask, Problems
from sim2real.tasks.jointed_settings import TaskSettings
from sim2real.tasks.tool import length, squashed
from sim2real.tasks.tool_action import ToolMotion

_BEHIND = 0.9  # widths from the object's centre, where the tool should be
_CLEAR = 1.35  # widths from the same, at which a hand does not yet touch it
_OF_THE_OBJECT = 3.0  # how much more its way counts than the tool's


class PushTask(ObjectTask):
    """Push a box to its target, with a tool that leans as it does at home.

    The policy sees and moves in a frame whose x leads from the box to the target, so all pushes look alike.
    """

    smoothness = 0.3

    def __init__(self, settings: TaskSettings, rig: JointRig, count: int, arrays: Arrays) -> None:
        super().__init__(settings, rig, count, arrays)
        seen = {"object": Observation(self.observe_object, 9), "target": Observation(self.observe_target, 4)}
        self.set_observations(self.observation_terms | seen)

    def tool_motion(self) -> ToolMotion:
        return ToolMotion(keeps_tilt=True, box=self.tool_box, fineness=0.5)

    def heading(self, state: JointState) -> Array:
        x, y = (self.target - state.objects[:, 0, :3])[:, :2].T
        return np.exp(1j * np.arctan2(y, x))

    def observe_tool(self, state: JointState) -> Array:
        lead, motion = np.split(super().observe_tool(state), 2, axis=1)
        return np.hstack([self._in_its_frame(lead, state), self._in_its_frame(motion, state)])

    def observe_object(self, state: JointState) -> Array:
        """Where the tool is from it, and how it is turned and tilted."""
        way = self._in_its_frame(self._from_the_object(state), state)
        facing = self.facing(state) / self.heading(state) ** self.symmetry
        return np.column_stack(
            [
                2 * squashed(way, 2 * self.width),
                np.tanh(2 * way / self.width),
                facing.real,
                facing.imag,
                4 * self.tilt(state),
            ]
        )

    def observe_target(self, state: JointState) -> Array:
        """Its distance from the object, and its bearing in the base's frame."""
        distance = length((self.target - state.objects[:, 0, :3])[:, :2])
        heading = self.heading(state)
        return np.column_stack(
            [distance / (2 * self.width), np.tanh(distance / self.radius), heading.real, heading.imag]
        )

    def left(self, state: JointState) -> Array:
        distance = length((self.target - state.objects[:, 0, :3])[:, :2])
        way = self._in_its_frame(self._from_the_object(state), state) + np.array([_BEHIND * self.width, 0, 0])
        to_get_behind = np.hypot(length(way), 0.2 * self.width)
        return (
            _OF_THE_OBJECT * distance
            + 2 * self.width * self.tilt(state)
            + to_get_behind * (distance / self.radius - 0.3).clip(0, 1)
        )

    def midway(self, problems: Problems, generator: np.random.Generator) -> JointStart:
        """The object is part of the way there, and the tool is low: mostly behind it, but on any side."""
        count = len(problems.yaws)
        way = problems.targets - problems.places
        places = problems.places + generator.uniform(0, 0.7, (count, 1)) * way
        bearings = np.arctan2(-way[:, 1], -way[:, 0]) + generator.vonmises(0, 1.5, count)
        offsets = self.width * generator.uniform(_CLEAR, 1.3 * _CLEAR, count) * np.exp(1j * bearings)
        heights = self.tool_box[0, 2] + self.width * generator.uniform(0.15, 0.6, count)
        points = np.column_stack([places[:, 0] + offsets.real, places[:, 1] + offsets.imag, heights])
        start = self.at_home(count)._replace(positions=self.tool_step.kinematics.solved(points))
        return self.with_object(start, places, problems.yaws)

    def _from_the_object(self, state: JointState) -> Array:
        """The height is from the object at rest, which is surer than a camera's."""
        way = self.tool_position(state.positions) - state.objects[:, 0, :3]
        way[:, 2] += state.objects[:, 0, 2] - self.rest
        return way

    def _in_its_frame(self, vectors: Array, state: JointState) -> Array:
        return turned(vectors, self.heading(state).conj())
