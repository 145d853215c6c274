"""The guarded side of the safety guard: send it commands, and stop the robot if it dies."""

import math
import threading
from collections.abc import Callable

from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.topics import ENABLE, GUARD, STATUS, Level, Status
from sim2real.core.transport import PATIENCE, Unreachable
from sim2real.safety.guard import NOT_ENABLED
from sim2real.safety.link import Link, Sensors
from sim2real.safety.rules import Command
from sim2real.safety.transport import RobotTransport


class GuardLost(SafetyStop):
    """The guard itself has gone, so nothing can be enabled again."""


class SwitchedOff(SafetyStop):
    """Someone disabled the guard, and nothing is wrong."""


class GuardClient:
    """Sends a program's requests to its guard, and stops the robot itself if the guard falls silent."""

    def __init__(self, link: Link, transport: RobotTransport, own: bool, sensors: Sensors) -> None:
        """With `own`, start an enabled guard. Otherwise one runs as a node beside this one."""
        self._link = link
        self._transport = transport
        self._own = own
        self._sensors = sensors
        self._status = Status(Level.WARN, GUARD, "starting")
        self._heard = -math.inf
        self._moved = False
        self._lost = False
        self._closed = threading.Event()
        self._was_driving = False
        self._request = transport.publisher(link.request())
        self._rules = link.rules()
        topic = link.damping()
        self._damping = transport.publisher(topic) if topic else lambda is_stop: None
        transport.subscribe(STATUS, self._take_status)
        transport.ready_brake(link)
        transport.on_shutdown(self.stop)
        if own:
            transport.start_guard(link)
        if transport.real_time:
            threading.Thread(target=self._watch, daemon=True).start()

    def send(self, command: Command) -> None:
        self.check()
        # A stop that takes time is itself something that the guard must finish.
        self._moved = self._moved or bool(self._rules.settling) or command != self.resting_request()
        self._request(command)

    def resting_request(self) -> Command:
        return self._rules.resting_request(self._sensors.surroundings())

    def check(self) -> None:
        """Raise unless the guard is letting commands through."""
        if not self._is_driving():
            if self._status.message == NOT_ENABLED:
                raise SwitchedOff("the guard stopped the robot: someone asked it to")
            raise SafetyStop(f"the guard stopped the robot: {self._status.message}")

    def wait_for(self, condition: Callable[[], bool], timeout: float = PATIENCE) -> bool:
        """Whether `condition` came true in time. Raises as soon as the guard stops the robot."""

        def checked() -> bool:
            self.check()
            return condition()

        return self._transport.wait_until(checked, timeout)

    def await_driving(self) -> bool:
        """Wait until the guard lets commands through, and say whether an operator had to enable it.

        Only a launched guard waits for an operator. Our own has one chance to start.
        """
        transport = self._transport
        if not transport.wait_until(
            lambda: self._heard > -math.inf and transport.has_peer(self._link.request())
        ):
            raise GuardLost(f"no safety guard answers on {transport.resolve(STATUS.name)}")
        needs_operator = not (self._own or self._is_driving())
        if needs_operator:
            self._await_operator(self.complaint)
        elif not transport.wait_until(lambda: self._was_driving or self._status.level == Level.ERROR):
            raise InputError(f"nothing moved: {self._status.message}. `sim2real check` tells more")
        self.check()
        return needs_operator

    @property
    def complaint(self) -> str:
        """Why the guard is not letting commands through, if it is not."""
        return self._status.message

    def start_over(self) -> None:
        """Take note that its own guard has restarted, and will drive once it has heard the sensors."""
        self._was_driving = self._status.level == Level.OK

    def disable(self) -> None:
        try:
            self._transport.set_switch(ENABLE, False)
        except Unreachable as error:
            raise GuardLost(f"the safety guard cannot be reached: {error}") from error
        self._transport.wait_until(lambda: not self._is_driving(), timeout=1)

    def hand_to_operator(self, reason: str) -> None:
        """Disable the guard, and wait until someone enables it."""
        self.disable()
        self._await_operator(reason)

    def stop(self) -> None:
        """Have the guard stop the robot, and then stop it ourselves, in case the guard has just died."""
        if not self._moved:  # someone else may be driving
            return
        self._request(self.resting_request())
        if self._rules.settling and not self._lost:  # our own stop is abrupt, and would cut that one short
            if not self._own:
                return
            self._transport.end_guard()
            if self._rules.may_be_left(self._sensors.surroundings()):
                self._transport.brake(())
                return
        self._damping(True)
        self._transport.brake(self._rules.last_resort(self._sensors.surroundings()))

    def close(self) -> None:
        self._closed.set()
        self.stop()

    def _await_operator(self, reason: str) -> None:
        if not self._is_driving():
            self._transport.call_operator(ENABLE, reason)
        self._transport.wait_until(self._is_driving, math.inf)

    def _is_driving(self) -> bool:
        if self._lost:
            raise GuardLost(self._transport.fault or "the safety guard went silent")
        return self._status.level == Level.OK

    def _take_status(self, status: Status) -> None:
        self._status = status
        self._heard = self._transport.monotonic()
        self._was_driving |= status.level == Level.OK

    def _watch(self) -> None:
        """Stop the robot once the guard has been silent too long, whatever the program's thread is doing."""
        timeout = self._link.guard.guard_timeout
        now = self._transport.monotonic()
        deadline = math.inf
        while not self._closed.wait(0.01):
            before = now
            now = self._transport.monotonic()
            if not timeout < now - self._heard < math.inf:
                deadline = math.inf
            elif deadline == math.inf:
                # If it was this process that stood still, it needs a moment to read what came meanwhile.
                deadline = now + min((now - before) / 2, timeout)
            elif now > deadline:
                self._lost = True
                self.stop()
                return
