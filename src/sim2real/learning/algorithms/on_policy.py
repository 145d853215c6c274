"""What the policy-gradient algorithms share: a stochastic policy, a baseline, and advantages."""

from abc import abstractmethod
from functools import partial
from types import EllipsisType
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.spaces import Spaces
from sim2real.core.threads import side_by_side, usable_cores
from sim2real.learning.algorithms.base import SinglePolicy, TrainingStatus, step_by_step
from sim2real.learning.baselines import BASELINES, generalised_advantages
from sim2real.learning.networks.heads import Categorical, Gaussian, Stochastic
from sim2real.learning.networks.network import NetworkInput
from sim2real.learning.networks.policy import Actor, TorchPolicy
from sim2real.learning.rollout import LENGTH, Rollout
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Measures, Stats, read

_SMALL_MINIBATCH = 512  # under this, two threads mostly wait for Python's lock


class Samples(NamedTuple):
    """What a policy gradient learns from, with a row for each step."""

    network_input: NetworkInput
    output: Tensor
    """Of the policy that acted."""
    action: Tensor
    advantages: Tensor
    """A column for each signal."""


class OnPolicy(SinglePolicy):
    saved: ClassVar[tuple[str, ...]] = ("policy", "baseline")
    signals: tuple[str, ...] = ("reward",)
    """The fields of a transition that get advantages. Any named costs follow them."""
    is_capturable = True

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        assert isinstance(self.policy.head, Stochastic)
        self.head = self.policy.head
        critics_size = spaces.observation_size + self.memory_size + spaces.truth_size
        for_critics = spaces.model_copy(update={"observation_size": critics_size})
        signals = len(self.signals) + len(settings.limits)
        self.baseline = BASELINES[settings.baseline](for_critics, signals, settings, device)
        self.rate = torch.zeros((), device=device)
        """The learning rate. A CUDA graph would hold a plain number at its first value."""
        self.on_gpu = device != "cpu"

    @staticmethod
    def make_policy(spaces: Spaces, settings: TrainSettings) -> TorchPolicy:
        network = settings.network
        head = (
            Categorical(spaces) if spaces.choices else Gaussian(spaces, network.initial_std, network.output)
        )
        return TorchPolicy(spaces, head, network)

    def explorer(
        self, arrays: Arrays, shape: tuple[int, int], progress: float, random: DeviceArrays
    ) -> Actor:
        noise = step_by_step(self.head.noise(random, *shape), arrays)
        return self.policy.actor(arrays, lambda output: self.head.sample(output, next(noise)))

    @abstractmethod
    def update_policy(self, samples: Samples, status: TrainingStatus, random: DeviceArrays) -> Measures:
        """Change the policy."""

    def update(self, experience: Rollout, status: TrainingStatus, random: DeviceArrays) -> Stats:
        rate = self.settings.rate_at(status.progress)
        self.rate.fill_(rate)
        return read(self.learn(experience, status, random)) | {"learning_rate": rate}

    def learn(self, rollout: Rollout, status: TrainingStatus, random: DeviceArrays) -> Measures:
        """Estimate advantages, and update the policy, the baseline and the normaliser."""
        flat = rollout.flat
        with torch.no_grad():
            inputs = self.policy.normaliser(rollout.observation)
            privileged = [] if rollout.privileged is None else [rollout.privileged[:, :, 0]]
            critic_inputs = _joined(inputs, rollout.memory, *privileged)
            age = rollout.totals[..., LENGTH] - 1  # the episode's steps before this one
            advantages, returns = self._advantages(rollout, critic_inputs, age)

        samples = Samples(
            network_input=NetworkInput(flat(inputs), flat(rollout.memory), rollout.follows()),
            output=flat(rollout.policy_step.output),
            action=flat(rollout.policy_step.action),
            advantages=flat(advantages),
        )
        improve = partial(self.update_policy, samples, status, random)
        own_random = random if self.on_gpu else random.fork()
        fit = partial(self.baseline.fit, flat(critic_inputs), flat(age), flat(returns), self.rate, own_random)
        of_policy, of_baseline = side_by_side(improve, fit) if self._has_work_for_two else (improve(), fit())
        # Last, so that the update saw the same inputs as the policy that acted.
        self.policy.normaliser.update(self.to_normalise_by(flat(rollout.observation)))
        return of_policy | of_baseline | {"entropy": self.head.entropy(samples.output).mean()}

    def to_normalise_by(self, observations: Tensor) -> Tensor:
        """The observations that the normaliser learns from."""
        return observations

    @property
    def _has_work_for_two(self) -> bool:
        return not self.on_gpu and self.settings.minibatch >= _SMALL_MINIBATCH and usable_cores() > 1

    def _advantages(self, rollout: Rollout, critic_inputs: Tensor, age: Tensor) -> tuple[Tensor, Tensor]:
        """(step, row, signal) advantages, and the returns that the baseline should have predicted."""
        result = rollout.result
        settings = self.settings
        rewards = torch.stack([getattr(result, signal) for signal in self.signals], dim=-1)
        if rollout.named_costs is not None:
            rewards = _joined(rewards, rollout.named_costs)
        rewards[..., 0] *= settings.reward_scale
        values = self.baseline.values(critic_inputs.flatten(0, 1), age.flatten()).view_as(rewards)

        def values_after(steps: Tensor | EllipsisType) -> Tensor:
            inputs = self.policy.normaliser(result.observation[steps])
            privileged = [] if rollout.privileged is None else [rollout.privileged[:, :, 1][steps]]
            inputs = _joined(inputs, rollout.policy_step.memory[steps], *privileged)
            return self.baseline.values(inputs.flatten(0, -2), age[steps].flatten() + 1)

        if self.on_gpu:  # picking some steps out would wait for it
            next_values = values_after(...).view_as(values)
        else:  # a step's next value is the next step's value, but at the end of an episode or the rollout
            next_values = values.roll(-1, dims=0)
            last = result.ended
            last[-1] = True
            next_values[last] = values_after(last)

        advantages = generalised_advantages(
            rewards,
            values,
            next_values,
            result.terminated,
            result.ended,
            settings.discount,
            settings.gae_lambda,
        )
        return advantages, advantages + values


def _joined(first: Tensor, *others: Tensor) -> Tensor:
    return torch.cat([first, *others], dim=-1) if any(each.shape[-1] for each in others) else first


def standardised(values: Tensor) -> Tensor:
    return (values - values.mean()) / (values.std(correction=0) + 1e-8)
