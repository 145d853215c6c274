"""The program's end of a driver that runs in real time, in the guard's process.

Whatever becomes of the program, the guard is left with the driver, and stops the robot. If it is the
guard's process that dies, the program opens the driver itself to send a stop.
"""

import contextlib
import logging
import math
import select
import subprocess
import sys
import threading
from multiprocessing import Pipe
from typing import Any

from sim2real.core.processes import start_module
from sim2real.core.timeouts import OnOwnThread
from sim2real.core.topics import STATUS, Level, Status
from sim2real.core.transport import PATIENCE
from sim2real.safety.link import Link
from sim2real.safety.rules import Command
from sim2real.transports.drivers import guard_process
from sim2real.transports.drivers.bus import Bus
from sim2real.transports.drivers.driver import DriverFailed, DriverSource, SupervisedDriver
from sim2real.transports.drivers.transport import DriverTransport

log = logging.getLogger(__name__)

_ENDING = 8.0  # seconds; enough for a read, a stop and a close that all hang


class RealTime(DriverTransport):
    def __init__(self, source: DriverSource) -> None:
        super().__init__(source)
        self._ending = threading.Lock()
        self._guard: _GuardProcess | None = None
        self._is_driving = False
        self.subscribe(STATUS, self._take_status)

    def _take_status(self, status: Status) -> None:
        self._is_driving = status.level == Level.OK

    def start_guard(self, link: Link) -> None:
        guard = _GuardProcess(self.source, link, self)
        self._guard = guard
        self.relay = guard.send
        self._link = link
        self.wait_until(lambda: guard.opened or not guard.listening.is_alive(), 2 * PATIENCE)
        if not guard.opened:
            raise DriverFailed(
                guard.failure or "the guard's process ended or hung while it opened the driver"
            )

    def _await_keyboard(self) -> bool:
        """Wait for a line of input, and say whether it came before a `sim2real enable`."""
        self.wait_until(lambda: self._is_driving or select.select([sys.stdin], [], [], 0)[0], math.inf)
        return not self._is_driving

    def brake(self, safe: Command) -> None:
        """End the guard, which stops the robot. If it could not, open the driver here and send `safe`."""
        with self._ending:
            if not self._guard or self._guard.end():
                return
            try:
                stop_directly(self.source, self._link, safe)
            except DriverFailed as failure:
                log.warning("THE ROBOT MAY STILL BE MOVING. A second try to stop it failed too: %s", failure)
            self._guard = None

    def close(self) -> None:
        super().close()
        with self._ending:
            guard = self._guard
            self._guard = None
        if guard:
            guard.end()
            if guard.opened and guard.failure:
                raise DriverFailed(guard.failure)


def stop_directly(source: DriverSource, link: Link, safe: Command) -> None:
    """Open the driver in this process, and stop the robot. Raises `DriverFailed`."""
    damps = bool(link.damping()) and source.can_damp
    driver = SupervisedDriver(source, link.rig, OnOwnThread(), link.timeout(link.motion_stream))
    with contextlib.closing(driver):
        if safe or damps:
            with contextlib.suppress(DriverFailed):  # the stop may get through all the same
                driver.prepare("take_control")
            driver.command(safe, damps, link.has_speeds)


class _GuardProcess:
    """A handle on the guard's process, which relays messages to it and from it."""

    def __init__(self, source: DriverSource, link: Link, bus: Bus) -> None:
        its_input, self._output = Pipe(duplex=False)
        self._input, its_output = Pipe(duplex=False)
        with its_input, its_output:
            handles = its_input.fileno(), its_output.fileno()
            self._process = start_module(
                guard_process.__name__, *map(str, handles), pass_fds=handles, stdin=subprocess.DEVNULL
            )
        self._output.send((source, link))
        self._bus = bus
        self._sending = threading.Lock()
        self._longest_silence = link.guard.guard_timeout
        self._patience = _ENDING + link.rules().settling
        self._heard = bus.monotonic()
        self.opened = False
        self.failure = ""
        self.listening = threading.Thread(target=self._listen, daemon=True)
        self.listening.start()

    def send(self, name: str, value: Any) -> None:
        with self._sending, contextlib.suppress(OSError):  # its silence shows that it has gone
            self._output.send((name, value))

    def end(self) -> bool:
        """End the process, and say whether it left the robot stopped.

        One that hangs is killed, so that it lets go of the robot.
        """
        with self._sending:
            self._output.close()
        silent = self._bus.monotonic() - self._heard > self._longest_silence
        try:
            self._process.wait(self._longest_silence if silent else self._patience)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self.listening.join(self._longest_silence)
        return self._process.wait() == 0

    def _listen(self) -> None:
        with self._input, contextlib.suppress(EOFError, OSError):
            while True:
                name, value = self._input.recv()
                self._heard = self._bus.monotonic()
                if name == guard_process.OPENED:
                    self.opened = True
                elif name == guard_process.FAILED:
                    self.failure = value
                else:
                    self._bus.deliver(name, value)
