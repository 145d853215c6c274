"""What the nodes must be told about a kind of robot."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sim2real.core.own_streams import OwnStream
from sim2real.core.robot import BaseRig, State
from sim2real.core.topics import Topic
from sim2real.core.transport import Transport
from sim2real.safety.motors import Motors
from sim2real.safety.rules import Command, Rules, Surroundings
from sim2real.safety.settings import BaseGuardSettings


class Findings(NamedTuple):
    """What `check` finds of a link, as lists of sentences."""

    problems: list[str]
    """Why the robot cannot be driven."""
    warnings: list[str]
    facts: list[str]

    def extend(self, other: "Findings") -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours.extend(theirs)


class Sensors(ABC):
    """Keeps the newest of each stream."""

    on_row: Callable[[str, np.ndarray], None] = staticmethod(lambda stream, row: None)
    """Is given each row that a log should hold."""
    changed_at = -math.inf
    """When the link's `motion_stream` last said something new, by the transport's monotonic clock."""

    @property
    @abstractmethod
    def anchored(self) -> bool:
        """Whether `anchor` has been called."""

    @abstractmethod
    def anchor(self) -> None:
        """Measure from where the robot now is, since odometry may start anywhere."""

    def note(self, command: Command, moving: bool) -> None:
        """Remember the command that the guard has just let through, and whether it is anything but a stop."""

    def note_setpoint(self, setpoint: Command) -> None:
        """Remember the setpoint that the robot has just been sent, on the way to that command."""

    @abstractmethod
    def state(self, time: float) -> State:
        """The robot's state at `time`, for a task, as a batch of one."""

    @abstractmethod
    def surroundings(self) -> Surroundings:
        """The newest readings, for the guard's rules."""

    @abstractmethod
    def at_rest(self) -> bool: ...

    @abstractmethod
    def forget(self) -> None:
        """Drop what has been heard of the robot's motion."""

    @abstractmethod
    def start_over(self) -> None:
        """Drop all that would make a robot that was moved by hand look faulty. The anchor stays."""

    @abstractmethod
    def heard_since(self, moment: float) -> bool:
        """Whether every stream has been heard since `moment`, by the transport's monotonic clock."""

    @abstractmethod
    def retreat(self) -> Command | None:
        """A slow command that leads away from what is near, or None where there is room."""

    @abstractmethod
    def findings(self) -> Findings:
        """What the samples so far show about the sensors."""

    def close(self) -> None:
        """Release whatever it has opened beside the transport."""


class Link(ABC):
    """One robot's topics, sensors and rules. It is pickled for the guard's process."""

    rig: BaseRig
    guard: BaseGuardSettings
    between_episodes: str
    own_streams: Mapping[str, OwnStream]
    """Those that only the task reads."""
    motion_stream: str
    """The stream that must change while the robot is driven."""

    @abstractmethod
    def command(self) -> Topic:
        """The topic of commands to the robot. Its value is a `Command`."""

    @abstractmethod
    def request(self) -> Topic:
        """The topic of commands to the guard. Its value is a `Command`."""

    def allowed(self) -> Topic | None:
        """The topic of the commands that the guard let through, where the robot gets setpoints instead."""
        return None

    def overheard(self, transport: Transport) -> Topic:
        """The topic on which someone else's commands are heard."""
        return self.command()

    def motors(self, transport: Transport, sensors: Sensors) -> Motors:
        """Open the guard's output to the robot. `sensors` are the guard's own."""
        return Motors(transport.publisher(self.command()))

    def command_interfaces(self) -> tuple[str, ...]:
        """What each number of a command is to ros2_control, such as `elbow/position`. A base has none."""
        return ()

    @abstractmethod
    def streams(self) -> dict[str, Topic]:
        """The sensors' topics, under the names that a driver's `read` uses. Each value is a `Sample`."""

    def introduce_to(self, transport: Transport) -> None:
        """Let a transport learn what it must of the robot, before any of its topics is opened."""
        streams = self.streams()
        transport.meet([self.command(), *streams.values()], streams.get(self.motion_stream))

    def optional_streams(self) -> dict[str, Topic]:
        """As `streams`, for the sensors that may be silent."""
        return {}

    @property
    def has_speeds(self) -> bool:
        """Whether any command is a speed. Damping may not stop such a joint, so it is sent its stop too."""
        return any(channel.unit.endswith("/s") for channel in self.rig.channels)

    def damping(self) -> Topic | None:
        """The topic that tells servos whether to let go, for a robot whose servos should in a stop."""
        return None

    def key_of(self, stream: str) -> str:
        """A stream's name under `real.topics`."""
        return stream

    @abstractmethod
    def e_stop(self) -> Topic: ...

    @abstractmethod
    def joy(self) -> Topic:
        """The joystick's topic. Its value is the buttons."""

    @abstractmethod
    def timeout(self, stream: str) -> float:
        """The longest that the guard lets a stream be silent (s)."""

    @abstractmethod
    def from_driver(self, stream: str, numbers: np.ndarray) -> Any:
        """A sample's value, from what a driver read. Raises ValueError if that cannot be one."""

    @abstractmethod
    def is_brisk(self, command: Command) -> bool:
        """Whether any robot that works would move under `command`."""

    @abstractmethod
    def sensors(self, transport: Transport, for_guard: bool = False) -> Sensors:
        """Subscribe to the sensors. Only those `for_guard` remember what is no longer in view."""

    @abstractmethod
    def rules(self, wary: bool = False) -> Rules:
        """The guard's rules. `wary` ones are for a robot that no longer moves as it was measured to."""
