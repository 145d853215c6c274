"""The interface of every robot, whether it is simulated or real."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.state import Stateful

State: TypeAlias = Any
"""A named tuple with an array for each state stream, and in each array a row for each robot."""

Start: TypeAlias = Any
"""A named tuple of such arrays, which says how a simulator begins an episode."""

Traffic: TypeAlias = dict[str, list[np.ndarray]]
"""Messages as they passed, by stream. Each is a row of its time and its values."""


class Channel(NamedTuple):
    """One number of a command."""

    name: str
    unit: str
    column: str
    """Its heading in a log."""


class Guarding(NamedTuple):
    """What the guard did in the last step, with a row for each robot."""

    commands: Array
    """Those that it let through."""
    changed: Array
    """Whether they differ from those that were asked for."""
    stopped: Array
    """Whether it stopped the robot, and so ended its episode."""


class BaseRig(ABC):
    """A robot, set up for a task: what it takes and what it gives."""

    period: float
    """Seconds from one command to the next."""

    @property
    @abstractmethod
    def channels(self) -> tuple[Channel, ...]: ...

    @abstractmethod
    def clamp(self, command: Array) -> Array:
        """`command`, held to the hardware's limits."""

    @abstractmethod
    def safe_command(self, state: State) -> Array:
        """The command that stops each robot. It need not be zero, which would swing an arm home."""

    @abstractmethod
    def blank_state(self, count: int, arrays: Arrays) -> State:
        """Zeros, in the shape of each stream."""

    @abstractmethod
    def home(self, count: int, arrays: Arrays) -> Start:
        """Where a simulator begins, unless a task says otherwise."""

    @abstractmethod
    def state_near(self, start: Start, arrays: Arrays) -> State:
        """A random state that each robot might come to from its start, to try a task on with no simulator."""


class Robot(Stateful, ABC):
    """`count` bodies that take a command every period. A single robot is a batch of one."""

    def __init__(self, rig: BaseRig, count: int, arrays: Arrays | None = None) -> None:
        self.rig = rig
        self.count = count
        self.arrays = arrays or Arrays()

    @property
    def resumable(self) -> bool:
        """Whether a checkpoint holds the bodies' state. If not, their episodes restart on resuming."""
        return True

    @abstractmethod
    def reset(self, mask: Array, placement: Start) -> State:
        """Begin again for the bodies under `mask`, and return the state of all."""

    @abstractmethod
    def step(self, command: Array) -> State:
        """Follow a (batch, channels) command for one period."""

    def sensed(self, state: State) -> State:
        """The newest state as the robot's own sensors show it, where a simulation knows better."""
        return state

    def rearrange(self, obstacles: Array) -> None:
        """Move the obstacles that a simulation's `Start` placed. A physical robot ignores this."""

    def uncertainty(self) -> Array:
        """How unsure a grounded simulator was of its last step, as a share of a large velocity."""
        return 0.0

    def own_streams(self) -> dict[str, Array] | None:
        """The newest reading of each stream that only the task reads. None in a simulator."""
        return None

    def guarding(self) -> Guarding | None:
        """What the guard did in the last step. None for a robot with no guard, as in training."""
        return None

    def pause(self) -> None:
        """Prepare for a long wait before the next step. A robot that lives in real time stops meanwhile."""

    def unpause(self) -> State | None:
        """End a pause, and give the state that a real-time robot has come to. A simulator gives None."""
        return None

    def close(self) -> None:
        """Stop, and release what the back end holds."""

    def start(self, placement: Start | None = None) -> State:
        """Reset every body."""
        everyone = self.arrays.flags(self.count, True)
        return self.reset(everyone, placement or self.rig.home(self.count, self.arrays))

    def blank_state(self) -> State:
        return self.rig.blank_state(self.count, self.arrays)


class Simulator(Robot):
    """A robot whose body can be moved as no command would move it."""

    @abstractmethod
    def step(self, command: Array, slip: Array | None = None) -> State:
        """Follow a command for one period, with the velocity `slip` added to each body's own."""

    @abstractmethod
    def follow(self, command: Array, velocity: Array) -> State:
        """Step, and give each body whatever it lacks of a mean `velocity`, unless something blocks it."""


class RealRobot(Robot):
    """A robot that is known only through its messages."""

    traffic: Traffic | None = None
    """Set by a recorder, to be given the first body's messages."""


class RobotWrapper(Robot):
    """Another robot, but for what a subclass changes."""

    saved: ClassVar[tuple[str, ...]] = ("robot",)

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot.rig, robot.count, robot.arrays)
        self.robot = robot

    @property
    def resumable(self) -> bool:
        return self.robot.resumable

    def reset(self, mask: Array, placement: Start) -> State:
        return self.robot.reset(mask, placement)

    def step(self, command: Array) -> State:
        return self.robot.step(command)

    def sensed(self, state: State) -> State:
        return self.robot.sensed(state)

    def rearrange(self, obstacles: Array) -> None:
        self.robot.rearrange(obstacles)

    def uncertainty(self) -> Array:
        return self.robot.uncertainty()

    def guarding(self) -> Guarding | None:
        return self.robot.guarding()

    def own_streams(self) -> dict[str, Array] | None:
        return self.robot.own_streams()

    def pause(self) -> None:
        self.robot.pause()

    def unpause(self) -> State | None:
        return self.robot.unpause()

    def close(self) -> None:
        self.robot.close()
