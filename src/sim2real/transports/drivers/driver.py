"""A user's driver, and calls of it that neither raise just anything nor hang."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from sim2real.core import plugins
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.robot import BaseRig
from sim2real.core.timeouts import Overdue, TimedCalls
from sim2real.core.transport import PATIENCE
from sim2real.safety.rules import Command

_CLOSING = 3.0  # seconds; the robot has stopped by then, and a port may be slow to close
_BUILT_IN = {
    "lerobot": "sim2real.integrations.lerobot:Follower",
    "unitree": "sim2real.integrations.unitree.driver:Unitree",
}


@runtime_checkable
class Driver(Protocol):
    """A robot that is reached through Python. It is made with `real.driver_options` as keyword arguments.

    A simulated one also has `advance(seconds)`. It then owns the clock, and runs as fast as it can. It may
    also have `reset()`, which does what a person would between episodes, such as putting back a cube or a
    crashed car. A fall or a crash then ends the episode, and not the evaluation. One on legs should have
    `damp()`, which takes its servos' gain on position away until the next `send`.

    Any may have `problems()`, a list of reasons why the robot must not be driven now; and `take_control()`,
    which is called before the first `send`, and never by `check` or `record --listen`.
    """

    def send(self, command: np.ndarray) -> None:
        """Follow `command` until the next. It is in SI units, in the order of the command channels."""

    def read(self) -> Mapping[str, Any]:
        """By stream, the newest `pose` or `joint_positions`, and any of `scan`, `e_stop` and `buttons`.

        An arm may add `target`, `objects` and `image`. One on legs adds `orientation`, `angular_velocity` and
        `twist`. `command` is what someone else has told the robot, for `record --listen`.
        """

    def close(self) -> None:
        """Release its port, or whatever else it holds."""


class DriverFailed(SafetyStop):
    """A call of the driver raised, hung, or gave something that cannot be used."""


class DriverSource(NamedTuple):
    """All that it takes to make the driver, in any process."""

    name: str
    folder: Path | None
    options: dict[str, Any]

    @property
    def can_damp(self) -> bool:
        return hasattr(self.load(), "damp")

    @property
    def can_reset(self) -> bool:
        return callable(getattr(self.load(), "reset", None))

    def load(self) -> Any:
        """Import the driver's class, and check that it has the methods and takes the options."""
        kind = plugins.load(_BUILT_IN.get(self.name, self.name), "real.driver", self.folder)
        lacking = [method for method in ("send", "read", "close") if not hasattr(kind, method)]
        if lacking:
            raise InputError(f"real.driver: {self.name} has no method {' or '.join(lacking)}")
        try:
            inspect.signature(kind).bind(*self._before_options(None), **self.options)
        except TypeError as error:
            raise InputError(f"real.driver_options do not suit {self.name}: {error}") from error
        return kind

    def make(self, rig: BaseRig) -> Any:
        return self.load()(*self._before_options(rig), **self.options)

    def _before_options(self, rig: BaseRig | None) -> list[BaseRig | None]:
        """The constructor's positional arguments. Our own drivers take joints and gains from the rig."""
        return [rig] if self.name in _BUILT_IN else []

    @property
    def is_simulated(self) -> bool:
        return callable(getattr(self.load(), "advance", None))


class SupervisedDriver:
    """A driver whose calls have a time limit, and whose failures become `DriverFailed`.

    It is made and called on one thread, so it needs no locks. Only after a call has hung may another thread
    take over, to stop the robot all the same.
    """

    def __init__(self, source: DriverSource, rig: BaseRig, calls: TimedCalls, timeout: float) -> None:
        """`timeout` is how long any one call may take (s)."""
        self._calls = calls
        self._timeout = timeout
        self._driver = self._supervised("constructor", partial(source.make, rig), PATIENCE)

    def call(self, method: str, *arguments: Any) -> Any:
        """Call one of the driver's methods. Raises `DriverFailed`."""
        return self._supervised(method, partial(getattr(self._driver, method), *arguments), self._timeout)

    def command(self, command: Command, damps: bool, has_speeds: bool) -> None:
        """Send `command`, unless it is empty; or damp the servos. Raises `DriverFailed`.

        Damping may not stop a joint that takes speeds, so a robot that `has_speeds` gets both.
        """
        try:
            if command and (has_speeds or not damps):
                self.call("send", np.array(command, float))
        finally:
            if damps:
                self.call("damp")

    def prepare(self, method: str) -> Any:
        """Call a method that the driver may lack, and that may take a while."""
        return self._supervised(method, getattr(self._driver, method, lambda: None), PATIENCE)

    def close(self) -> None:
        try:
            self._supervised("close", self._driver.close, max(self._timeout, _CLOSING))
        finally:
            self._calls.end()

    def _supervised(self, what: str, call: Callable[[], Any], timeout: float) -> Any:
        try:
            return self._calls.run(call, timeout)
        except Overdue:
            raise DriverFailed(f"the driver's {what} hung: it did not return in {timeout:g} s") from None
        except InputError as error:
            raise DriverFailed(str(error)) from error
        except (Exception, SystemExit) as error:  # someone else's code may raise anything
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}, line {place.lineno}"
            raise DriverFailed(f"the driver's {what} raised {error!r} ({where})") from error
