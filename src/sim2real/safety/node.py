"""The safety guard as a node: the only publisher of motion."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from sim2real.core.garbage import brief_collections
from sim2real.core.topics import DIAGNOSTICS, ENABLE, GUARD, STATUS, WARY, Level, Sample, Status
from sim2real.core.transport import Reply, Transport
from sim2real.safety.guard import Guard, GuardInputs, Mode, enable, judge, must_insist
from sim2real.safety.link import Link
from sim2real.safety.rules import Command

_LEVELS = {Mode.DRIVING: Level.OK, Mode.STOPPED: Level.ERROR}
_TICK = 0.01
_REPEAT = 0.04  # seconds between repeats of a stop
_DIAGNOSTICS_PERIOD = 0.5
_FROZEN = 2.5  # seconds of brisk commands; longer than any delay
_LAST_STOPS = 5  # each given a tick to leave, since the process is about to end


class GuardNode:
    """Judges each request and each tick, tells the motors the outcome, and publishes its status."""

    def __init__(self, link: Link, transport: Transport, autostart: bool, switch: str = ENABLE) -> None:
        """`switch` names the service that enables and disables the guard."""
        link.introduce_to(transport)
        self._link = link
        self._transport = transport
        self._rules = link.rules()
        self._guard = enable(Guard(), autostart)
        self._lock = threading.Lock()
        self._moved_at = -math.inf
        self._sent_at = -math.inf
        self._diagnosed_at = -math.inf
        self._dead_man_time = -math.inf
        self._e_stop = False
        self._name = transport.resolve(GUARD)
        self._is_ending = False
        self._idle_at = transport.monotonic()  # when the robot last had no reason to move
        self._sensors = link.sensors(transport, for_guard=True)
        self._motors = link.motors(transport, self._sensors)
        topic = link.damping()
        self._damping = transport.publisher(topic) if topic else lambda is_stop: None
        self._status = transport.publisher(STATUS)
        self._diagnostics = transport.publisher(DIAGNOSTICS)
        transport.subscribe(link.request(), self._take_request)
        transport.subscribe(link.e_stop(), self._take_e_stop)
        transport.subscribe(WARY, self._take_wary)
        if link.guard.dead_man_button is not None:
            transport.subscribe(link.joy(), self._take_buttons)
        transport.serve_switch(switch, self._take_enable)
        transport.on_shutdown(self.stop)

    def spin(self, go_on: Callable[[], bool] = lambda: True) -> None:
        """Tick in real time while `go_on()` holds, and then stop the robot."""
        with brief_collections():
            try:
                while go_on() and self._transport.is_open:
                    self.tick()
                    time.sleep(_TICK)
            finally:
                self.stop()  # a shutdown's hooks run on a thread that exit does not wait for

    def tick(self) -> None:
        now = self._transport.monotonic()
        # In lock-step, a request may have been judged at this very moment.
        status = self._status_of(self._guard if self._guard.time == now else self._update())
        self._status(status)
        if now - self._diagnosed_at >= _DIAGNOSTICS_PERIOD:
            self._diagnosed_at = now
            self._diagnostics(Sample(status, self._transport.now()))

    def start_over(self) -> None:
        """Forget what the robot was doing, and wait to drive it: it has been put back by hand."""
        self._sensors.start_over()
        self._idle_at = self._transport.monotonic()
        with self._lock:
            self._guard = enable(Guard(), True)

    def stop(self) -> None:
        """Bring the robot to a rest that it can be left in, for good."""
        self._is_ending = True
        try:
            self._update(lambda guard: enable(guard, False))
            if self._has_moved:
                self._transport.wait_until(self._has_settled, self._rules.settling)
        finally:  # a second Ctrl-C, or a rule that raises, must not leave the robot moving
            if self._has_moved:
                self._send_last_stops()

    @property
    def _has_moved(self) -> bool:
        """Whether this guard has taken the robot over. Until then, someone else may be driving."""
        return self._moved_at > -math.inf

    def _send_last_stops(self) -> None:
        for _ in range(_LAST_STOPS):
            self._damping(not self._rules.may_be_left(self._sensors.surroundings()))
            if self._guard.command:
                around = self._sensors.surroundings()
                command = self._guard.command if self._is_at_rest else self._rules.safe_command(around)
                self._motors.send(command, around)
            time.sleep(_TICK)

    @property
    def _is_at_rest(self) -> bool:
        stop = self._guard.stop
        return bool(stop and stop.is_done and self._motors.has_arrived)

    def _has_settled(self) -> bool:
        if self._transport.monotonic() - self._guard.time >= _TICK:
            self.tick()
        return self._is_at_rest

    def _take_request(self, request: Command) -> None:
        now = self._transport.monotonic()
        self._update(lambda guard: replace(guard, request=request, request_time=now), forward=True)

    def _take_e_stop(self, pressed: bool) -> None:
        self._e_stop = pressed
        if pressed:
            self._update()  # now, so that the briefest press latches

    def _take_wary(self, wary: bool) -> None:
        self._rules = self._link.rules(wary)

    def _take_buttons(self, buttons: Sequence[int]) -> None:
        held = dict(enumerate(buttons)).get(self._link.guard.dead_man_button or 0)
        self._dead_man_time = self._transport.monotonic() if held else -math.inf
        if not held:
            self._update()

    def _take_enable(self, enabled: bool) -> Reply:
        guard = self._update(lambda guard: enable(guard, enabled and not self._is_ending))
        status = self._status_of(guard)
        self._status(status)
        return Reply(guard.mode is not Mode.STOPPED, status.message)

    def _update(self, change: Callable[[Guard], Guard] = lambda guard: guard, forward: bool = False) -> Guard:
        """Apply `change` and the rules, and tell the motors whatever follows."""
        with self._lock:
            before = self._guard
            now = self._transport.monotonic()
            inputs = self._inputs()
            guard = self._guard = judge(change(before), inputs, now, self._rules, self._link.guard)
            if guard.moving or (self._sent_at > -math.inf and not self._is_at_rest):
                self._moved_at = now
            if not (guard.moving and self._link.is_brisk(guard.command)):
                self._idle_at = now
            insists = must_insist(guard, now - self._moved_at)
            changed = guard.command != before.command and (guard.moving or before.moving or insists)
            repeat = insists and now - self._sent_at > _REPEAT
            if guard.command and (changed or repeat or (forward and guard.mode is Mode.DRIVING)):
                self._sensors.note(guard.command, guard.moving)
                self._damping(bool(guard.stop and guard.stop.damps))
                self._motors.send(guard.command, inputs.surroundings)
                self._sent_at = now
                if not self._has_moved and any(guard.command):  # to hold a robot is to take it over
                    self._moved_at = now
        if guard.mode is Mode.STOPPED and before.mode is not Mode.STOPPED:
            self._transport.alert(f"Stopped: {guard.reason}")
        return guard

    def _inputs(self) -> GuardInputs:
        if self._guard.mode is Mode.DRIVING and not self._sensors.anchored:
            self._sensors.anchor()
        fault = self._transport.fault or self._frozen()
        return GuardInputs(
            self._sensors.surroundings(), self._dead_man_time, self._e_stop, fault, self._is_ending
        )

    def _frozen(self) -> str:
        """A fault, if the motion stream has stopped changing under brisk commands; or nothing.

        A sensor that has lost its robot may go on repeating its last reading, with new stamps.
        """
        unchanged_for = self._transport.monotonic() - max(self._idle_at, self._sensors.changed_at)
        if unchanged_for <= _FROZEN or not self._guard.moving:
            return ""
        return f"the {self._link.motion_stream} has not changed in {_FROZEN:g} s of driving"

    def _status_of(self, guard: Guard) -> Status:
        return Status(_LEVELS.get(guard.mode, Level.WARN), self._name, guard.reason or guard.mode.value)
