"""A policy's observation: named terms, each with a scale and a history, in groups for actor and critic."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sim2real.control.conforming import conformed_features
from sim2real.control.own_terms import OwnFunction
from sim2real.control.task import BaseTask
from sim2real.control.term_settings import ObservationSettings
from sim2real.core.arrays import Array, select
from sim2real.core.errors import InputError
from sim2real.core.mirror import Mirror, Symmetry
from sim2real.core.robot import State
from sim2real.core.state import Stateful

RECENT_ACTIONS = "recent_actions"


class Entry(NamedTuple):
    """One term, as the config has it shown."""

    name: str
    width: int
    scale: float
    history: int
    group: str
    function: Callable[[State], Array] | None
    """None where the task's `observe`, or the loop, gives its value."""


class Observer(Stateful):
    """Assembles the task's `features`, then the terms that the config adds, and last the recent actions."""

    saved = ("history",)

    def __init__(self, task: BaseTask, blank: State) -> None:
        """`blank` is any state, on which a function of the user's shows its width."""
        if not hasattr(task, "features"):
            raise InputError(
                f"{type(task).__name__} has no observation: call set_observations, or set `features`"
            )
        self._task = task
        entries = _entries(task, blank)
        self._actor = [entry for entry in entries if entry.group == "actor"]
        self._critic = [entry for entry in entries if entry.group == "critic"]
        if not self._actor:
            raise InputError("task.observations leaves the policy nothing to observe")
        self._remembered = [entry for entry in self._actor if entry.history]
        sizes = [entry.history * entry.width for entry in self._remembered]
        self._starts = {entry.name: sum(sizes[:place]) for place, entry in enumerate(self._remembered)}
        self.history = task.arrays.zeros(len(blank[0]), sum(sizes))
        """Each term's earlier values side by side, newest first."""
        self._values: dict[str, Array] = {}

    @property
    def parts(self) -> dict[str, int]:
        """The name and width of each stretch of the actor's observation, in order."""
        parts = {}
        for entry in self._actor:
            parts[entry.name] = entry.width
            if entry.history:
                parts[f"{entry.name}_history"] = entry.history * entry.width
        return parts

    @property
    def layout(self) -> list[dict[str, Any]]:
        """The actor's terms, as a policy stores them."""
        return [
            {"name": entry.name, "width": entry.width, "scale": entry.scale, "history": entry.history}
            for entry in self._actor
        ]

    @property
    def privileged_size(self) -> int:
        return self._task.truth_size + sum(entry.width for entry in self._critic)

    def symmetry(self) -> Symmetry | None:
        """How a swap of left and right changes the observations and the action.

        None unless every term has a mirror, and the config adds no reward or cost that may lack one.
        """
        settings = self._task.settings
        mirrors = dict(self._task.mirrors())
        if not mirrors or settings.rewards.added or settings.costs.added:
            return None
        mirrors[RECENT_ACTIONS] = Mirror.side_by_side([mirrors["action"]] * settings.action_history)
        own = [name for name, chosen in settings.observations.items() if chosen.function]
        if own or any(entry.name not in mirrors for entry in self._actor + self._critic):
            return None
        seen = [mirrors[entry.name] for entry in self._actor for _ in range(1 + entry.history)]
        privileged = [mirrors.get("truth", Mirror.of_signs()), *(mirrors[each.name] for each in self._critic)]
        return Symmetry(Mirror.side_by_side(seen), mirrors["action"], Mirror.side_by_side(privileged))

    def observe(self, state: State, recent_actions: Array) -> Array:
        """The actor's (batch, size) observation of a sensed state."""
        task = self._task
        given = conformed_features(task, state)
        if [piece.shape[1] for piece in given] != list(task.features.values()):  # it has cut them otherwise
            given = self._split(given)
        self._values = dict(zip(task.features, given, strict=True)) | {RECENT_ACTIONS: recent_actions}
        parts = []
        for entry in self._actor:
            self._values[entry.name] = self._value(entry, state)
            parts.append(self._values[entry.name])
            if entry.history:
                parts.append(self._earlier(entry))
        return task.arrays.asarray(task.arrays.xp.concatenate(parts, axis=1))

    def privileged(self, state: State) -> Array | None:
        """What only the critics see, of the true state that was last observed."""
        own = self._task.truth(state)
        if not self._critic:
            return own
        parts = [self._value(entry, state) for entry in self._critic]
        return self._task.arrays.xp.concatenate(parts if own is None else [own, *parts], axis=1)

    def remember(self) -> None:
        """Add the last observation to the histories, before a step."""
        if not (self._remembered and self._values):
            return
        parts = []
        for entry in self._remembered:
            parts += [self._values[entry.name], self._earlier(entry)[:, : -entry.width]]
        self.history = self._task.arrays.asarray(self._task.arrays.xp.concatenate(parts, axis=1))

    def forget(self, mask: Array) -> None:
        """Clear the histories of the episodes that begin."""
        if self._remembered:
            self.history = select(mask, 0, self.history)

    def _value(self, entry: Entry, state: State) -> Array:
        value = entry.function(state) if entry.function else self._values[entry.name]
        return value if entry.scale == 1 else entry.scale * value

    def _earlier(self, entry: Entry) -> Array:
        start = self._starts[entry.name]
        return self.history[:, start : start + entry.history * entry.width]

    def _split(self, pieces: list[Array]) -> list[Array]:
        whole = self._task.arrays.xp.concatenate(pieces, axis=1)
        ends = np.cumsum([0, *self._task.features.values()]).tolist()
        return [whole[:, start:end] for start, end in pairwise(ends)]


def _entries(task: BaseTask, blank: State) -> list[Entry]:
    chosen = task.settings.observations
    added = [name for name in chosen if name not in task.features and name != RECENT_ACTIONS]
    widths = task.features | {RECENT_ACTIONS: task.settings.action_history * len(task.command_high)}
    last = [RECENT_ACTIONS] if task.shows_recent_actions else []
    entries = []
    for name in (*task.features, *added, *last):
        settings = chosen.get(name, ObservationSettings())
        term = task.observation_terms.get(name) or task.optional_observations.get(name)
        function: Callable[[State], Array] | None = None
        if settings.function:
            function = OwnFunction(settings.function, f"task.observations.{name}", task).as_columns
            with np.errstate(all="ignore"):
                widths[name] = function(blank).shape[1]
        elif name in added and term:
            function = term.function
            widths[name] = term.width
        elif name in added:
            known = ", ".join([*task.features, *task.optional_observations, RECENT_ACTIONS])
            raise InputError(f"task.observations.{name}: give its `function`, or name one of {known}")
        usual_history = term.history if term else 0
        history = usual_history if settings.history is None else settings.history
        entries.append(Entry(name, widths[name], settings.scale, history, settings.group, function))
    return entries
