"""The interface of every task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from sim2real.control.actions import Action
from sim2real.control.term_settings import TaskSettings
from sim2real.control.terms import Cost, Observation, Reward, cost_of, reward_of
from sim2real.core.arrays import Array, Arrays
from sim2real.core.mirror import Mirror
from sim2real.core.robot import BaseRig, Guarding, Start, State
from sim2real.core.state import Stateful
from sim2real.core.vec_env import EpisodeMetrics


class Outcome(NamedTuple):
    """What one step brought, with a row for each robot. Only `reward` need be given."""

    reward: Array
    cost: Array = None
    """What the cost limit counts."""
    continuous_cost: Array = None
    """A smooth version of it, which only shapes the gradient."""
    terminated: Array = None
    """Whether it ended the episode, as a crash does."""
    success: Array = None
    """Whether the task is done. An episode is a success if its last step says so."""


class BaseTask(Stateful, ABC):
    """One implementation serves the simulators and the robot, so it sees only the robot's state.

    A task either declares terms, or sets `features` and writes its own `observe` and `score`.
    """

    saved: ClassVar[tuple[str, ...]] = ("arrays",)
    features: dict[str, int]
    """The name and width of each part of `observe`'s result, in order."""
    truth_size = 0
    starts_anywhere: ClassVar[bool] = False
    """Whether wherever an episode ends is a fair start for the next. If not, an evaluation first moves the
    robot to where `place` says."""
    ends_with_success: ClassVar[bool] = True
    """Whether a deployment has done its job once an episode has succeeded."""
    runs_on = False
    """Whether an episode that runs out of steps leads straight into the next, with no stop."""
    carried_share = 0.2
    """Of a learner's episodes that run out of steps, the share after which the next begins on the spot."""
    smoothness = 0.0
    """Unless `task.smoothness` is set."""
    shows_recent_actions = True
    """Whether the observation ends with `task.action_history` of them."""
    largest_action = 1.0
    """More for a policy whose outputs were never bounded."""
    command_low: np.ndarray
    command_high: np.ndarray
    """What the actions -1 and 1 stand for."""

    def __init__(self, settings: TaskSettings, count: int, arrays: Arrays) -> None:
        self.settings = settings
        self.count = count
        self.arrays = arrays
        self.observation_terms: dict[str, Observation] = {}
        self.optional_observations: dict[str, Observation] = {}
        """Those that are shown only if `task.observations` names them."""
        self.reward_terms: dict[str, Reward] = {}
        self.cost_terms: dict[str, Cost] = {}
        self.streams: dict[str, Array] = {}
        """The newest of each of `real.streams`, as a (batch, width) array, for `observe` and `score` to
        read."""
        self.last_rewards: dict[str, Array] = {}
        self.last_costs: dict[str, Array] = {}
        """By term, of the step that was just scored."""

    def set_observations(self, terms: Mapping[str, Observation]) -> None:
        """Make these `Observation`s, by name and in order, the task's `observation_terms` and `features`."""
        self.observation_terms = dict(terms)
        self.features = {name: term.width for name, term in terms.items()}

    def _with_usual_weights(self, terms: Mapping[str, Reward]) -> dict[str, Reward]:
        """For built-in terms, whose weights are the defaults of `task.rewards`."""
        return {name: term._replace(weight=self.settings.rewards.usual(name)) for name, term in terms.items()}

    def action_term(self, rig: BaseRig) -> Action:
        """How the policy's output becomes a command for a robot with that rig."""
        return Action(rig)

    @property
    def command_bounds(self) -> np.ndarray:
        """The least and the greatest command. Narrower ones clip, so that each action keeps its meaning."""
        return np.array([self.command_low, self.command_high], float)

    @abstractmethod
    def place(self, mask: Array) -> Start:
        """Where a simulator should begin the episodes under `mask`."""

    def carried_over(self, start: Start, last: State, stays: Array) -> Start:
        """`start`, with the robots under `stays` at rest where they `last` were, if its scene allows that."""
        return start

    def begin(self, mask: Array, state: State) -> None:
        """Set up the episodes under `mask`, around wherever their robots are, and leave the others be."""

    def observe(self, state: State) -> list[Array]:
        """One (batch, width) array for each of `features`. By default, the `observation_terms`."""
        return [term.function(state) for term in self.observation_terms.values()]

    def simulate_streams(self, state: State) -> dict[str, Array]:
        """By name, what each of `real.streams` would read in a simulator's or a stand-in's true state: a
        number or a row for each robot."""
        return {}

    def truth(self, state: State) -> Array | None:
        """(batch, `truth_size`) numbers near 1 that no sensor gives, for the critics."""
        return None

    def mirrors(self) -> Mapping[str, Mirror]:
        """For a task that is the same with left and right swapped: how that changes each of its observation's
        terms, its `action` and its `truth`. PPO then learns a symmetric policy."""
        return {}

    def resting(self) -> Array | None:
        """Which robots have nothing left to do, and are held still. None where that never happens."""
        return None

    def moved(self, state: State) -> Array | None:
        """Before each step: all the obstacles that `place` gave, if any has moved."""
        return None

    def allowed(self, value: Array, state: State) -> Array:
        """What the action term is given in place of `value`. `state` is as it was sensed."""
        return value

    def score(self, before: State, after: State) -> Outcome:
        """Score the step from `before` to `after`: by default, with the `reward_terms` and `cost_terms`.

        A simulator gives the true states, and not the sensed ones.
        """
        self.before_scoring(before, after)
        reward = reward_of(self.reward_terms, self.settings.rewards, before, after, self.arrays)
        cost = cost_of(self.cost_terms, self.settings.costs, before, after, self.arrays)
        self.last_rewards = reward.terms
        self.last_costs = cost.terms
        terminated = self.terminated(before, after)
        success = self.succeeded(before, after)
        self.after_scoring(before, after)
        return Outcome(reward.total, cost.total, cost.smooth, terminated, success)

    def before_scoring(self, before: State, after: State) -> None:
        """Work out what several of the step's terms need."""

    def terminated(self, before: State, after: State) -> Array:
        """Which episodes the step has ended. By default, those that have `succeeded`."""
        success = self.succeeded(before, after)
        return self.arrays.flags(len(after[0]), False) if success is None else success

    def succeeded(self, before: State, after: State) -> Array | None:
        """Which robots have done the task. By default None, for a task that is never done."""
        return None

    def after_scoring(self, before: State, after: State) -> None:
        """Move on, such as to the next goal."""

    def named_costs(self, before: State, after: State) -> dict[str, Array]:
        """Of the step that was just scored. `train.cost_limits` may give each a limit of its own."""
        unscored = {name: term for name, term in self.cost_terms.items() if name not in self.last_costs}
        return self.last_costs | {name: term.amounts(before, after)[0] for name, term in unscored.items()}

    def witness(self, state: State, guarding: Guarding | None) -> None:
        """In an evaluation, see each step's end and what any guard did in it, for its `episode_metrics`."""

    def counts(self, before: State, after: State) -> dict[str, Array]:
        """What an evaluation totals over each episode for `measures`, of the step that was just scored."""
        return {}

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """What it adds to an evaluation's result, from the mean episode's totals of its `counts`.

        A forecast asks for many such means at once, as arrays. `steps` is the mean length, and
        `episodes` their number.
        """
        return {}

    def faults(self, measures: Mapping[str, float]) -> list[str]:
        """A sentence for each thing that its `measures` show to be wrong with a policy."""
        return []

    def episode_metrics(self) -> EpisodeMetrics | None:
        """What it adds to an evaluation of the episodes that it has begun."""
        return None
