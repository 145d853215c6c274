"""The inverse model: the command that makes a simulator move as wanted."""

import numpy as np

from sim2real.core.arrays import Array, Arrays, namespace
from sim2real.core.fusion import fused
from sim2real.core.robot import Robot
from sim2real.grounding.network import MlpEnsemble, regress
from sim2real.wheeled.drives.base import HEADROOM, Drive
from sim2real.wheeled.rig import RobotState

ROBOTS = 32
"""How many simulated robots to learn from at once."""

_STEPS = 400  # each robot's


class InverseModel:
    """Kinematics, plus a network for the simulator's inertia and slip.

    It does not see the simulator's last command. Given that, it learns to repeat it wherever
    motion says little about the command, and drifts away once its own answers are fed back.
    """

    def __init__(self, network: MlpEnsemble | None, drive: Drive, arrays: Arrays) -> None:
        self._network = network and network.map(arrays.asarray)
        self._drive = drive
        self._scale = arrays.asarray(drive.motion_scale)
        self._limits = arrays.asarray(drive.limits)

    def command(self, wanted: Array, state: RobotState) -> Array:
        if not self._network:
            return self._by_kinematics(wanted)
        correction = self._network(_inputs(wanted, state, self._scale, self._drive.axes))[0] * self._limits
        return self._drive.clamp(self._by_kinematics(wanted) + correction, HEADROOM)

    @fused
    def _by_kinematics(self, wanted: Array) -> Array:
        return self._drive.command_for(wanted)


def learn_inverse(simulator: Robot, drive: Drive, generator: np.random.Generator) -> MlpEnsemble:
    """Drive at random, and learn each command from the motion that it turned out to cause."""
    period = simulator.rig.period
    shape = (simulator.count, len(drive.channels))
    state = simulator.start()
    command = np.zeros(shape)
    trend = np.zeros(shape)
    vigour = np.geomspace(0.3, 4, simulator.count)[:, None] * drive.limits * period  # gentle to abrupt
    inputs = []
    corrections = []
    for _ in range(_STEPS):
        inward = generator.normal(size=shape) - 0.7 * command / drive.limits
        trend = np.where(generator.random(shape) < 3 * period, inward, trend)
        command = drive.clamp(command + vigour * (trend + generator.normal(size=shape)), 1.1)
        before = state
        state = simulator.step(command.astype(np.float32))
        inputs.append(_inputs(state.velocity, before, drive.motion_scale, drive.axes))
        corrections.append((command - drive.command_for(state.velocity)) / drive.limits)

    def loss(output: Array, target: Array) -> Array:
        return ((output - target) ** 2 + 1e-4).sqrt()  # a median: where motors stall, many commands fit

    return regress(
        np.concatenate(inputs), np.concatenate(corrections), loss, len(drive.channels), 2000, generator
    )


def _inputs(wanted: Array, state: RobotState, scale: Array, commanded: slice) -> Array:
    xp = namespace(wanted)
    yaw = state.pose[:, 2:]
    change = ((wanted - state.velocity) / scale)[:, commanded].clip(-0.5, 0.5)
    # PyBullet's friction varies with the heading, four times a turn.
    parts = [
        state.velocity / scale,
        (wanted / scale)[:, commanded],
        4 * change,
        xp.sin(4 * yaw),
        xp.cos(4 * yaw),
    ]
    return xp.concatenate(parts, axis=1)
