"""Everything that changes while a policy trains, and one epoch of that change.

Physics and learning take turns. If they overlapped, each policy would learn from its predecessor's steps.
"""

import logging
import math
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import cast

import numpy as np

from sim2real.core.arrays import DeviceArrays
from sim2real.core.errors import Diverged
from sim2real.core.seeds import derive
from sim2real.core.state import Checkpoint, Stateful, to_plain, to_tensors
from sim2real.core.threads import torch_threads
from sim2real.core.vec_env import NotRepeatable, VecEnv
from sim2real.learning.algorithms import make_algorithm
from sim2real.learning.algorithms.base import Algorithm, TrainingStatus
from sim2real.learning.collector import Collector
from sim2real.learning.rollout import COST, LENGTH, RETURN, RolloutSummary
from sim2real.learning.selection import Score, better, deterministic, excess_over, merit, score
from sim2real.learning.settings import TrainSettings
from sim2real.learning.stats import Stats
from sim2real.runs.folder import BestPolicy
from sim2real.runs.metrics import EpochResult

log = logging.getLogger(__name__)

_RECENT_EPISODES = 100


@dataclass(frozen=True)
class Phase:
    """A stretch of training in one kind of environment."""

    name: str
    start: int
    end: int
    """Steps of the whole training."""
    open: Callable[[], VecEnv]
    open_for_evaluation: Callable[[], VecEnv] | None
    """None where there is only the one robot, whose training episode evaluation then cuts short."""


class Learner(Stateful):
    saved = ("algorithm", "random", "steps", "lengths", "best", "contender")

    def __init__(
        self, phases: list[Phase], settings: TrainSettings, seed: int, device: str, resume: Checkpoint | None
    ) -> None:
        self._phases = phases
        self._settings = settings
        self._seed = seed
        self._device = device
        self.steps: int = resume["steps"] if resume else 0
        self.random = DeviceArrays(device, derive(seed, "learner"))
        self.lengths = np.zeros(0)  # of the last episodes
        self.best: BestPolicy | None = None
        self.contender: BestPolicy | None = None
        """The best of an earlier phase, where more `train.steps` have led back to one from the last."""
        self.phase = self._due_phase()
        self.collector = self._open(self.phase)
        with ExitStack() as on_failure:
            on_failure.callback(self.collector.env.close)
            self.spaces = self.collector.env.spaces
            self.algorithm = make_algorithm(self.spaces, settings, device, seed)
            self._begin_episodes()
            if resume:
                self.restore(resume)
            on_failure.pop_all()

    @property
    def finished(self) -> bool:
        return is_finished(self.steps, self.best, self._settings)

    def checkpoint(self) -> Checkpoint:
        return super().checkpoint() | {
            "spaces": self.spaces.model_dump(),
            "policy": to_plain(self.algorithm.policy),
            "phase": self.phase.name,
            "collector": self.collector.checkpoint(),
        }

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        if checkpoint["phase"] != self.phase.name:  # new episodes have begun in any case
            return
        if self.collector.env.resumable:
            try:
                self.collector.restore(checkpoint["collector"])
                return
            except NotRepeatable:
                self._begin_episodes()  # the attempt has left them halfway
        log.warning("This environment cannot repeat itself, so the interrupted episodes restarted")

    def epoch(self) -> EpochResult:
        """Collect and update until an epoch's steps are taken, and evaluate if that is due."""
        first_step = self.steps
        self._enter_due_phase()
        self._carry_best_over()
        episodes, status, stats = self._collect_and_update()

        mean_return = mean_cost = None
        if len(episodes):
            mean_return, mean_cost = episodes[:, RETURN : COST + 1].mean(axis=0).tolist()

        evaluation_return = evaluation_cost = None
        if self._evaluation_is_due(since=first_step):
            scored = self._evaluate(self.algorithm)
            self._keep_if_best(to_plain(self.algorithm.policy), self.steps, scored)
            evaluation_return = scored.mean_return
            evaluation_cost = scored.mean_cost

        result: EpochResult = {
            "steps": self.steps,
            "phase": self.phase.name,
            "return": mean_return,
            "cost": mean_cost,
            "estimated_cost": status.episode_cost,
            "episode_length": status.episode_length if len(self.lengths) else None,
            "evaluation_return": evaluation_return,
            "evaluation_cost": evaluation_cost,
        }
        return cast(EpochResult, {**result, **stats})

    def close(self) -> None:
        self.algorithm.close()
        self.collector.env.close()

    def _collect_and_update(self) -> tuple[np.ndarray, TrainingStatus, Stats]:
        """Run an epoch: one rollout, or with a replay buffer several short ones.

        Gives the episodes that ended, the last update's status, and its statistics with each term's total in
        an episode.
        """
        settings = self._settings
        rollout_steps = self.collector.length * self.collector.env.count
        rollouts = math.ceil(settings.epoch_steps / rollout_steps)

        summaries: list[RolloutSummary] = []
        terms = Counter[str]()
        with torch_threads(1):
            for _ in range(rollouts):
                progress = min(1.0, self.steps / settings.steps)
                experience, summary = self.algorithm.collect(self.collector, progress, self.random)
                summaries.append(summary)
                terms.update({name: each.sum().item() for name, each in self.collector.terms.items()})
                self.steps += summary.steps

                length = self._update_episode_length(summary)
                cost, *named = _episode_costs(summaries, length)
                status = TrainingStatus(progress, cost, length, len(summaries) == rollouts, tuple(named))
                stats = self.algorithm.update(experience, status, self.random)
        episodes = np.concatenate([summary.episodes for summary in summaries])
        episodes_worth = sum(summary.steps for summary in summaries) / length
        return episodes, status, stats | {name: total / episodes_worth for name, total in terms.items()}

    def _due_phase(self) -> Phase:
        for phase in self._phases:
            if self.steps < phase.end:
                return phase
        return self._phases[-1]

    def _enter_due_phase(self) -> None:
        due = self._due_phase()
        if due is not self.phase:
            self.close()
            self.collector = self._open(due)
            self.phase = due
            self._begin_episodes()

    def _open(self, phase: Phase) -> Collector:
        settings = self._settings
        return Collector(
            phase.open, settings.update_steps, self._device, settings.update_length, [*settings.limits]
        )

    def _begin_episodes(self) -> None:
        seed = derive(self._seed, f"episodes from step {self.steps}")
        self.algorithm.use_symmetry(self.collector.env.symmetry)
        self.collector.begin(seed, self.algorithm.memory_size)

    def _update_episode_length(self, summary: RolloutSummary) -> float:
        """The mean length of recent episodes, with this rollout's taken in."""
        new = summary.episodes[:, LENGTH]
        kept = max(_RECENT_EPISODES, len(new))
        self.lengths = np.concatenate([self.lengths, new])[-kept:]
        if not len(self.lengths):  # none has ended yet, so they last at least this long
            return summary.longest
        return float(self.lengths.mean())

    def _evaluation_is_due(self, since: int) -> bool:
        """Whether one is. Evaluations are evenly spaced over a phase, and the last is at its end."""
        start = self.phase.start
        end = self.phase.end

        def evaluations_by(step: int) -> int:
            return self._settings.evaluations * (step - start) // (end - start)

        return evaluations_by(self.steps) > evaluations_by(since) or self.steps >= end

    def _evaluate(self, algorithm: Algorithm) -> Score:
        def score_in(env: VecEnv) -> Score:
            episodes = self._settings.evaluation_episodes
            names = [*self._settings.limits]
            scored = score(env, deterministic(algorithm, env), episodes, self._seed, names)
            # A NaN is over no limit and under no rival, so its policy would be kept as the best.
            if not np.isfinite([scored.mean_return, scored.mean_cost, *scored.named_costs.values()]).all():
                raise Diverged("an evaluation's return or cost is not finite")
            return scored

        if self.phase.open_for_evaluation:
            with closing(self.phase.open_for_evaluation()) as env:
                return score_in(env)
        scored = score_in(self.collector.env)
        self._begin_episodes()  # evaluation took the only robot from its training episode
        return scored

    def _carry_best_over(self) -> None:
        """Evaluate an earlier phase's best policy in this one, which can then only improve on it."""
        earlier = self.contender if self._has_gone_back else self.contender or self.best
        if earlier is None or earlier["phase"] == self.phase.name:
            return
        if not self.phase.open_for_evaluation:  # the robot is not driven by a policy for another task
            return
        algorithm = make_algorithm(self.spaces, self._settings, "cpu", self._seed)
        algorithm.policy.load_state_dict(to_tensors(earlier["policy"]))
        scored = self._evaluate(algorithm)
        self.contender = None
        self._keep_if_best(earlier["policy"], earlier["steps"], scored)

    def _keep_if_best(self, weights: Checkpoint, steps: int, scored: Score) -> None:
        phase_rank = self._phases.index(self.phase) + 1 - len(self._phases)
        excess = excess_over(self._settings.limits, scored.named_costs)
        new: BestPolicy = {
            "rank": [
                phase_rank,
                *merit(scored.mean_return, scored.mean_cost, self._settings.cost_limit, excess),
            ],
            "phase": self.phase.name,
            "steps": steps,
            "return": scored.mean_return,
            "return_deviation": scored.return_deviation,
            "cost": scored.mean_cost,
            "cost_deviation": scored.cost_deviation,
            "named_costs": dict(scored.named_costs),
            "counts": dict(scored.counts),
            "policy": weights,
        }
        if scored.success_rate is not None:
            new["success_rate"] = scored.success_rate
        is_tie = self.best and self.best["rank"] == new["rank"]
        if self._has_gone_back:
            self.contender = better(self.contender, new)
        elif not (self._settings.patience and is_tie):  # which would renew the patience
            self.best = better(self.best, new)

    @property
    def _has_gone_back(self) -> bool:
        """Whether more `train.steps` have led back from the last phase, whose best is beaten only there."""
        return _is_of_last_phase(self.best) and self.phase is not self._phases[-1]


def _episode_costs(summaries: list[RolloutSummary], length: float) -> list[float]:
    """Estimate an episode's cost and named costs from this epoch's cost per step.

    Episodes that have ended would tell of older policies.
    """
    costs = zip(*((summary.cost, *summary.named_costs) for summary in summaries), strict=True)
    steps = sum(summary.steps for summary in summaries)
    return [length * sum(each) / steps for each in costs]


def is_finished(steps: int, best: BestPolicy | None, settings: TrainSettings) -> bool:
    """Whether the steps or the patience are used up, and a policy has been evaluated in the last phase.

    A long epoch may overshoot the whole of that phase, which still gets an epoch of its own.
    """
    if not (best and _is_of_last_phase(best)):
        return False
    evaluations_since_best = settings.evaluations * (steps - best["steps"]) / settings.steps
    return steps >= settings.steps or evaluations_since_best >= (settings.patience or math.inf)


def _is_of_last_phase(best: BestPolicy | None) -> bool:
    return best is not None and best["rank"][0] == 0
