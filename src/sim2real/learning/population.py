"""Plays perturbed copies of a policy, one in each row of a VecEnv, here or on Ray actors."""

from collections.abc import Callable
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from sim2real.core import cluster
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.errors import Sim2RealError
from sim2real.core.vec_env import VecEnv
from sim2real.learning.networks.heads import Head
from sim2real.learning.networks.layers import mlp_function
from sim2real.learning.networks.normaliser import normalised
from sim2real.learning.rollout import LENGTH


class PopulationSpec(NamedTuple):
    """What stays the same from job to job, and so travels once."""

    noise: np.ndarray
    """A perturbation is a stretch of this table."""
    widths: list[int]
    activation: str
    head: Head

    def perturbations(self, indices: np.ndarray, size: int) -> np.ndarray:
        """A row of `size` for each index at which one begins."""
        return self.noise[indices[:, None] + np.arange(size)]


class Job(NamedTuple):
    weights: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    """Of the normaliser."""
    seed: int


class JobResult(NamedTuple):
    """A job's result, which depends on nothing else: one whose worker died is simply done again."""

    indices: np.ndarray
    """Where each pair's perturbation begins in the table."""
    episodes: np.ndarray
    """(sign, pair, 3): return, cost and length, with the perturbation added and then taken away."""
    mean: np.ndarray
    variance: np.ndarray
    """Of the observations."""


def play_pairs(env: VecEnv, spec: PopulationSpec, job: Job) -> JobResult:
    """Play each row's episode twice: with a perturbation of the weights added, and with it taken away."""
    random = np.random.default_rng(job.seed)
    size = len(job.weights)
    indices = random.integers(len(spec.noise) - size + 1, size=env.count)
    noise = spec.perturbations(indices, size)
    added, added_moments = _play(env, spec, job, job.weights + noise)
    taken, taken_moments = _play(env, spec, job, job.weights - noise)
    env.pause()

    episodes = np.array([added, taken])
    steps = episodes.sum(axis=(0, 1))[LENGTH]
    shift, mean_square = (added_moments + taken_moments) / steps
    variance = (mean_square - shift**2).clip(min=0)
    return JobResult(indices, episodes, job.mean + shift, variance)


def _play(env: VecEnv, spec: PopulationSpec, job: Job, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's return, cost and length; and the sums of the observations' deviations and their squares."""
    arrays = env.arrays
    xp = env.arrays.xp
    network = mlp_function(_layers(weights, spec.widths, arrays), spec.activation)
    mean = arrays.asarray(job.mean)
    variance = arrays.asarray(job.variance)
    to_environment = spec.head.to_environment(arrays.asarray)

    observation = env.reset(job.seed)
    running = arrays.flags(env.count, True)
    totals = arrays.zeros(3, env.count)
    moments = arrays.zeros(2, len(job.mean))
    between_checks = 1 if xp is np else 50  # steps; each check waits for a GPU
    for steps in count():
        if steps % between_checks == 0 and not running.any():
            break
        deviation = select(running, observation - mean, xp.zeros_like(observation))
        moments += xp.stack([deviation.sum(axis=0), (deviation**2).sum(axis=0)])
        inputs = normalised(observation, mean, variance)
        output = network(inputs[:, None])[:, 0]  # each row is a batch of one, for its own weights
        step = env.step(to_environment(spec.head.mode(output)))
        totals += xp.stack([step.reward, step.cost, xp.ones_like(step.cost)]) * running
        running = running & ~step.ended
        observation = env.restart(step.ended)
    return np.array(totals.tolist()).T, np.array(moments.tolist())


def _layers(weights: np.ndarray, widths: list[int], arrays: Arrays) -> list[tuple[Array, Array]]:
    """Each layer's matrices and biases, cut from a vector of weights for each row."""
    layers = []
    start = 0
    for inputs, outputs in pairwise(widths):
        middle = start + outputs * inputs
        end = middle + outputs
        matrix = weights[:, start:middle].reshape(-1, outputs, inputs).swapaxes(1, 2)
        bias = weights[:, None, middle:end]
        layers.append((arrays.asarray(matrix), arrays.asarray(bias)))
        start = end
    return layers


class RayPopulation:
    """Workers on Ray, which restarts an actor that dies and gives its job to the new one."""

    def __init__(
        self, address: str, workers: int, open_env: Callable[[], VecEnv], spec: PopulationSpec
    ) -> None:
        self._ray = cluster.connect(address)
        host = self._ray.remote(**cluster.ACTOR_OPTIONS, max_restarts=-1, max_task_retries=3)(_Host)
        self._spec = self._ray.put(spec)  # each node keeps one copy of the table, in shared memory
        self.actors = [host.remote(open_env, self._spec) for _ in range(workers)]

    def play(self, jobs: list[Job]) -> list[JobResult]:
        pending: list[Any] = [actor.play.remote(job) for actor, job in zip(self.actors, jobs, strict=True)]
        try:
            return self._ray.get(pending)
        except cluster.deaths(self._ray) as error:
            raise Sim2RealError(f"a worker died, and so did its replacements: {error}") from error

    def close(self) -> None:
        for actor in self.actors:
            self._ray.kill(actor)


class _Host:
    def __init__(self, open_env: Callable[[], VecEnv], spec: PopulationSpec) -> None:
        self._env = open_env()
        self._spec = spec

    def play(self, job: Job) -> JobResult:
        return play_pairs(self._env, self._spec, job)
