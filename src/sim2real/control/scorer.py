"""A task's score, with the reward and cost terms that the config adds to it."""

import logging
from collections.abc import Mapping
from functools import cache

from sim2real.control.conforming import conformed_outcome
from sim2real.control.own_terms import OwnFunction
from sim2real.control.task import BaseTask, Outcome
from sim2real.control.term_settings import Weights
from sim2real.control.terms import Cost, Reward, cost_of, reward_of
from sim2real.core.arrays import Array
from sim2real.core.errors import InputError
from sim2real.core.robot import State

log = logging.getLogger(__name__)


class Scorer:
    """Scores a step with a task and the config's added terms.

    The added terms stand outside the task, so that they also count where it writes its own `score`.
    """

    def __init__(self, task: BaseTask) -> None:
        settings = task.settings
        self._task = task
        rewards = _own_functions("task.rewards", settings.rewards, task, task.reward_terms)
        costs = _own_functions("task.costs", settings.costs, task, task.cost_terms)
        self._reward_terms = {name: Reward(own.for_each_robot) for name, own in rewards.items()}
        self._cost_terms = {name: Cost(own.for_each_robot) for name, own in costs.items()}
        self._rewards: dict[str, Array] = {}
        self._costs: dict[str, Array] = {}

    def score(self, before: State, after: State) -> Outcome:
        """Score a step. The added terms go first, and so see the goal that held during it."""
        task = self._task
        if not (self._reward_terms or self._cost_terms):
            return conformed_outcome(task, before, after)
        reward = reward_of(self._reward_terms, task.settings.rewards, before, after, task.arrays)
        cost = cost_of(self._cost_terms, task.settings.costs, before, after, task.arrays)
        self._rewards = reward.terms
        self._costs = {
            name: cost.terms[name] if name in cost.terms else term.amounts(before, after)[0]
            for name, term in self._cost_terms.items()
        }
        own = conformed_outcome(task, before, after)
        maximum = task.arrays.xp.maximum
        return Outcome(
            own.reward + reward.total,
            maximum(own.cost, cost.total),
            maximum(own.continuous_cost, cost.smooth),
            own.terminated,
            own.success,
        )

    def named_costs(self, before: State, after: State) -> dict[str, Array]:
        return self._task.named_costs(before, after) | self._costs

    def terms(self) -> dict[str, Array]:
        """The last step's terms, as `reward/NAME` and `cost/NAME`."""
        rewards = self._task.last_rewards | self._rewards
        costs = self._task.last_costs | self._costs
        named = {f"reward/{name}": value for name, value in rewards.items()}
        return named | {f"cost/{name}": value for name, value in costs.items()}


def _own_functions(
    key: str, weights: Weights, task: BaseTask, declared: Mapping[str, object]
) -> dict[str, OwnFunction]:
    """Load the functions that the config names, and see that every other weight has its term."""
    functions = {}
    for name, term in weights.added.items():
        if term.function and name in declared:
            raise InputError(f"{key}.{name}: the task has a term of that name; choose another")
        if term.function:
            functions[name] = OwnFunction(term.function, f"{key}.{name}", task)
        elif name not in declared:
            raise InputError(f"{key}.{name}: the task has no such term, and no `function` is given")
    for name, field in type(weights).model_fields.items():
        # A task that declares no rewards writes its own `score`, which may read any weight.
        if task.reward_terms and name not in declared and getattr(weights, name) not in (field.default, None):
            _warn_once(f"{key}.{name} has no effect, since this task's terms are {', '.join(declared)}.")
    return functions


@cache
def _warn_once(sentence: str) -> None:
    log.warning("%s", sentence)
