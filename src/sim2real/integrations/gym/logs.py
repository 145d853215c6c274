"""The log of an environment: its transitions, in one file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import join
from sim2real.core.errors import InputError
from sim2real.core.files import Format, write_atomically

STEPS = Format("steps", 1)
STEPS_FILE = "steps.pkl"
_STORED = ("episode", "observation", "action", "result")  # the names of the fields of `Transitions`


class Transitions(NamedTuple):
    """A row for each step."""

    episode: np.ndarray
    observation: np.ndarray
    action: np.ndarray
    next_observation: np.ndarray

    def histories(self, length: int) -> np.ndarray:
        """Each step's actions so far in its episode, newest first."""
        earlier = np.arange(len(self.episode))[:, None] - np.arange(length)
        known = (earlier >= 0) & (self.episode[earlier.clip(min=0)] == self.episode[:, None])
        return self.action[earlier.clip(min=0)] * known[..., None]


def read(folder: Path) -> Transitions:
    """The log in `folder`, or those in the folders under it."""
    paths = [folder / STEPS_FILE] if (folder / STEPS_FILE).is_file() else sorted(folder.rglob(STEPS_FILE))
    if not paths:
        raise InputError(f"no log of an environment at {folder}; make one with `sim2real record`")
    return in_turn([Transitions(*(stored[name] for name in _STORED)) for stored in map(STEPS.load, paths)])


def write(folder: Path, steps: Transitions) -> None:
    write_atomically(folder / STEPS_FILE, STEPS.dumps(dict(zip(_STORED, steps, strict=True))))


def in_turn(logs: list[Transitions]) -> Transitions:
    """Join logs into one, whose episodes stay apart."""
    if len({(log.observation.shape[1], log.action.shape[1]) for log in logs}) > 1:
        raise InputError("these logs are of environments with different observations or actions")
    firsts = np.cumsum([0] + [log.episode[-1] + 1 for log in logs[:-1]])
    return join([log._replace(episode=log.episode + first) for log, first in zip(logs, firsts, strict=True)])
