"""Shifts a base's poses from the arena's centre, which simulators and the guard use, to the task's frame."""

from sim2real.core.arrays import Array
from sim2real.core.robot import Robot, RobotWrapper
from sim2real.wheeled.rig import Placement, RobotState


class FramedRobot(RobotWrapper):
    def __init__(self, robot: Robot, centre: tuple[float, float]) -> None:
        """`centre` is the arena's, in the task's frame."""
        super().__init__(robot)
        self._shift = self.arrays.asarray([*centre, 0])
        self._shift_of_walls = self.arrays.asarray([*centre, *centre])

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        pose, velocity, obstacles, walls = placement
        shifted = Placement(
            pose - self._shift, velocity, obstacles - self._shift, walls - self._shift_of_walls
        )
        return self._in_frame(self.robot.reset(mask, shifted))

    def step(self, command: Array) -> RobotState:
        return self._in_frame(self.robot.step(command))

    def sensed(self, state: RobotState) -> RobotState:
        return self._in_frame(self.robot.sensed(self.from_centre(state)))

    def rearrange(self, obstacles: Array) -> None:
        self.robot.rearrange(obstacles - self._shift)

    def unpause(self) -> RobotState | None:
        state = self.robot.unpause()
        return state and self._in_frame(state)

    def from_centre(self, state: RobotState) -> RobotState:
        return state._replace(pose=state.pose - self._shift)

    def _in_frame(self, state: RobotState) -> RobotState:
        return state._replace(pose=state.pose + self._shift)
