"""The guard's rules, for a batch of robots that are simulated in this process."""

from abc import ABC, abstractmethod

from sim2real.core.arrays import Array
from sim2real.core.robot import Start, State
from sim2real.core.state import Stateful


class BatchRules(Stateful, ABC):
    """The limits and the stops of a kind of robot's `Rules`, with no link to fail.

    Each state is as the robots' sensors show it.
    """

    resumable = True
    """Whether a checkpoint holds all that it remembers."""

    @abstractmethod
    def begin(self, mask: Array, placement: Start, state: State) -> None:
        """Start afresh for the robots under `mask`, which have been put in place."""

    def rearrange(self, obstacles: Array) -> None:
        """Take note that the placement's obstacles have moved."""

    @abstractmethod
    def limit(self, requests: Array, state: State) -> Array:
        """The (batch, channels) requests, held to every limit."""

    @abstractmethod
    def stops(self, state: State) -> dict[int, str]:
        """The robots that the last step has brought to a stop, by row, each with the reason."""
