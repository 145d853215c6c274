"""Checks and traces the user's own code in a robot's task."""

import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.config import Config
from sim2real.control import trace, trial
from sim2real.control.conforming import simulated_streams
from sim2real.control.task import BaseTask
from sim2real.control.task_env import TaskEnv
from sim2real.core import plugins
from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError
from sim2real.core.playing import Player
from sim2real.core.robot import BaseRig
from sim2real.embodiments.interfaces import OwnCode
from sim2real.grounding.grounding import Grounding

_MADE_UP_STEPS = 50


class TaskCode(OwnCode):
    def __init__(
        self,
        config: Config,
        rig: BaseRig,
        task: BaseTask,
        new_task: Callable[[int, Arrays], BaseTask],
        sim_env: Callable[[int, Grounding | None], TaskEnv],
        is_batched: bool,
    ) -> None:
        """A task that is not batched needs a world to plan in, and so cannot be tried on made-up states."""
        self._config = config
        self._rig = rig
        self._task = task
        self._new_task = new_task
        self._sim_env = sim_env
        self._is_batched = is_batched

    def files(self) -> list[Path]:
        settings = self._config.task
        groups: list[Mapping[str, Any]] = [
            settings.rewards.added,
            settings.costs.added,
            settings.observations,
        ]
        terms = [term for group in groups for term in group.values()]
        functions = [plugins.load(term.function, "task", settings.folder) for term in terms if term.function]
        classes = [kind for kind in type(self._task).__mro__ if issubclass(kind, BaseTask)]
        modules = [
            sys.modules[each.__module__] for each in (*classes, *functions) if hasattr(each, "__module__")
        ]
        own = [each for each in modules if not each.__name__.startswith("sim2real.")]
        files = [getattr(module, "__file__", None) for module in own]
        return sorted({Path(file) for file in files if file})

    def check(self) -> list[str]:
        self._check_streams()
        if not self._is_traceable:
            return []
        has_cost = trial.try_task(self._new_task, self._rig, self._config.task.robots)
        if has_cost or self._config.train.cost_limit is None:
            return []
        return [
            f"train.cost_limit is set, but {type(self._task).__name__} gave no cost in any state that was "
            "tried, nor a smooth one. If it never does, the limit protects nothing."
        ]

    def facts(self) -> list[str]:
        """What the task was found to have, for `sim2real check`."""
        if not self._is_traceable:
            return []
        return [trial.described(self._new_task, self._rig, self._config.task.robots)]

    def steps_to_trace(self, grounding: Grounding | None, player: Player | None) -> trace.Steps | None:
        if not self._is_traceable:
            return None
        if player:
            with closing(self._sim_env(trial.ROBOTS, grounding)) as env:
                return trace.telling_steps(env, player, self._config.task.steps)
        env = trial.made_up_env(self._new_task, self._rig, self._config.task.robots)
        at_rest = Player(lambda _: env.safe_action(), lambda rows: None)
        return trace.telling_steps(env, at_rest, _MADE_UP_STEPS)

    def responses(self, steps: trace.Steps) -> dict[str, list[Any]]:
        return trace.responses(self._new_task, self._rig, steps)

    @property
    def _is_traceable(self) -> bool:
        return self._is_batched and bool(self.files())

    def _check_streams(self) -> None:
        """Raise `InputError` unless the task simulates just the streams that the config names."""
        with trial.naming_the_users_method(), np.errstate(all="ignore"):
            simulated = simulated_streams(self._task, self._rig.blank_state(self._task.count, Arrays()))
        task = type(self._task).__name__
        named = self._config.real.streams
        for name in simulated.keys() - named.keys():
            raise InputError(f"{task}.simulate_streams gives '{name}', which real.streams does not name")
        for name in named.keys() - simulated.keys():
            raise InputError(f"real.streams.{name}: {task}.simulate_streams does not give it")
