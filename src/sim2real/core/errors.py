"""The failures that a user is told about in one message, each with its exit status."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Sim2RealError(Exception):
    """A failure whose message is all that the user needs."""

    exit_status = 1


class InputError(Sim2RealError, ValueError):
    """A config, log, folder or argument cannot be used."""

    exit_status = 2


class SafetyStop(Sim2RealError):
    """The robot was stopped, because going on was not safe."""

    exit_status = 3


class Diverged(Sim2RealError):
    """Training met a NaN or an infinity."""


@contextmanager
def telling_what_is_saved(sentence: Callable[[], str]) -> Iterator[None]:
    """Add a sentence to the message of any stop. It is asked for after the stop."""
    try:
        yield
    except SafetyStop as stop:
        stop.args = (f"{str(stop).rstrip('.')}. {sentence()}",)
        raise
