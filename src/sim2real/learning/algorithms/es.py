"""Evolution strategies (Salimans et al., 2017)."""

import copy
from functools import cached_property

import numpy as np

from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.errors import Diverged
from sim2real.core.spaces import Spaces
from sim2real.learning.algorithms.base import SinglePolicy, TrainingStatus
from sim2real.learning.collector import Collector
from sim2real.learning.networks.heads import Categorical, Squashed
from sim2real.learning.networks.policy import Actor, TorchPolicy
from sim2real.learning.optimiser import ClippedAdam
from sim2real.learning.population import Job, JobResult, PopulationSpec, RayPopulation, play_pairs
from sim2real.learning.rollout import LENGTH, RETURN, RolloutSummary
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Stats, mean_stats

_TABLE_SIZE = 2**22  # beyond the policy's own size


class EvolutionStrategies(SinglePolicy):
    saved = ("policy", "optimiser")

    def __init__(self, spaces: Spaces, settings: TrainSettings, device: str) -> None:
        super().__init__(spaces, settings, device)
        self.optimiser = ClippedAdam(self.policy, settings.max_gradient_norm)
        self._widths = [spaces.observation_size, *settings.network.hidden, self.policy.head.output_size]
        self._population: RayPopulation | None = None

    @staticmethod
    def make_policy(spaces: Spaces, settings: TrainSettings) -> TorchPolicy:
        return TorchPolicy(
            spaces, Categorical(spaces) if spaces.choices else Squashed(spaces), settings.network
        )

    def explorer(
        self, arrays: Arrays, shape: tuple[int, int], progress: float, random: DeviceArrays
    ) -> Actor:
        """The deterministic policy, since it explores in its weights and not in its actions."""
        return self.actor(arrays)

    def collect(
        self, collector: Collector, progress: float, random: DeviceArrays
    ) -> tuple[list[JobResult], RolloutSummary]:
        """Give every worker a job, again and again, until there are enough episodes and steps."""
        settings = self.settings
        normaliser = self.policy.normaliser
        weights = self.optimiser.weights.cpu().numpy()
        mean = normaliser.mean.cpu().numpy()
        variance = normaliser.variance.cpu().numpy()

        results: list[JobResult] = []
        episodes = np.zeros((0, 3))
        while len(episodes) < settings.es.episodes or episodes[:, LENGTH].sum() < settings.epoch_steps:
            seeds = random.generator.integers(2**31, size=settings.es.workers).tolist()
            results += self._play(collector, [Job(weights, mean, variance, seed) for seed in seeds])
            episodes = np.concatenate([result.episodes.reshape(-1, 3) for result in results])
        if not np.isfinite(episodes).all():
            raise Diverged("nan first appeared in the return or the cost of an episode")
        _, cost, steps = episodes.sum(axis=0).tolist()
        return results, RolloutSummary(int(steps), cost, episodes, longest=episodes[:, LENGTH].max())

    def update(self, experience: list[JobResult], status: TrainingStatus, random: DeviceArrays) -> Stats:
        settings = self.settings
        weights = self.optimiser.weights
        indices = np.concatenate([result.indices for result in experience])
        perturbations = self._spec.perturbations(indices, len(weights))
        returns = np.hstack([result.episodes[..., RETURN] for result in experience])
        added, taken = centred_ranks(returns)

        # The mean of rank * perturbation / noise², over both episodes of every pair.
        weighted_sum = weights.new_tensor((added - taken) @ perturbations)
        ascent = weighted_sum / (2 * len(indices) * settings.es.noise**2)
        self.optimiser.gradient += settings.es.weight_decay * weights - ascent
        rate = settings.rate_at(status.progress)
        norm = self.optimiser.step(rate)

        for result in experience:
            steps = int(result.episodes[..., LENGTH].sum())
            self.policy.normaliser.merge(
                steps, weights.new_tensor(result.mean), weights.new_tensor(result.variance)
            )
        return mean_stats([{"policy_gradient": norm}]) | {"learning_rate": rate}

    def close(self) -> None:
        if self._population:
            self._population.close()
        self._population = None

    @cached_property
    def _spec(self) -> PopulationSpec:
        size = _TABLE_SIZE + len(self.optimiser.weights)
        noise = np.random.default_rng(0).standard_normal(size, np.float32)
        head = copy.deepcopy(self.policy.head).cpu()
        return PopulationSpec(
            self.settings.es.noise * noise, self._widths, self.settings.network.activation, head
        )

    def _play(self, collector: Collector, jobs: list[Job]) -> list[JobResult]:
        address = self.settings.ray_address
        if not address:
            return [play_pairs(collector.env, self._spec, job) for job in jobs]
        if self._population is None:
            self._population = RayPopulation(address, len(jobs), collector.open_env, self._spec)
        return self._population.play(jobs)


def centred_ranks(returns: np.ndarray) -> np.ndarray:
    """The ranks of `returns`, from -0.5 to 0.5. Ties share a rank, so that equal returns pull nowhere."""
    _, place, ties = np.unique(returns.ravel(), return_inverse=True, return_counts=True)
    ranks = ties.cumsum() - (ties + 1) / 2
    return ranks[place].reshape(returns.shape) / (returns.size - 1) - 0.5
