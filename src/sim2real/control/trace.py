"""What a task gives in some states, as plain data: a fingerprint of its behaviour, and not of its text."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from sim2real.control.task import BaseTask
from sim2real.control.task_env import TaskEnv
from sim2real.control.trial import MadeUpRobot, naming_the_users_method
from sim2real.core.arrays import Arrays, join, take
from sim2real.core.playing import Player
from sim2real.core.robot import BaseRig, State

Steps: TypeAlias = dict[str, dict[str, Any]]
"""The states `before` and `after` some steps, each by its fields."""

_KEPT = 32  # steps
_DECIMALS = 4


def telling_steps(env: TaskEnv, player: Player, length: int) -> Steps:
    """Out of `length` steps of each robot: those that paid most and least, cost most, and some others."""
    observation = env.reset(0)
    befores = []
    afters = []
    scores = []
    for _ in range(length):
        befores.append(_copy(env.state))
        step = env.step(player.act(observation))
        afters.append(_copy(env.state))
        scores.append(np.stack([step.reward, -step.reward, step.continuous_cost, step.terminated]))
        observation = env.restart(step.ended)
        player.reset(step.ended)
    by_kind = np.hstack(scores)
    others = np.random.default_rng(0).permutation(by_kind.shape[1])
    extremes = np.argsort(-by_kind, axis=1, kind="stable")[:, : _KEPT // 8].ravel()
    team = env.spaces.team
    rows = np.resize(np.append(extremes, others), max(1, _KEPT // team) * team)
    return {"before": _plain(take(join(befores), rows)), "after": _plain(take(join(afters), rows))}


def responses(
    new_task: Callable[[int, Arrays], BaseTask], rig: BaseRig, steps: Steps
) -> dict[str, list[Any]]:
    """The `observation`, and each part of the score, of episodes that are just those steps."""
    count = len(next(iter(steps["before"].values())))
    blank = rig.blank_state(count, Arrays())
    before, after = (
        blank._make(
            np.array(steps[when][name], like.dtype).reshape(like.shape)
            for name, like in blank._asdict().items()
        )
        for when in ("before", "after")
    )
    with naming_the_users_method():
        task = new_task(count, Arrays())
        env = TaskEnv(_Replay(rig, before, after, task), task)
        first = env.reset(0)
        step = env.step(np.zeros((count, len(task.command_high)), np.float32))
        given = {
            "observation": np.hstack([first, step.observation]),
            "reward": step.reward,
            "cost": step.cost,
        }
        given |= {"smooth cost": step.continuous_cost, "termination": step.terminated}
        given["weights"] = np.array([term.weight for term in (task.reward_terms | task.cost_terms).values()])
        given["success"] = env.terms().get("success", np.zeros(0))
    return {name: np.round(np.asarray(each, float), _DECIMALS + 2).tolist() for name, each in given.items()}


def changed(stored: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The names of the responses that differ by more than another computer's rounding."""

    def is_same(name: str) -> bool:
        is_alike = np.shape(stored[name]) == np.shape(now[name])
        return is_alike and np.allclose(stored[name], now[name], rtol=1e-3, atol=1e-4, equal_nan=True)

    return [name for name in stored if not is_same(name)]


class _Replay(MadeUpRobot):
    def __init__(self, rig: BaseRig, before: State, after: State, task: BaseTask) -> None:
        super().__init__(rig, len(before[0]))
        self._before = before
        self._after = after
        self._task = task

    def reset(self, mask: Any, placement: Any) -> State:
        self._task.arrays.seed(0)  # so that what `begin` draws does not hang on how much `place` drew
        return self._before

    def step(self, command: Any) -> State:
        return self._after


def _copy(state: State) -> State:
    return state._make(map(np.array, state))


def _plain(state: State) -> dict[str, Any]:
    return {name: np.round(part.astype(float), _DECIMALS).tolist() for name, part in state._asdict().items()}
