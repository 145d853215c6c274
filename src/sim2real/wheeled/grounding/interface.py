"""What fitting needs of an embodiment: equations of motion, with numbers that a person can check."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from typing_extensions import Self

from sim2real.core.arrays import Array, namespace
from sim2real.wheeled.parameters import Parameter


class Extension(NamedTuple):
    """Parameters that are kept only for a robot that needs them.

    Otherwise one that every robot has stays nominal, and the effect of any other is left out.
    """

    parameters: dict[str, Parameter]
    starts: list[dict[str, float]]
    """Values to try, for its own parameters and for any others that it takes work from."""


class Physics(ABC):
    """The equations for some values. A state begins with an actuator for each command channel."""

    state_size: int
    delays: Array
    """(1 or batch, channels): how late a command arrives (s). The methods take one that has arrived."""

    @abstractmethod
    def step(self, state: Array, command: Array) -> tuple[Array, Array]:
        """The state one period later, and the mean velocity meanwhile."""

    @abstractmethod
    def state_for(self, velocity: Array, command: Array) -> Array:
        """The state at the end of a period in which `command` gave the mean `velocity`."""


class PhysicalModel(ABC):
    """The structure of one robot's motion, before anything is fitted."""

    period: float
    limits: np.ndarray
    """The largest command."""
    motion_scale: np.ndarray
    """The size of a large velocity, in each coordinate."""
    commanded: slice
    """The coordinates that the channels govern."""

    @abstractmethod
    def at(self, period: float) -> Self:
        """The same, in other steps. Parameters are in seconds, and so carry over."""

    @abstractmethod
    def parameters(self) -> dict[str, Parameter]:
        """Those that every robot has. One is `delay`."""

    @abstractmethod
    def extensions(self) -> list[Extension]: ...

    @abstractmethod
    def guesses(self) -> list[dict[str, float]]:
        """A few kinds of robot, to search for the delay with and to start the fit from."""

    @abstractmethod
    def wide_ranges(self, longest_delay: float) -> dict[str, tuple[float, float]]:
        """For domain randomisation, which sees no data."""

    @abstractmethod
    def physics(self, values: Mapping[str, Array], exact: bool = True) -> Physics:
        """Each value is an array with one entry, or with one for each robot.

        Older fits are not `exact`: their values go with a cruder mean over the period.
        """

    @abstractmethod
    def integrate(self, velocity: Array) -> Array:
        """The positions, from zero, after each of (…, step, coordinates) velocities."""

    @abstractmethod
    def differentiate(self, positions: np.ndarray) -> np.ndarray:
        """The reverse of `integrate`."""

    @abstractmethod
    def typical_motion(self, velocity: np.ndarray) -> np.ndarray:
        """What an error in each coordinate is measured against, given some recorded velocities."""

    @cached_property
    def nominal(self) -> dict[str, float]:
        return {name: row.nominal for name, row in self.parameters().items()}

    def all_parameters(self) -> dict[str, Parameter]:
        extra = {name: row for extension in self.extensions() for name, row in extension.parameters.items()}
        return self.parameters() | extra


class Delay:
    """Picks the command that is arriving now from a (batch, age, channels) history, newest first."""

    def __init__(self, delays: Array, period: float, history_length: int) -> None:
        age = namespace(delays).arange(history_length, dtype=delays.dtype, device=delays.device)
        self._early = delays[:, None] / period - age[:, None]
        self._taps = _taps(self._early)

    def __call__(self, history: Array, lateness: Array | None = None) -> Array:
        """`lateness` is (batch, 1) further periods."""
        taps = self._taps if lateness is None else _taps(self._early + lateness[:, None])
        return (history * taps).sum(axis=-2)


def _taps(early: Array) -> Array:
    """Weights that interpolate between two commands, from the periods until each is due."""
    return (1 - abs(early)).clip(min=0)


def as_arrays(values: Mapping[str, float]) -> dict[str, np.ndarray]:
    return {name: np.array([value]) for name, value in values.items()}
