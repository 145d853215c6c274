"""A simulated driver, which owns the clock. It, the guard and the program take turns in one process."""

import math
from collections.abc import Callable

from sim2real.core.errors import InputError
from sim2real.safety.link import Link
from sim2real.safety.node import GuardNode
from sim2real.safety.rules import Command
from sim2real.transports.drivers.driver import DriverSource
from sim2real.transports.drivers.port import DriverPort
from sim2real.transports.drivers.transport import DriverTransport

_PUTTING_BACK = 10.0  # seconds that pass in silence, so that the guard and a log both see a break
_ROUNDING = 1e-9  # seconds


class LockStep(DriverTransport):
    real_time = False

    def __init__(self, source: DriverSource) -> None:
        super().__init__(source)
        self.can_reset = source.can_reset
        self._ticks = 0
        self._period = 0.0
        self._within = 0.0  # seconds into a period
        self._repeated: Callable[[], float] = lambda: math.inf
        self._guard: GuardNode | None = None

    def open_to_listen(self, link: Link) -> None:
        self._period = link.rig.period
        super().open_to_listen(link)

    def start_guard(self, link: Link) -> None:
        self._period = link.rig.period
        self.port = DriverPort(self.source, link, self, drives=True)
        self._guard = GuardNode(link, self, autostart=True)

    def now(self) -> float:
        return self._ticks * self._period + self._within

    def monotonic(self) -> float:
        return self.now()

    def repeat(self, tick: Callable[[], float]) -> None:
        """Call `tick` as simulated time passes. The intervals that it gives must divide the period."""
        self._repeated = tick

    def idle(self) -> None:
        """Advance the simulated robot by one control period, and read its sensors."""
        if not self.port:
            raise InputError("the robot has been closed")
        if self._guard:
            self._guard.tick()
        while self._period - self._within > _ROUNDING:
            seconds = min(self._repeated(), self._period)
            self.port.advance(seconds)
            self._within += seconds
        self._within = 0.0
        self._ticks += 1
        self.port.read()
        if self._guard and self.fault:  # now, as there may be no further step
            self._guard.tick()

    def reset_robot(self, was_stopped: bool) -> bool:
        assert self.port
        assert self._guard
        if not (self.port.reset() or was_stopped):
            return False
        self._ticks += math.ceil(_PUTTING_BACK / self._period)
        self._guard.start_over()
        self.port.read()
        self._guard.tick()
        return True

    def brake(self, safe: Command) -> None:
        """Have the guard stop the robot. It shares this process, so it cannot have died alone."""
        if self._guard:
            self._guard.stop()
