"""An ONNX policy that another tool wrote, made to answer as ours do."""

import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.spaces import Codec

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}
_NO_ACTION = "std|prob|var|value|shape|logit|mask"  # in the names of what exporters give beside it


class ForeignSession:
    """Wraps a session that takes observations alone. Its action is the output most plainly named so."""

    def __init__(self, session: Any, path: Path, codecs: list[Codec], together: int) -> None:
        """`together` agents share a row. The graph is tried, so that it cannot fail once a robot moves."""
        self._session = session
        self._codec = codecs[0]
        self._size = together * sum(part.size for part in self._codec.parts)
        inputs = session.get_inputs()
        if len(inputs) != 1 or inputs[0].type not in _TYPES:
            has = ", ".join(f"{node.name} ({node.type})" for node in inputs)
            raise InputError(f"{path} must take the observation alone, as floats, and it takes {has}")
        self._input = inputs[0]
        names = [node.name for node in session.get_outputs()]
        self._output = max(names, key=likeness)
        *batch, width = self._input.shape or [None]
        if len(batch) > 1 or (isinstance(width, int) and width != self._size):
            raise InputError(
                f"{path} takes observations of shape {self._input.shape}, and this config's have "
                f"{self._size} numbers"
            )
        self._takes_any_number = bool(batch) and not isinstance(batch[0], int)
        self._row_shape = (1, -1) if batch else (-1,)

        try:
            action = self._act(np.zeros((2, self._size)))[0]
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(f"{path} fails on observations of {self._size} numbers: {error}") from error
        wanted = together * len(self._codec.low)
        if action.size != wanted:
            raise InputError(
                f"{path} gives {action.size} numbers as '{self._output}', and an action here has {wanted}"
            )
        self._bounds = np.tile(np.array([self._codec.low, self._codec.high], np.float32), together)

    def get_inputs(self) -> list[Any]:
        return [SimpleNamespace(name="observation", shape=(None, self._size))]

    def run(self, outputs: list[str], inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        actions = self._act(inputs["observation"]).astype(np.float32)
        return [np.where(np.isinf(actions), np.nan, actions.clip(*self._bounds))]  # the guard stops for a NaN

    def _act(self, rows: np.ndarray) -> np.ndarray:
        rows = rows.astype(_TYPES[self._input.type])
        batches = [rows] if self._takes_any_number else [row.reshape(self._row_shape) for row in rows]
        actions = [self._session.run([self._output], {self._input.name: batch})[0] for batch in batches]
        return np.reshape(actions, (len(rows), -1))


def likeness(output: str) -> tuple[bool, ...]:
    """How much an output's name is like that of a deterministic action."""
    name = output.lower()
    return (
        not re.search(_NO_ACTION, name),
        "determin" in name,
        name in ("action", "actions"),
        "action" in name,
    )
