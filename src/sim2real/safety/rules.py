"""What the guard must be told about a kind of robot."""

import math
from abc import ABC, abstractmethod
from typing import Any, TypeAlias

from sim2real.safety.settings import BaseGuardSettings

Command: TypeAlias = tuple[float, ...]
"""A number for each channel."""

Surroundings: TypeAlias = Any
"""What the robot's sensors say at one moment, in the embodiment's own terms."""


class Rules(ABC):
    """Pure functions. Times are seconds on the guard's clock."""

    period: float
    """From one command to the next."""
    settling = 0.0
    """For how long a guard that is ending keeps up its stop."""

    @abstractmethod
    def safe_command(self, around: Surroundings) -> Command:
        """What stops the robot from here. It is empty if nothing is known to be safe to send."""

    def parting_command(self, around: Surroundings) -> Command:
        """A stop that may be left with the robot, where the safe one would have to be kept up."""
        return self.safe_command(around)

    def resting_request(self, around: Surroundings) -> Command:
        """What a program asks for when it wants a stop. After that it may fall silent."""
        return self.parting_command(around)

    def keeps_a_stop(self) -> bool:
        """Whether a stop is chosen once. To hold a sagging arm wherever it now is would let it sink."""
        return True

    @abstractmethod
    def missing(self, around: Surroundings, now: float) -> str:
        """The first sensor that driving needs and lacks, as a reason to stop; or nothing."""

    @abstractmethod
    def trespass(self, around: Surroundings) -> str:
        """Why the robot should not be where it is; or nothing. Getting there stops it. It may come back."""

    @abstractmethod
    def limit(self, request: Command, last: Command, elapsed: float, around: Surroundings) -> Command:
        """`request`, held to every limit. `last` was let through `elapsed` seconds ago."""


def overdue(complaint: str, seconds: float, settings: BaseGuardSettings, key: str) -> str:
    """`complaint` with its figures, if `seconds` is over the timeout `key`; or nothing."""
    timeout = getattr(settings, key)
    if timeout is None or seconds <= timeout:
        return ""
    if seconds == math.inf:
        return complaint
    return f"{complaint} for {seconds:.2f} s (real.guard.{key} is {timeout:g})"
