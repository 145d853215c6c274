"""What only a learner meets: a model of the guard, and charges for leaning on it, for rough commands, and
for going beyond the data."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from sim2real.core.arrays import Array, namespace
from sim2real.core.robot import State


class GuardModel(ABC):
    """As much of the guard as is cheap enough to train through."""

    @abstractmethod
    def allowed(self, command: Array, sensed: State) -> tuple[Array, Array]:
        """The commands that it lets through, and for which robots it has stepped in."""


class Shaping:
    """Changes a learner's commands, reward and smooth cost.

    Each charge takes a share of what a step earned. So none needs the rewards' scale, or makes it pay to end
    an episode.
    """

    def __init__(
        self,
        guard: GuardModel | None = None,
        smoothness: float = 0.0,
        novelty: Callable[[State], Array] | None = None,
    ) -> None:
        """`novelty` says how far states are beyond the data, where the simulator cannot say so itself."""
        self._novelty = novelty
        self._guard = guard
        self._smoothness = smoothness
        self._has_stepped_in: Array = None
        self.terms: dict[str, Array] = {}
        """Of the last step's reward."""

    def allowed(self, command: Array, sensed: State) -> Array:
        if self._guard:
            command, self._has_stepped_in = self._guard.allowed(command, sensed)
        return command

    def reward(self, reward: Array, action: Array, last_action: Array) -> Array:
        """The reward, less its charges. A step in which the guard steps in earns nothing."""
        if self._smoothness:
            roughness = ((action - last_action) ** 2).mean(axis=1)
            kept = namespace(reward).exp(-self._smoothness * roughness)
            reward = self._charged("roughness", reward, 1 - kept)
        if self._guard:
            reward = self._charged("guarded", reward, self._has_stepped_in)
        return reward

    def smooth_cost(self, smooth_cost: Array, state: State) -> Array:
        return smooth_cost + self._novelty(state) if self._novelty else smooth_cost

    def _charged(self, name: str, reward: Array, share: Array) -> Array:
        charge = reward.clip(min=0) * share
        self.terms[f"reward/{name}"] = -charge
        return reward - charge
