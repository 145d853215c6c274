"""Everything that changes while a policy trains, and one epoch of that change."""

import logging
import math
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sim2real.core.arrays import DeviceArrays
from sim2real.core.batch import Batch, play
from sim2real.core.seeds import derive
from sim2real.core.state import Checkpoint, Stateful, to_plain
from sim2real.core.threads import torch_threads
from sim2real.learning.networks import GaussianPolicy
from sim2real.learning.ppo import Ppo
from sim2real.learning.ppo_lagrangian import PpoLagrangian
from sim2real.learning.rollout import Collector
from sim2real.learning.settings import TrainSettings
from sim2real.runs.metrics import Row

log = logging.getLogger(__name__)

ALGORITHMS = {"ppo": Ppo, "ppo_lagrangian": PpoLagrangian}

_RECENT_EPISODES = 100
_SMALL_MINIBATCH = 512  # under this, a second thread costs more than it gives


@dataclass(frozen=True)
class Phase:
    """A stretch of training in one kind of environment."""

    name: str
    start: int
    end: int
    """Steps of the whole training."""
    open: Callable[[], Batch]
    open_for_evaluation: Callable[[], Batch] | None
    """None where there is only the one robot, whose training episode evaluation then cuts short."""


class Learner(Stateful):
    saved = ("algorithm", "random", "steps", "lengths", "best")

    def __init__(
        self, phases: list[Phase], settings: TrainSettings, seed: int, device: str, resume: Checkpoint | None
    ) -> None:
        self._phases, self._settings, self._seed, self._device = phases, settings, seed, device
        self.steps: int = resume["steps"] if resume else 0
        self.phase = self._due_phase()
        self.collector = self._open(self.phase)
        batch = self.collector.batch
        with torch.random.fork_rng(devices=[]), torch_threads(1):
            torch.manual_seed(derive(seed, "weights"))
            policy = GaussianPolicy(
                batch.observation_size, batch.action_low, batch.action_high, settings.network
            )
            self.algorithm = ALGORITHMS[settings.algorithm](policy, settings, device)
        self.random = DeviceArrays(device, derive(seed, "learner"))
        self.lengths = np.zeros(0)  # of the last episodes
        self.best: dict[str, Any] | None = None
        if resume:
            self.restore(resume)

    @property
    def finished(self) -> bool:
        return self.steps >= self._settings.steps

    def checkpoint(self) -> Checkpoint:
        return super().checkpoint() | {"phase": self.phase.name, "collector": self.collector.checkpoint()}

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        if not self.collector.batch.resumable:
            log.info("The interrupted episode starts afresh")
        elif checkpoint["phase"] == self.phase.name:  # otherwise new episodes have begun
            self.collector.restore(checkpoint["collector"])

    def epoch(self) -> Row:
        """Collect, update, and evaluate if that is due."""
        if (due := self._due_phase()) is not self.phase:
            self.close()
            self.phase, self.collector = due, self._open(due)
        with torch_threads(1):  # idle torch threads spin, on cores that the simulator's workers need
            rollout = self.collector.collect(self.algorithm.policy, self.random)
            rollout.check_finite()
            finished = self.collector.finished_episodes(rollout)
        kept = max(_RECENT_EPISODES, len(finished))
        self.lengths = np.concatenate([self.lengths, finished[:, 2]])[-kept:]
        length = float(self.lengths.mean()) if len(self.lengths) else None
        mean_return, mean_cost = finished[:, :2].mean(axis=0).tolist() if len(finished) else (None, None)

        # Finished episodes tell of older policies. This epoch's cost per step is up to date.
        episode_cost = rollout.result.cost.mean().item() * (length or self.collector.totals[2].max().item())
        progress = self.steps / self._settings.steps
        with torch_threads(1 if self._settings.minibatch < _SMALL_MINIBATCH else torch.get_num_threads()):
            figures = self.algorithm.update(rollout, episode_cost, progress, self.random)

        before, self.steps = self.steps, self.steps + rollout.result.cost.numel()
        due_for_evaluation = self._evaluations_by(self.steps) > self._evaluations_by(before)
        evaluation = self._evaluate() if due_for_evaluation else (None, None)
        return {
            "steps": self.steps,
            "phase": self.phase.name,
            "return": mean_return,
            "cost": mean_cost,
            "estimated_cost": episode_cost,
            "episode_length": length,
            "evaluation_return": evaluation[0],
            "evaluation_cost": evaluation[1],
            **figures,
        }

    def close(self) -> None:
        self.collector.batch.close()

    def _due_phase(self) -> Phase:
        return next((phase for phase in self._phases if self.steps < phase.end), self._phases[-1])

    def _open(self, phase: Phase) -> Collector:
        return Collector(phase.open(), self._settings.epoch_steps, self._episode_seed(), self._device)

    def _episode_seed(self) -> int:
        return derive(self._seed, f"episodes from step {self.steps}")

    def _evaluations_by(self, steps: int) -> int:
        share = (steps - self.phase.start) / (self.phase.end - self.phase.start)
        return math.floor(min(share, 1) * self._settings.evaluations)

    def _evaluate(self) -> tuple[float, float]:
        """Play the deterministic policy on the same episodes as ever, and keep it if it is the best."""
        policy = self.algorithm.policy
        episodes, seed = self._settings.evaluation_episodes, derive(self._seed, "selection")
        spare = self.phase.open_for_evaluation
        with closing(spare()) if spare else nullcontext(self.collector.batch) as batch:
            returns, costs = play(batch, policy.actor(batch.arrays).best, episodes, seed)
        if not spare:
            self.collector.begin(self._episode_seed())
        mean_return, mean_cost = float(returns.mean()), float(costs.mean())
        rank = [self._phases.index(self.phase), *merit(mean_return, mean_cost, self._settings.cost_limit)]
        if self.best is None or rank > self.best["rank"]:
            self.best = {
                "rank": rank,
                "steps": self.steps,
                "return": mean_return,
                "cost": mean_cost,
                "policy": to_plain(policy),
            }
        return mean_return, mean_cost


def merit(mean_return: float, mean_cost: float, limit: float | None) -> tuple[float, float]:
    """Orders policies: within the limit by return, and below those the rest, by cost."""
    return (1, mean_return) if limit is None or mean_cost <= limit else (0, -mean_cost)
