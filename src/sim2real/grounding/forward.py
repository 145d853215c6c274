"""The interface of a forward model: what the real robot would do with a command."""

from abc import ABC, abstractmethod

from sim2real.core.arrays import Array
from sim2real.core.state import Stateful


class ForwardModel(Stateful, ABC):
    """Predicts for a batch of robots. `history` is (batch, `ages`, 2) commands, newest first."""

    ages: int
    catch_up = 2.0
    """How fast the simulator makes up the motion that it has fallen behind by (1/s)."""
    blend = 1.0
    """The share of the transformed command in the one that the simulator gets."""
    doubt: Array = 0.0

    def begin(self, mask: Array) -> None:
        """Draw whatever differs from episode to episode, under `mask`."""

    def seat(self, mask: Array, velocity: Array, history: Array) -> None:
        """Under `mask`, take the simulator's `velocity` in place of the model's own state."""

    @abstractmethod
    def predict(self, history: Array, simulated: Array) -> Array:
        """The mean body velocity under the newest command. `simulated` is the simulator's last."""
