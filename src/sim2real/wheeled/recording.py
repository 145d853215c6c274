"""Drive a base about its area, for a log."""

from collections.abc import Iterator

import numpy as np

from sim2real.control.episodes import endless_steps
from sim2real.control.task_env import TaskEnv
from sim2real.core.arrays import Array
from sim2real.core.playing import Player
from sim2real.core.robot import Robot
from sim2real.core.seeds import derive
from sim2real.logs.excitation import Excitation
from sim2real.wheeled.fence import Fence
from sim2real.wheeled.framed import FramedRobot
from sim2real.wheeled.rig import Rig, RobotState
from sim2real.wheeled.stopping import stopping_trials

_SUSTAINED = 2.0  # seconds
_CREEP = 0.15  # of the top speed


def with_signals(robot: Robot, fence: Fence, command_bounds: np.ndarray, seed: int) -> Iterator[None]:
    """Find how the robot stops, and then follow test signals for ever, a step for each item."""
    assert isinstance(robot.rig, Rig)
    robot.arrays.seed(seed)
    state = yield from stopping_trials(robot, robot.start(), fence)
    drive = robot.rig.drive
    manoeuvres = np.array([*drive.manoeuvres(*command_bounds).values()])[:, drive.axes]
    wanted = np.unique(np.vstack([manoeuvres, -manoeuvres]), axis=0)  # a policy may learn to drive backwards
    generator = np.random.default_rng(derive(seed, "signals"))
    signals = Excitation(
        fence.limits, wanted, robot.rig.period, generator, _interludes(fence, robot.rig.period)
    )
    for signal in signals:
        command = fence.steer(signal if fence.may_reverse else _mostly_forwards(signal, fence), state)
        signals.note(command)
        state = robot.step(command[None])
        yield


def with_player(env: TaskEnv, player: Player, fence: Fence, seed: int) -> Iterator[None]:
    """Drive by a policy for ever, a step for each item. The fence keeps it in, unless there are walls."""
    robot = env.robot.robot if isinstance(env.robot, FramedRobot) else env.robot
    assert isinstance(robot.rig, Rig)

    def from_the_centre() -> RobotState:
        return env.robot.from_centre(env.state) if isinstance(env.robot, FramedRobot) else env.state

    def fenced(observation: Array) -> Array:
        command = env.command_for(player.act(observation)[0])
        return env.action_for(fence.steer(command, from_the_centre()))[None]

    if not robot.rig.walls:
        robot.arrays.seed(seed)
        yield from stopping_trials(robot, robot.start(), fence)
    for _ in endless_steps(env, player if robot.rig.walls else player._replace(act=fenced), seed):
        fence.note(from_the_centre())
        yield


def _interludes(fence: Fence, period: float) -> list[np.ndarray]:
    """Give sequences of commands for what random signals are too brief to show.

    They are the sharpest turns at top speed, held to each side, where a policy may stay; and a creep that
    fades to nothing, which shows the dead band.
    """
    steps = round(_SUSTAINED / period)
    interludes = []
    for way in (1, -1) if fence.may_reverse else (1,):
        shares = np.zeros((3, steps, len(fence.limits)))
        shares[:2, :, 0] = way
        shares[:2, :, -1] = [[1], [-1]]
        shares[2, :, 0] = way * np.linspace(_CREEP, 0, steps)
        interludes.append(fence.limits * shares.reshape(3 * steps, -1))
    return interludes


def _mostly_forwards(signal: np.ndarray, fence: Fence) -> np.ndarray:
    """Mirror a speed that is too fast backwards. Clipping it would leave half of a recording at a creep."""
    speed = signal[0]
    fastest_back = fence.least[0]
    return np.array([max(speed, 2 * fastest_back - speed), *signal[1:]])
