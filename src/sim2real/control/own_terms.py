"""The functions that a user names in the config, as terms of a task."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sim2real.control.task import BaseTask
from sim2real.core import plugins
from sim2real.core.arrays import Array
from sim2real.core.errors import InputError


class OwnFunction:
    """Calls it with the task first, and gives its result as the task's kind of array."""

    def __init__(self, name: str, key: str, task: BaseTask) -> None:
        """`key` is where the config names it."""
        self._function: Callable[..., Any] = plugins.load(name, key, task.settings.folder)
        self._described = f"{key}: {name}"
        self._task = task

    def for_each_robot(self, *states: Any) -> Array | tuple[Array, Array]:
        """A (batch,) array, or a pair of them."""
        given = self._call(*states)
        if isinstance(given, tuple) and len(given) == 2:
            return self._shaped(given[0], 1), self._shaped(given[1], 1)
        return self._shaped(given, 1)

    def as_columns(self, state: Any) -> Array:
        """A (batch, width) array, from that or from a (batch,) one."""
        return self._shaped(self._call(state), 2).reshape(self._task.count, -1)

    def _call(self, *states: Any) -> Any:
        try:
            return self._function(self._task, *states)
        except Exception as error:  # someone else's code may raise anything
            raise InputError(f"{self._described} raised {error!r}") from error

    def _shaped(self, given: Any, most_axes: int) -> Array:
        shape = tuple(np.shape(given))
        if shape[:1] != (self._task.count,) or len(shape) > most_axes:
            each = "a number" if most_axes == 1 else "a number or a row"
            raise InputError(
                f"{self._described} gave the shape {shape}, and should give {each} for each of the "
                f"{self._task.count} robots"
            )
        return self._task.arrays.asarray(given)
