"""What the guard must be told about a kind of robot."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeAlias

import numpy as np

from sim2real.safety.settings import BaseGuardSettings

Command: TypeAlias = tuple[float, ...]
"""A number for each channel."""

Surroundings: TypeAlias = Any
"""What the robot's sensors say at one moment, in the embodiment's own terms."""


class Occasion(Enum):
    """Why the robot is not being driven."""

    PAUSE = auto()
    """Its program has asked for nothing, or for a rest."""
    FAULT = auto()
    END = auto()
    """The guard is disabled or ending, and will leave the robot to itself."""


@dataclass(frozen=True)
class Stop:
    """How a robot is being brought to rest. This simplest kind is one command, chosen once."""

    command: Command
    """Empty where nothing is known to be safe to send."""
    is_done: bool = True
    """Whether that command may be left with the robot. Until then, the guard must go on."""
    damps: bool = False
    """Whether the servos should let go."""

    def after(self, elapsed: float, around: Surroundings, occasion: Occasion) -> "Stop":
        """The same stop, `elapsed` seconds on."""
        return self


class Rules(ABC):
    """One kind of robot's limits and stops, as pure functions. Times are seconds on the guard's clock."""

    period: float
    """Seconds from one command to the next."""
    settling = 0.0
    """The longest that one of its stops takes to be done."""

    @abstractmethod
    def safe_command(self, around: Surroundings) -> Command:
        """The best stop that is only one command. It is empty if nothing is known to be safe to send."""

    def last_resort(self, around: Surroundings) -> Command:
        """The command that a program sends to the robot itself, when its guard may have died."""
        return self.safe_command(around)

    def may_be_left(self, around: Surroundings) -> bool:
        """Whether the robot's stop is done, so that the `last_resort` would only undo it."""
        return False

    def stop(self, last: Command, around: Surroundings) -> Stop:
        """Begin to stop a robot whose last command was `last`."""
        return Stop(self.safe_command(around))

    def resting_request(self, around: Surroundings) -> Command:
        """What a program asks for when it wants a stop. After that it may fall silent."""
        return self.safe_command(around)

    @abstractmethod
    def missing(self, around: Surroundings, now: float) -> str:
        """The first sensor that driving needs and lacks, as a reason to stop; or nothing."""

    def sensor_fault(self, around: Surroundings) -> str:
        """What shows that a sensor is wrong, so that there is no use in waiting for it; or nothing."""
        return ""

    @abstractmethod
    def trespass(self, around: Surroundings) -> str:
        """Why the robot should not be where it is; or nothing. Getting there stops it. It may come back."""

    @abstractmethod
    def is_mishap(self, around: Surroundings) -> bool:
        """Whether the robot has fallen or crashed, so that putting it back would mend a stop."""

    @abstractmethod
    def limit(self, request: Command, last: Command, elapsed: float, around: Surroundings) -> Command:
        """`request`, held to every limit. `last` was let through `elapsed` seconds ago.

        What comes out as the resting request begins a stop.
        """


def command_from(numbers: np.ndarray) -> Command:
    return tuple(numbers.tolist())


def overdue(complaint: str, seconds: float, settings: BaseGuardSettings, key: str) -> str:
    """`complaint` with its figures, if `seconds` is over the timeout `key`; or nothing."""
    timeout = getattr(settings, key)
    if timeout is None or seconds <= timeout:
        return ""
    if seconds == math.inf:
        return complaint
    return f"{complaint} for {seconds:.2f} s (real.guard.{key} is {timeout:g})"
