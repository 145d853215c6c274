"""Tries a task that has code of the user's own on made-up states, before any time is spent or a robot
moves."""

import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from sim2real.control.task import BaseTask
from sim2real.control.task_env import TaskEnv
from sim2real.control.term_settings import Weights
from sim2real.control.terms import Cost, Reward
from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.errors import InputError
from sim2real.core.extras import why_missing
from sim2real.core.robot import BaseRig, Robot, Start, State
from sim2real.core.state import to_plain
from sim2real.core.vec_env import Transition

ROBOTS = 13
"""The number of teams in a trial. An odd number, so that no width is taken for it."""

_STEPS = 12
_NOT_THE_USERS = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))


class MadeUpRobot(Robot):
    """A batch of robots that are at random places near their starts, whatever they are told."""

    saved = ("arrays", "placement", "state")

    def __init__(self, rig: BaseRig, count: int) -> None:
        super().__init__(rig, count)
        self.placement = rig.home(count, self.arrays)
        self.state = self.blank_state()

    def reset(self, mask: Array, placement: Start) -> State:
        self.placement = _merged(mask, placement, self.placement)
        self.state = _merged(mask, self.rig.state_near(self.placement, self.arrays), self.state)
        return self.state

    def step(self, command: Array) -> State:
        self.state = self.rig.state_near(self.placement, self.arrays)
        return self.state


def made_up_env(new_task: Callable[[int, Arrays], BaseTask], rig: BaseRig, team: int) -> TaskEnv:
    """A new task on `ROBOTS` teams of robots, whose states are made up."""
    count = ROBOTS * team
    return TaskEnv(MadeUpRobot(rig, count), new_task(count, Arrays()))


def try_task(new_task: Callable[[int, Arrays], BaseTask], rig: BaseRig, team: int) -> bool:
    """Raise `InputError` at any fault. Gives whether a cost was ever seen, or its smooth version."""
    with naming_the_users_method():
        env = made_up_env(new_task, rig, team)
        resumed = made_up_env(new_task, rig, team)
        _check_finite(env, "observe", "an observation", env.reset(0))
        steps = _play(env)
        checkpoint = env.checkpoint()
        before = to_plain(_numbers_in(env.task))
        resumed.reset(1)
        resumed.restore(checkpoint)
        lost = [
            name for name, value in _numbers_in(resumed.task).items() if not _is_same(value, before.get(name))
        ]
        went_on = zip(_play(env), _play(resumed), strict=True)
        if not all(_is_same(*parts) for pair in went_on for parts in zip(*pair, strict=True)):
            raise InputError(_why_not_repeatable(env.task, lost))
        _check_keeps_to_its_mask(env)
    return any(step.cost.any() or step.continuous_cost.any() for step in steps)


def described(new_task: Callable[[int, Arrays], BaseTask], rig: BaseRig, team: int) -> str:
    """A sentence on what a task was found to have, in which its author may see what is missing."""
    env = made_up_env(new_task, rig, team)
    env.reset(0)
    _play(env)
    task = env.task

    def weighed(terms: Mapping[str, Reward | Cost], weights: Weights) -> str:
        found = {name: term.weight for name, term in terms.items()} | dict.fromkeys(weights.added, 1.0)
        found = {name: weights.weight_of(name, weight) for name, weight in found.items()}
        return ", ".join(f"{name} × {weight:g}" for name, weight in found.items() if weight) or "no terms"

    return (
        f"{type(task).__name__} was tried. It observes {', '.join(env.observer.parts)}. "
        f"Rewards: {weighed(task.reward_terms, task.settings.rewards)}. "
        f"Costs: {weighed(task.cost_terms, task.settings.costs)}. "
        + ("It can succeed." if "success" in env.terms() else "It has no `succeeded`, and so is never done.")
    )


@contextmanager
def naming_the_users_method() -> Iterator[None]:
    """Turn whatever is raised in or under the user's own code into an `InputError` that says where."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # someone else's code may raise anything
        reason = why_missing(error)
        if reason:
            raise InputError(reason) from error
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [
            frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, _NOT_THE_USERS))
        ]
        where = (
            f"{theirs[-1].name}, at {theirs[-1].filename}:{theirs[-1].lineno}" if theirs else "what it gave"
        )
        raise InputError(f"task.name: the task failed in {where}: {error!r}") from error


def _play(env: TaskEnv) -> list[Transition]:
    """A few steps, with a new episode half-way."""
    actions = np.random.default_rng(0).uniform(-1, 1, (_STEPS, env.count, len(env.task.command_high)))
    steps = []
    for number, action in enumerate(actions.astype(np.float32)):
        step = env.step(action)
        _check_finite(env, "observe", "an observation", step.observation)
        for name in ("reward", "cost", "continuous_cost"):
            _check_finite(env, "score", f"a {name}", getattr(step, name))
        if (step.cost < 0).any():
            raise InputError(f"{type(env.task).__name__}.score gave a negative cost, which would hide others")
        _check_others(env)
        steps.append(step)
        env.restart(step.ended | (number == _STEPS // 2))
    return steps


def _check_keeps_to_its_mask(env: TaskEnv) -> None:
    """Begin the first team's episode anew, and see that the others go on."""
    task = env.task
    arrays = {name: each for name, each in vars(task).items() if isinstance(each, np.ndarray)}
    others = np.arange(env.count) >= env.spaces.team
    rows = {
        name: each[others]
        for name, each in arrays.items()
        if name in task.saved and each.shape[:1] == (env.count,)
    }
    env.restart(~others)
    for name, before in rows.items():
        if not _is_same(before, getattr(task, name)[others]):
            raise InputError(
                f"{type(task).__name__}.begin changed {name} for robots whose episodes go on. Change only "
                "the rows under its mask"
            )


def _check_others(env: TaskEnv) -> None:
    task = type(env.task).__name__
    for name, cost in env.named_costs().items():
        if np.shape(cost) != (env.count,):
            raise InputError(
                f"{task}.named_costs gave '{name}' the shape {np.shape(cost)}, for {env.count} robots"
            )
    truth: Array = env.task.truth(env.state)
    wanted = (env.count, env.task.truth_size)
    if (truth is not None or env.task.truth_size) and np.shape(truth) != wanted:
        raise InputError(
            f"{task}.truth gave the shape {np.shape(truth)}, and its truth_size makes that {wanted}"
        )


def _check_finite(env: TaskEnv, method: str, what: str, numbers: np.ndarray) -> None:
    if np.isfinite(numbers).all():
        return
    if method == "observe":
        columns = np.repeat(list(env.observer.parts), list(env.observer.parts.values()))
        what = f"'{columns[np.isfinite(numbers).all(axis=0).argmin()]}'"
    raise InputError(f"{type(env.task).__name__}.{method} gave {what} that is not finite")


def _why_not_repeatable(task: BaseTask, lost: list[str]) -> str:
    name = type(task).__name__
    if "arrays" not in task.saved:
        lost = ["arrays", *lost]
    lost = [each for each in lost if each not in task.saved]
    # Those that each step works out afresh differ too, and by convention are private.
    lost = [each for each in lost if not each.startswith("_")] or lost
    if lost:
        return f"{name}.saved leaves out {', '.join(lost)}, which a backup would then lose"
    return f"{name} does not repeat itself from a backup. Draw random numbers only from self.arrays"


def _numbers_in(task: BaseTask) -> dict[str, object]:
    return {
        name: value
        for name, value in vars(task).items()
        if isinstance(value, np.ndarray | int | float | list)
    }


def _is_same(one: object, other: object) -> bool:
    try:
        return np.array_equal(one, other)  # type: ignore[arg-type]
    except ValueError:  # a ragged list
        return True


def _merged(mask: Array, new: State, old: State) -> State:
    return old._make(select(mask, *parts) for parts in zip(new, old, strict=True))
