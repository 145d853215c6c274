"""The types that declare the parameters of a base's physical model."""

from typing import Literal, NamedTuple

LONGEST_DELAY = 2.2
"""Seconds. A little over what is promised, so that a fit of 2 s does not sit on its bound."""

Values = dict[str, float]
"""Parameters' values, by name."""


class Parameter(NamedTuple):
    """A fitted number's unit, starting value, bounds and meaning."""

    unit: str
    nominal: float
    """Where the fit starts, and where it stays if the data says nothing."""
    low: float
    high: float
    meaning: str
    """A sentence for the user."""
    alarming: tuple[Literal["low", "high"], ...] = ()
    """The bounds that no sound robot reaches. At any other, the effect is merely absent."""


class Extension(NamedTuple):
    """Parameters that are kept only for a robot that needs them.

    Otherwise one that every robot has stays nominal, and the effect of any other is left out.
    """

    parameters: dict[str, Parameter]
    starts: list[Values]
    """Values to try, for its own parameters and for any others that it takes work from."""
    replaces: tuple[str, ...] = ()
    """Parameters of other extensions, which are left out when it is tried."""
