"""The functions that a user names in the config, as terms of a task."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sim2real.control.task import BaseTask
from sim2real.core import plugins
from sim2real.core.arrays import Array
from sim2real.core.errors import InputError


class OwnFunction:
    """A user's function, which is called with the task first, and whose result is checked and converted."""

    def __init__(self, name: str, key: str, task: BaseTask) -> None:
        """`key` is where the config names it."""
        self._function: Callable[..., Any] = plugins.load(name, key, task.settings.folder)
        self._described = f"{key}: {name}"
        self._task = task

    def for_each_robot(self, *states: Any) -> Array | tuple[Array, Array]:
        """A (batch,) array, or a pair of them."""
        given = self._call(*states)
        count = len(states[0][0])
        if isinstance(given, tuple) and len(given) == 2:
            return self._shaped(given[0], count, 1), self._shaped(given[1], count, 1)
        return self._shaped(given, count, 1)

    def as_columns(self, state: Any) -> Array:
        """A (batch, width) array, from that or from a (batch,) one."""
        count = len(state[0])
        return self._shaped(self._call(state), count, 2).reshape(count, -1)

    def _call(self, *states: Any) -> Any:
        try:
            return self._function(self._task, *states)
        except Exception as error:  # someone else's code may raise anything
            raise InputError(f"{self._described} raised {error!r}") from error

    def _shaped(self, given: Any, count: int, most_axes: int) -> Array:
        shape = tuple(np.shape(given))
        if shape[:1] != (count,) or len(shape) > most_axes:
            each = "a number" if most_axes == 1 else "a number or a row"
            raise InputError(
                f"{self._described} gave the shape {shape}, and should give {each} for each of the "
                f"{count} robots"
            )
        return self._task.arrays.asarray(given)
