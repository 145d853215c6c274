"""Simulated joints, scored as a live robot's are: on what their sensors show."""

from sim2real.core.arrays import Array
from sim2real.core.robot import RobotWrapper, Start, State


class MeasuredJoints(RobotWrapper):
    def reset(self, mask: Array, placement: Start) -> State:
        return self._measured(self.robot.sensed(self.robot.reset(mask, placement)))

    def step(self, command: Array) -> State:
        return self._measured(self.robot.sensed(self.robot.step(command)))

    def _measured(self, sensed: State) -> State:
        return sensed
