"""What an owner would write in place of learning. Each has the policy's action term, speeds and guard."""

import numpy as np

from sim2real.control.task_env import TaskEnv
from sim2real.tasks.tool import length


class Script:
    """It plays a batch of robots on what they sense. `gains` are what is tuned."""

    def __init__(self, env: TaskEnv, *gains: float) -> None:
        self.env = env
        self.task = env.task
        self.gains = gains
        self.phase = np.zeros(env.count, int)

    def reset(self, rows: np.ndarray) -> None:
        self.phase[rows] = 0

    def act(self, observation: np.ndarray) -> np.ndarray:
        state = self.env.robot.sensed(self.env.state)
        self.tool = self.task.tool_position(state.positions)
        self.sent = self.task.tool_position(state.commands)
        return np.float32(self.action(state))

    def action(self, state) -> np.ndarray:  # noqa: ANN001
        raise NotImplementedError

    def stepping(self, shift: np.ndarray) -> np.ndarray:
        """The three actions for that shift of the tool, shortened to its top speed."""
        shares = shift / self.task.command_high[:3]
        shares /= abs(shares).max(axis=1, keepdims=True).clip(min=1)
        fine = self.task.tool_motion().fineness
        return np.sign(shares) * (np.sqrt(fine**2 + 4 * (1 - fine) * abs(shares)) - fine) / (2 - 2 * fine)


class Reach(Script):
    """Inverse kinematics, with feedback on the error and on its integral. It needs `task.action: target`."""

    integral = 0.0

    def action(self, state) -> np.ndarray:  # noqa: ANN001
        proportional, integral = self.gains
        goal = state.positions
        for _ in range(4):
            way = self.task.target - self.task.tool_position(goal)
            goal = self.task.kinematics.moved(goal, way / (length(way)[:, None] / 0.1).clip(min=1))
        error = goal - state.positions
        is_near = abs(error) < 0.1  # so that it does not wind up on the way
        self.integral = self.integral + integral * error * is_near * self.task.rig.period
        return self.env.action_for(goal + proportional * error + self.integral)


class Push(Script):
    """Get behind the cube from above, and push along the line to the target. Start again if it strays."""

    def action(self, state) -> np.ndarray:  # noqa: ANN001
        speed, behind, steering = self.gains
        task = self.task
        way = task._in_its_frame(self.tool - state.objects[:, 0, :3], state)
        distance = length((task.target - state.objects[:, 0, :3])[:, :2])
        lead = task._in_its_frame(self.sent - self.tool, state)
        low = task.tool_box[0, 2] + 0.002 - self.tool[:, 2]
        is_lined_up = (abs(way[:, 1]) < 0.008) & (abs(way[:, 0] + behind) < 0.012)
        self.phase = np.where((self.phase == 0) & is_lined_up & (low > -0.008), 1, self.phase)
        self.phase = np.where((abs(way[:, 1]) > 0.025) | (way[:, 0] > 0), 0, self.phase)
        is_clear = (way[:, 0] < 0.012 - behind) & (abs(way[:, 1]) < 0.015)
        rising = np.where(is_clear, low, task.rest + 0.04 - self.tool[:, 2])
        may_cross = is_clear | (rising < 0.015)
        approach = 0.4 * np.column_stack([may_cross * (-behind - way[:, 0]), may_cross * -way[:, 1], rising])
        onwards = np.minimum(speed * task.rig.period, 0.25 * distance)
        pushing = np.column_stack([onwards, -steering * (way[:, 1] + lead[:, 1] / 2), 0.3 * low])
        shift = np.where(self.phase[:, None] == 1, pushing, approach)
        backing = np.array([-0.004, 0, 0]) * (way[:, :1] > -behind)
        return self.stepping(np.where(distance[:, None] < 0.009, backing, shift))


class PickPlace(Script):
    """Over the cube, down, shut, up, over the target, down, open."""

    def action(self, state) -> np.ndarray:  # noqa: ANN001
        (tolerance,) = self.gains
        task = self.task
        phase = self.phase
        goal = np.where(phase[:, None] < 4, task.object_place(state), task.target)
        goal[:, 2] = task.rest + np.where(np.isin(phase, (0, 3, 4)), 0.055, 0.002)
        askew = np.angle(task._misalignment(state)) / task.symmetry
        has_arrived = (length(goal - self.tool) < np.where(phase == 3, 0.03, tolerance)) & (abs(askew) < 0.1)
        self.phase = (phase + np.where(phase == 2, task.is_held, has_arrived)).clip(max=6)
        self.phase = np.where(np.isin(phase, (3, 4, 5)) & ~task.is_held, 0, self.phase)
        shift = 0.8 * (goal - self.sent) + 0.2 * (goal - self.tool) * 2
        turn = -0.3 * askew / task.command_high[3]
        return np.column_stack([self.stepping(shift), turn, np.where(np.isin(phase, (2, 3, 4, 5)), -1, 1)])
