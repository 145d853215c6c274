"""A vectorised environment: a batch of episodes, as learners and evaluation see any."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.core.mirror import Symmetry
from sim2real.core.spaces import Spaces
from sim2real.core.state import Stateful


class Transition(NamedTuple):
    """What one step led to. `observation` is the true last one where an episode ended."""

    observation: Array
    reward: Array
    cost: Array
    continuous_cost: Array
    terminated: Array
    truncated: Array

    @property
    def ended(self) -> Array:
        return self.terminated | self.truncated


class EpisodeMetrics(NamedTuple):
    """What an environment can tell of its episodes, beyond totals. Both parts are plain data."""

    measures: dict[str, Any]
    """For an evaluation's result."""
    examples: list[Any]
    """For its embodiment to draw."""


class NotRepeatable(Exception):
    """A checkpoint could not bring back the episodes in flight."""


class VecEnv(Stateful, ABC):
    """`count` rows that advance together, each an agent in an episode."""

    count: int
    resumable = True
    """Whether a checkpoint holds the episodes in flight."""
    arrays: Arrays
    spaces: Spaces
    symmetry: Symmetry | None = None
    """Between left and right, for a learner."""

    @property
    def idle(self) -> Array | None:
        """The rows whose next step is not a real one and pays nothing, if there can be such.

        An agent that has left its episode is idle, and so is a row that takes a step to restart.
        """
        return None

    @property
    def has_given_cost(self) -> bool:
        """False while every cost so far was missing, and only taken for zero."""
        return True

    @abstractmethod
    def reset(self, seed: int) -> Array:
        """Begin every episode from `seed`, and return the observations."""

    @abstractmethod
    def step(self, action: Array) -> Transition: ...

    @abstractmethod
    def restart(self, mask: Array) -> Array:
        """Begin anew under `mask`, which is the rows that just ended or all; and return all observations."""

    def named_costs(self) -> Mapping[str, Array]:
        """The last step's costs that `train.cost_limits` may name. They are asked for before any restart."""
        return {}

    def terms(self) -> Mapping[str, Array]:
        """The parts of the last step's reward and cost, and what any guard did, to be logged by name."""
        return {}

    def counts(self) -> Mapping[str, Array]:
        """What else an evaluation totals of the last step, such as falls. It asks once after each."""
        return {}

    def privileged_observation(self) -> Array | None:
        """What a critic may see beside the newest observations, and a policy may not."""
        return None

    def pause(self) -> None:
        """Prepare for a long wait before the next step."""

    def unpause(self, observation: Array) -> Array:
        """What to act on next: the `observation` from before the pause, unless time has passed here too."""
        return observation

    def episode_metrics(self) -> EpisodeMetrics | None:
        """The metrics of the episodes that it has begun, if its task keeps any."""
        return None

    @abstractmethod
    def close(self) -> None: ...


class VecEnvWrapper(VecEnv):
    """Another environment, but for what a subclass changes."""

    saved: ClassVar[tuple[str, ...]] = ("env",)
    stored_as: ClassVar[dict[str, str]] = {"env": "batch"}

    def __init__(self, env: VecEnv) -> None:
        self.env = env
        self.resumable = env.resumable
        self.count = env.count
        self.arrays = env.arrays
        self.spaces = env.spaces

    @property
    def idle(self) -> Array | None:
        return self.env.idle

    @property
    def has_given_cost(self) -> bool:
        return self.env.has_given_cost

    def reset(self, seed: int) -> Array:
        return self.env.reset(seed)

    def step(self, action: Array) -> Transition:
        return self.env.step(action)

    def restart(self, mask: Array) -> Array:
        return self.env.restart(mask)

    def named_costs(self) -> Mapping[str, Array]:
        return self.env.named_costs()

    def terms(self) -> Mapping[str, Array]:
        return self.env.terms()

    def counts(self) -> Mapping[str, Array]:
        return self.env.counts()

    def privileged_observation(self) -> Array | None:
        return self.env.privileged_observation()

    def pause(self) -> None:
        self.env.pause()

    def unpause(self, observation: Array) -> Array:
        return self.env.unpause(observation)

    def episode_metrics(self) -> EpisodeMetrics | None:
        return self.env.episode_metrics()

    def close(self) -> None:
        self.env.close()


def costs_named(env: VecEnv, names: Sequence[str]) -> list[Array]:
    """The last step's costs with those `names`. Raises `InputError` for one that the task lacks."""
    given = env.named_costs() if names else {}
    unknown = [name for name in names if name not in given]
    if unknown:
        known = ", ".join(given) or "none"
        raise InputError(f"train.cost_limits: there is no cost '{unknown[0]}'; this task names {known}")
    return [env.arrays.asarray(given[name]) for name in names]


def episodes_over(env: VecEnv, step: Transition) -> Array:
    """For each team, whether `step` has left none of its agents playing."""
    out = step.ended if env.idle is None else step.ended | env.idle
    return out.reshape(-1, env.spaces.team).all(axis=1)
