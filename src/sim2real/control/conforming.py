"""What a user's task gives, as the loop needs it: converted where that can be done, and otherwise refused."""

from typing import Any, NoReturn

import numpy as np

from sim2real.control.task import BaseTask, Outcome
from sim2real.core.arrays import Array
from sim2real.core.errors import InputError
from sim2real.core.robot import BaseRig, Start, State


def is_users(task: BaseTask) -> bool:
    return not type(task).__module__.startswith("sim2real.")


def conformed_start(task: BaseTask, mask: Array, rig: BaseRig) -> Start:
    """The task's `place`. What it leaves out is as the robot stands at home."""
    start = task.place(mask)
    if not is_users(task):
        return start
    home = rig.home(len(mask), task.arrays)
    if not isinstance(start, type(home)):
        _refuse(task, "place", f"gave a {type(start).__name__}, and should give a {type(home).__name__}")
    parts = []
    for name, given, usual in zip(home._fields, start, home, strict=True):
        part = usual if given is None else _numbers(task, "place", name, given)
        if part.shape == usual.shape[1:]:  # one for all robots
            part = part + 0 * usual
        if part.shape != usual.shape:
            _refuse(task, "place", f"gave {name} the shape {tuple(part.shape)}, and not {tuple(usual.shape)}")
        parts.append(part)
    return home._make(parts)


def conformed_features(task: BaseTask, state: State) -> list[Array]:
    """The task's `observe`, as (batch, width) arrays. They may be fewer than its `features`, or more."""
    given = task.observe(state)
    if not is_users(task):
        return given
    count = len(state[0])
    pieces = list(given) if isinstance(given, list | tuple) else [given]
    names = list(task.features) if len(pieces) == len(task.features) else []
    for number, piece in enumerate(pieces):
        name = f"'{names[number]}'" if names else f"part {number + 1}"
        piece = _numbers(task, "observe", name, piece)
        if piece.shape[:1] != (count,) or piece.ndim > 2:
            shape = tuple(piece.shape)
            _refuse(
                task, "observe", f"gave {name} the shape {shape}, and not a row for each of {count} robots"
            )
        pieces[number] = piece.reshape(count, -1)
    widths = [piece.shape[1] for piece in pieces]
    if sum(widths) != sum(task.features.values()):
        _refuse(task, "observe", f"gave the widths {widths}, and its features are {task.features}")
    return pieces


def simulated_streams(task: BaseTask, state: State) -> dict[str, Array]:
    """The task's `simulate_streams`, as (batch, width) arrays."""
    count = len(state[0])
    streams = {}
    for name, given in task.simulate_streams(state).items():
        numbers = _numbers(task, "simulate_streams", f"'{name}'", given)
        if numbers.shape[:1] != (count,):
            shape = tuple(numbers.shape)
            _refuse(task, "simulate_streams", f"gave '{name}' the shape {shape}, for {count} robots")
        streams[name] = numbers.reshape(count, -1)
    return streams


def conformed_outcome(task: BaseTask, before: State, after: State) -> Outcome:
    """The task's `score`, with every field but perhaps `success`.

    With no smooth cost, the true one shapes the gradient.
    """
    given = task.score(before, after)
    if not is_users(task):
        return given
    if not (isinstance(given, tuple) and 1 <= len(given) <= len(Outcome._fields)):
        _refuse(task, "score", f"gave a {type(given).__name__}, and should give a sim2real.Outcome")
    given = Outcome(*given)
    if given.cost is None and given.continuous_cost is not None:
        _refuse(task, "score", "gave a continuous_cost and no cost")

    def each(name: str, otherwise: Any = 0) -> Array:
        part = getattr(given, name)
        is_left_out = part is None and name != "reward"
        return _for_each_robot(task, "score", name, otherwise if is_left_out else part, len(after[0]))

    cost = each("cost")
    success = None if given.success is None else each("success") != 0
    return Outcome(each("reward"), cost, each("continuous_cost", cost), each("terminated") != 0, success)


def _for_each_robot(task: BaseTask, method: str, name: str, given: Any, count: int) -> Array:
    """(batch,) numbers, from those, from a column of them, or from one for all."""
    if isinstance(given, int | float):
        return task.arrays.zeros(count) + given
    numbers = _numbers(task, method, name, given)
    if tuple(numbers.shape) not in ((), (count,), (count, 1)):
        shape = tuple(numbers.shape)
        _refuse(task, method, f"gave {name} the shape {shape}, and not a number for each of {count} robots")
    return numbers.reshape(-1) + task.arrays.zeros(count)


def _numbers(task: BaseTask, method: str, name: str, given: Any) -> Array:
    try:
        if given is not None:
            return task.arrays.asarray(np.asarray(given) if np.isscalar(given) else given)
    except (TypeError, ValueError):
        pass
    _refuse(task, method, f"gave {name} as {given!r:.40}, which is not an array of numbers")


def _refuse(task: BaseTask, method: str, fault: str) -> NoReturn:
    raise InputError(f"{type(task).__name__}.{method} {fault}")
