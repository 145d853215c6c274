"""Robots made of faults that act on a batched model, so that a reference trains on one in a minute.

The faults are those of networks, firmware, motors, batteries and tyres. They share no code with the
forward model, and it has no parameters for most of them. Their sizes suit a Jackal.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from sim2real import load_config
from sim2real.core import geometry
from sim2real.core.arrays import Arrays, select
from sim2real.core.robot import RealRobot
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.simulators.planar import PlanarRobot

TICK = 0.02  # seconds
LIMITS = np.array([1.5, 2.5])  # the task's, in m/s and rad/s
ARM = 0.28  # metres from the centre to a wheel, as turning feels it
POSE_NOISE = 0.001  # m and rad, in a log


class Fault:
    """Turns a (robots, 2) signal of speed and yaw rate into another, every tick."""

    memory = 0
    """Columns of its own, which it changes in place. They are zero at rest."""

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        raise NotImplementedError


# The network


@dataclass
class Late(Fault):
    seconds: float
    memory = property(lambda self: 2 * round(self.seconds / TICK))

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        oldest = memory[:, -2:].copy()
        memory[:] = np.hstack([signal, memory[:, :-2]])
        return oldest


@dataclass
class Outages(Fault):
    """For the share `lost` of the time nothing arrives, and the last command stands."""

    lost: float
    lasting: float
    memory = 3

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        ending = TICK / self.lasting
        chance = np.where(memory[:, 2:], 1 - ending, ending * self.lost / (1 - self.lost))
        memory[:, 2:] = (arrays.uniform(len(signal), 1) + 1) / 2 < chance
        memory[:, :2] = np.where(memory[:, 2:], memory[:, :2], signal)
        return memory[:, :2]


# The firmware


@dataclass
class SlowLoop(Fault):
    """It reads a command only so often."""

    seconds: float
    memory = 3

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        due = memory[:, 2:] <= 0
        memory[:, :2] = np.where(due, signal, memory[:, :2])
        memory[:, 2:] += due * self.seconds - TICK
        return memory[:, :2]


@dataclass
class Coarse(Fault):
    """Commands are rounded to so many levels each way."""

    levels: int

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        return (signal / LIMITS * self.levels).round() / self.levels * LIMITS


@dataclass
class Expo(Fault):
    """A radio transmitter's curve."""

    share: float

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        return signal * (1 - self.share + self.share * (signal / LIMITS) ** 2)


@dataclass
class LeastSpeed(Fault):
    """Small commands are raised to this share of the limits, to get the motors going."""

    share: float

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        least = self.share * LIMITS
        return np.where(abs(signal) > least / 4, np.sign(signal) * np.maximum(abs(signal), least), 0)


@dataclass
class TurnFirst(Fault):
    """Speed gives way, so that no wheel need go faster than `wheel_speed`."""

    wheel_speed: float

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        room = self.wheel_speed - ARM * abs(signal[:, 1])
        return np.column_stack([signal[:, 0].clip(-room, room), signal[:, 1]])


@dataclass
class MovingAverage(Fault):
    seconds: float
    memory = Late.memory

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        memory[:] = np.hstack([signal, memory[:, :-2]])
        return memory.reshape(len(signal), -1, 2).mean(axis=1)


@dataclass
class ShyOfReverse(Fault):
    gain: float
    pause: float
    memory = 1

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        speed = signal[:, :1]
        memory[:] = np.where(speed < 0, memory + TICK, 0)
        return np.column_stack(
            [np.where(speed < 0, self.gain * speed * (memory > self.pause), speed), signal[:, 1]]
        )


@dataclass
class JerkLimit(Fault):
    """An S-curve for the speed (m/s³)."""

    jerk: float
    memory = 2

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        speed, acceleration = memory.T
        gap = signal[:, 0] - speed
        wanted = np.sign(gap) * np.minimum(np.sqrt(1.6 * self.jerk * abs(gap)), 10 * abs(gap))
        acceleration += (wanted - acceleration).clip(-self.jerk * TICK, self.jerk * TICK)
        speed += acceleration * TICK
        return np.column_stack([speed, signal[:, 1]])


# The motors and the battery


@dataclass
class Lag(Fault):
    speed: float
    turn: float
    memory = 2

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        memory += (signal - memory) * -np.expm1(-TICK / np.array([self.speed, self.turn]))
        return memory


@dataclass
class Spring(Fault):
    """Second-order loops (rad/s)."""

    speed: float
    turn: float
    damping: float
    memory = 4

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        value, rate, frequency = memory[:, :2], memory[:, 2:], np.array([self.speed, self.turn])
        rate += TICK * frequency * (frequency * (signal - value) - 2 * self.damping * rate)
        value += TICK * rate
        return value


@dataclass
class WeakBrakes(Fault):
    """Rates for the speed (m/s²)."""

    gaining: float
    losing: float
    memory = 1

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        gap = signal[:, :1] - memory
        reach = TICK * np.where(gap * memory < 0, self.losing, self.gaining)
        memory += gap.clip(-reach, reach)
        return np.column_stack([memory, signal[:, 1]])


@dataclass
class WindUp(Fault):
    """A PI loop for the speed, whose integral goes on growing while the motor is at its limit (m/s²)."""

    limit: float
    integral_gain: float
    memory = 2

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        speed, integral = memory.T
        gap = signal[:, 0] - speed
        integral += TICK * self.integral_gain * gap
        speed += TICK * (6 * gap + integral).clip(-self.limit, self.limit)
        return np.column_stack([speed, signal[:, 1]])


class OfEachWheel(Fault):
    _TO_WHEELS: ClassVar[np.ndarray] = np.array([[1, 1], [-ARM, ARM]])
    _TO_BODY: ClassVar[np.ndarray] = np.linalg.inv(_TO_WHEELS)

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        return self.of_wheels(signal @ self._TO_WHEELS, memory) @ self._TO_BODY

    def of_wheels(self, speeds: np.ndarray, memory: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@dataclass
class Handed(OfEachWheel):
    """Motors that are mounted back to back, and are each weaker one way round."""

    gain: float

    def of_wheels(self, speeds: np.ndarray, memory: np.ndarray) -> np.ndarray:
        return np.where(speeds * [1, -1] > 0, self.gain * speeds, speeds)


@dataclass
class Stiction(OfEachWheel):
    """A wheel starts only when asked for `breakaway` (m/s), and then turns down to a third of that."""

    breakaway: float
    memory = 2

    def of_wheels(self, speeds: np.ndarray, memory: np.ndarray) -> np.ndarray:
        memory[:] = abs(speeds) > np.where(memory, self.breakaway / 3, self.breakaway)
        return speeds * memory


@dataclass
class TiredMotor(OfEachWheel):
    """The left side lags (s)."""

    lag: float
    memory = 1

    def of_wheels(self, speeds: np.ndarray, memory: np.ndarray) -> np.ndarray:
        memory += (speeds[:, :1] - memory) * -math.expm1(-TICK / self.lag)
        return np.column_stack([memory, speeds[:, 1]])


@dataclass
class WoundUpSides(OfEachWheel):
    """As `WindUp`, with a loop for each side. So a change of speed takes from the turn."""

    limit: float
    integral_gain: float
    memory = 4

    def of_wheels(self, speeds: np.ndarray, memory: np.ndarray) -> np.ndarray:
        actual, integral = memory[:, :2], memory[:, 2:]
        gap = speeds - actual
        integral += TICK * self.integral_gain * gap
        actual += TICK * (5 * gap + integral).clip(-self.limit, self.limit)
        return actual


@dataclass
class JerkyLoop(Fault):
    """A loop whose acceleration (m/s²) changes at a limited rate (m/s³). It overshoots, having no
    foresight."""

    jerk: float
    acceleration: float
    memory = 4

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        value, rate = memory[:, :2], memory[:, 2:]
        scale = LIMITS / LIMITS[0]
        wanted = ((signal - value) / 0.15).clip(-self.acceleration * scale, self.acceleration * scale)
        rate += (wanted - rate).clip(-self.jerk * TICK * scale, self.jerk * TICK * scale)
        value += TICK * rate
        return value


@dataclass
class Sag(Fault):
    """The battery loses the share `depth` under a full load, over `seconds`."""

    depth: float
    seconds: float
    memory = 1

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        memory += (abs(signal / LIMITS).mean(axis=1, keepdims=True) - memory) * TICK / self.seconds
        return signal * (1 - self.depth * memory)


# The tyres and the floor


@dataclass
class Scrub(Fault):
    """It loses this share of its turn when it stands, and less as it rolls."""

    share: float

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        speed, turn = signal.T
        return np.column_stack([speed, turn * (1 - self.share * np.exp(-abs(speed) / 0.5))])


@dataclass
class Casters(Fault):
    """They swing round when it changes direction, and twist it by about so many radians."""

    twist: float
    memory = 1

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        speed, turn = signal.T
        swinging = (np.sign(speed) - memory[:, 0]) * abs(speed) / 0.15
        memory[:, 0] += TICK * swinging
        return np.column_stack([speed, turn + self.twist / 2 * swinging])


@dataclass
class Bumps(Fault):
    """A rough floor, which disturbs it by this share of the limits at full speed."""

    share: float
    memory = 2

    def __call__(self, signal: np.ndarray, memory: np.ndarray, arrays: Arrays) -> np.ndarray:
        memory += -memory * TICK / 0.3 + math.sqrt(2 * TICK / 0.3) * arrays.normal(*memory.shape)
        return signal + self.share * memory * LIMITS * abs(signal[:, :1]) / LIMITS[0]


class Drift(NamedTuple):
    """The body's velocity trails its heading by this long. It acts after every other fault."""

    seconds: float


Faults = list[Fault | Drift]

LIBRARY: list[Callable[[Callable[[float, float], float]], Fault | Drift]] = [
    lambda between: Late(between(0.1, 0.35)),
    lambda between: Outages(between(0.05, 0.2), between(0.1, 0.3)),
    lambda between: SlowLoop(between(0.14, 0.3)),
    lambda between: Coarse(round(between(3, 6))),
    lambda between: Expo(between(0.3, 0.7)),
    lambda between: LeastSpeed(between(0.15, 0.3)),
    lambda between: TurnFirst(between(1.2, 1.6)),
    lambda between: MovingAverage(between(0.25, 0.7)),
    lambda between: ShyOfReverse(between(0.4, 0.9), between(0.1, 0.4)),
    lambda between: JerkLimit(between(4, 12)),
    lambda between: Lag(between(0.15, 0.5), between(0.1, 0.35)),
    lambda between: Spring(between(3, 7), between(4, 8), between(0.3, 0.6)),
    lambda between: WeakBrakes(between(1.5, 4), between(0.8, 2)),
    lambda between: WindUp(between(2, 4), between(2, 6)),
    lambda between: Handed(between(0.75, 0.9)),
    lambda between: Stiction(between(0.2, 0.45)),
    lambda between: TiredMotor(between(0.1, 0.3)),
    lambda between: Sag(between(0.2, 0.4), between(0.5, 3)),
    lambda between: Scrub(between(0.3, 0.7)),
    lambda between: Casters(between(0.15, 0.4)),
    lambda between: Bumps(between(0.04, 0.1)),
    lambda between: Drift(between(0.1, 0.3)),
]
"""In the order in which a command meets them."""

NAMED: dict[str, Faults] = {
    "springy": [Late(0.06), Spring(3.5, 4.5, 0.3)],
    "coaster": [Late(0.06), ShyOfReverse(0.5, 0.3), WeakBrakes(3, 0.9), Lag(1e-3, 0.12)],
    "wound-up": [Late(0.08), WoundUpSides(2.0, 5.0)],
    "wound-up-2": [Late(0.14), WoundUpSides(2.8, 9.0), Lag(0.04, 0.04)],
    "jerky": [Late(0.08), JerkyLoop(5, 2.5), Lag(0.06, 0.06)],
    "jerky-2": [Late(0.04), JerkLimit(2.5), Lag(0.1, 0.2)],
    "jerky-3": [Late(0.12), JerkyLoop(9, 3.5), Lag(0.04, 0.08)],
}


def faults_of(robot: str) -> Faults:
    """Those of a named robot; or for `drawn-SEED`, two to four from the library, on an otherwise good one."""
    if robot in NAMED:
        return NAMED[robot]
    generator = np.random.default_rng(int(robot.removeprefix("drawn-")))
    drawn = np.sort(generator.choice(len(LIBRARY), generator.integers(2, 5), replace=False))
    return [Late(0.06), *(LIBRARY[number](generator.uniform) for number in drawn), Lag(0.06, 0.06)]


class FaultyRobot(RealRobot):
    saved = ("arrays", "body", "memory", "sideways")

    def __init__(self, rig: Rig, count: int, faults: Faults) -> None:
        super().__init__(rig, count)
        self.body, self._clock = PlanarRobot(rig, count), 0.0
        self._faults = [fault for fault in faults if isinstance(fault, Fault)]
        self._drift = sum(fault.seconds for fault in faults if isinstance(fault, Drift))
        self.memory = [np.zeros((count, fault.memory)) for fault in self._faults]
        self.sideways = np.zeros(count)

    def reset(self, mask: np.ndarray, placement: Placement) -> RobotState:
        self.memory = [select(mask, 0, memory) for memory in self.memory]
        self.sideways = select(mask, 0, self.sideways)
        return self.body.reset(mask, placement)

    def step(self, command: np.ndarray) -> RobotState:
        velocity = np.mean([self.tick(command) for _ in range(round(self.rig.period / TICK))], axis=0)
        state = self.body.follow(command, self.arrays.asarray(velocity))
        if self.traffic:
            self.traffic["commands"].append(np.array([self._clock, *command[0]]))
            self._clock += self.rig.period
            measured = state.pose[0] + POSE_NOISE * self.arrays.normal(3)
            self.traffic["poses"].append(np.array([self._clock, *measured]))
        return state

    def tick(self, signal: np.ndarray) -> np.ndarray:
        for fault, memory in zip(self._faults, self.memory, strict=True):
            signal = fault(signal, memory, self.arrays)
        speed, yaw_rate = signal.T
        if self._drift:
            self.sideways = self.sideways - TICK * (speed * yaw_rate + self.sideways / self._drift)
        return np.stack([speed, self.sideways, yaw_rate], axis=1)


class Driver:
    """One of those robots, as a user's driver. It has no lidar."""

    def __init__(self, robot: str, seed: int = 0) -> None:
        rig = Rig(load_config("jackal").spec, TICK)
        self._robot = FaultyRobot(rig, 1, faults_of(robot))
        self._robot.arrays.seed(seed)
        self._pose = np.zeros(3)
        self._command = np.zeros((1, 2))

    def send(self, command: np.ndarray) -> None:
        self._command = np.array([command])

    def advance(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK)):
            self._pose = geometry.advance(self._pose, self._robot.tick(self._command)[0], TICK)

    def read(self) -> dict[str, np.ndarray]:
        return {"pose": self._pose + POSE_NOISE * self._robot.arrays.normal(3)}

    def close(self) -> None: ...
