"""The interface of a forward model: what the real robot would do with a command."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from sim2real.core.arrays import Array, Arrays
from sim2real.core.state import Stateful
from sim2real.core.stored import Stored, stored_as
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.stretches import SETTLING


class Prediction(NamedTuple):
    velocity: Array
    """The mean over the period."""
    uncertainty: Array = 0.0
    """As a share of a large velocity."""


class ForwardModel(Stateful, ABC):
    """Predicts for a batch of robots. `history` is (batch, `history_length`, channels), newest first."""

    history_length: int
    catch_up = 2.0
    """How fast the simulator makes up the motion that it has fallen behind by (1/s)."""
    blend = 1.0
    """The share of the corrected command in the one that the simulator gets."""

    def begin(self, mask: Array) -> None:
        """Draw whatever differs from episode to episode, under `mask`."""

    def synchronise(self, mask: Array, velocity: Array, history: Array) -> None:
        """Under `mask`, take the simulator's `velocity` in place of the model's own state."""

    def lead_in(self, everyone: Array, velocity: Array, commands: Array) -> None:
        """Set the state for a motion under way, from its last `velocity` and a long history of `commands`."""
        self.synchronise(everyone, velocity, commands[:, : self.history_length])

    @abstractmethod
    def predict(self, history: Array, simulated: Array) -> Prediction:
        """The motion under the newest command. `simulated` is the simulator's last velocity."""


class ForwardFit(Stored):
    """A forward model's numbers. They belong to the robot, and serve every simulator."""

    history_length: int = stored_as("ages")
    """How many of the last commands it sees."""
    command_timeout: float | None = None
    """The robot stops when commands have been silent for this long (s). Only a log's can be."""
    exact: bool = False
    """Whether the simulator's body is given all of the predicted motion, or only steered after it."""

    @property
    def settling(self) -> float:
        """The seconds of commands that bring its hidden state to the robot's."""
        return SETTLING

    @abstractmethod
    def model(self, physical: WheeledModel, count: int, arrays: Arrays, stochastic: bool) -> ForwardModel: ...
