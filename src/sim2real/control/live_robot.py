"""A robot behind the safety guard, driven at a fixed rate over any transport."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import NoReturn

import numpy as np

from sim2real.control.guarded import GuardedRobot
from sim2real.control.own_sensors import OwnSensors
from sim2real.core.arrays import Array
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.garbage import brief_collections
from sim2real.core.robot import Start, State
from sim2real.core.topics import WARY
from sim2real.safety.client import GuardClient
from sim2real.safety.link import Link
from sim2real.safety.rules import Command
from sim2real.safety.transport import RobotTransport

log = logging.getLogger(__name__)

_LATECOMERS = 5.0  # seconds for a robot's own nodes to subscribe, if they were started with ours
_SETTLE = 3.0  # seconds that a reset waits for the robot to come to rest
_FALLING = 1.5  # seconds
_TRIES = 3  # at starting an episode, on a robot that can be put back
_BACKING = 8.0  # seconds of backing away, at most


class LiveRobot(GuardedRobot):
    """One robot on a transport, measured from where it was at the first reset. Closing it closes that too."""

    def __init__(self, link: Link, transport: RobotTransport, own_guard: bool) -> None:
        super().__init__(link.rig, 1)
        self.link = link
        self.transport = transport
        self.was_put_back = False
        """Whether that moved it, after its last episode."""
        self._tick: float | None = None
        self._has_driven = False  # in this episode
        self._checked = False
        self._needs_putting_back = False
        self._has_started = False  # its first episode
        self._rules = link.rules()
        self._is_down = False  # after a fall or a crash
        self._sent: Command = ()
        self._until_closed = ExitStack()
        with ExitStack() as on_failure:
            on_failure.callback(transport.close)
            link.introduce_to(transport)
            # A guard's own process is sent a pickle of its link, which the sensors' threads must not touch.
            guards_link = deepcopy(link) if own_guard and transport.real_time else link
            self.sensors = link.sensors(transport)
            on_failure.callback(self.sensors.close)
            self.sensors.on_row = self._note
            self._own_sensors = OwnSensors(link.own_streams, transport, self._note)
            transport.subscribe(link.command(), self._note_setpoint)
            transport.subscribe(link.allowed() or link.command(), self._note_command)
            self._wary = transport.publisher(WARY)
            self._guard = GuardClient(guards_link, transport, own_guard, self.sensors)
            on_failure.pop_all()

    @property
    def resumable(self) -> bool:
        return False

    def reset(self, mask: Array, placement: Start) -> State:
        """Stop where it is, and return a state that was sensed only after that."""
        for _ in range(_TRIES - 1):
            with self._bearing_a_mishap():
                return self._begin_episode()
        return self._begin_episode()

    def put_back(self) -> None:
        """Once after each episode, have a simulated robot do what a person would."""
        if not (self.can_be_put_back and self._needs_putting_back):
            return
        if self._is_down:  # it was stopped as it began to fall, and a person would see how it lands
            self.transport.wait_until(lambda: False, _FALLING)
        self.was_put_back = self.transport.reset_robot(was_stopped=self._is_down)
        if self.was_put_back:
            self._start_over()
        self._needs_putting_back = False
        self._is_down = False

    @property
    def can_be_put_back(self) -> bool:
        return self.plays_episodes and self.transport.can_reset

    def _start_over(self) -> None:
        self._guard.start_over()
        self.sensors.start_over()
        self._has_driven = False

    @contextmanager
    def _bearing_a_mishap(self) -> Iterator[None]:
        """Where the robot can be put back, a stop after a fall or a crash only ends the episode."""
        try:
            yield
        except SafetyStop as stop:
            is_bearable = self.can_be_put_back and self._has_started and not self.transport.fault
            if not (is_bearable and self._rules.is_mishap(self.sensors.surroundings())):
                raise
            log.info("An episode has ended, since %s", stop)
            self._is_down = True
            self._needs_putting_back = True

    def _begin_episode(self) -> State:
        self.put_back()
        if self.transport.real_time and not self._has_started:
            self._until_closed.enter_context(brief_collections())
        self._await_guard()
        if self._has_driven:  # a robot that was resting stays at rest
            self._between_episodes()
        self._has_driven = False
        self.pause()
        self._guard.wait_for(self.sensors.at_rest, _SETTLE)
        self.sensors.forget()
        moment = self.transport.monotonic()
        if not self._guard.wait_for(lambda: self.sensors.heard_since(moment)):
            raise SafetyStop("the guard hears the sensors, but this node does not")
        self._guard.wait_for(lambda: not self._own_sensors.complaint(), _LATECOMERS)
        if not self.sensors.anchored:
            self.sensors.anchor()
        if not self._checked:
            for warning in self.sensors.findings().warnings:
                log.warning("%s", warning)
            self._checked = True
            self.make_first_contact()
        state = self.unpause()
        self._has_started = True
        return state

    def own_streams(self) -> dict[str, Array]:
        """The newest of each of `real.streams`. One that falls silent stops the robot."""
        complaint = self._own_sensors.complaint()
        if complaint:
            self.halt(complaint)
        return dict(self._own_sensors.newest)

    def make_first_contact(self) -> None:
        """Prove the robot's model by moving it with care, before anything trusts it. Raises `SafetyStop`."""

    def step(self, command: Array) -> State:
        state = None
        with self._bearing_a_mishap():
            state = self.drive(command)
        self._needs_putting_back = True
        self._note_step(command, np.array([self._sent or command[0]]), np.array([self._is_down]))
        return state or self.sensors.state(self.transport.now())

    def drive(self, command: Array) -> State:
        """Follow a command for one period. Any stop raises `SafetyStop`."""
        if self._tick is None:
            raise InputError("reset the robot before its first step")
        now = self.transport.now
        period = self.rig.period
        request = tuple(command[0].tolist())
        too_late = now() > self._tick + period / 2  # to catch up would be a rush
        due = (now() if too_late else self._tick) + period
        self._tick = due
        self._guard.send(request)
        self._has_driven = self._has_driven or request != self._guard.resting_request()
        if not self._guard.wait_for(lambda: now() >= due - 1e-6):
            raise SafetyStop("time stands still: use_sim_time is set, and /clock is silent")
        return self.sensors.state(due)

    def pause(self) -> None:
        self._guard.send(self._guard.resting_request())

    def unpause(self) -> State:
        self._tick = self.transport.now()
        return self.sensors.state(self._tick)

    def be_wary(self) -> None:
        """Have the guard slow the robot and allow for longer stops, from now on."""
        self._wary(True)

    def halt(self, reason: str) -> NoReturn:
        self.switch_off()
        raise SafetyStop(reason)

    def switch_off(self) -> None:
        """Stop, until someone enables the guard again."""
        self.pause()
        self._guard.disable()

    def close(self) -> None:
        if self._rules.settling:  # being laid down is no motion to ground on
            self.traffic = None
        try:
            self._guard.close()
        finally:
            self.sensors.close()
            self.transport.close()
            self._until_closed.close()

    def _await_guard(self) -> None:
        """Wait until the guard drives.

        The first time, also see that the robot takes commands, as `check` does.
        """
        try:
            if self._guard.await_driving() and self.link.between_episodes == "wait":
                self._has_driven = False  # the operator has just let it go on
        except InputError as error:
            if self._has_started:
                raise SafetyStop(
                    f"the robot did not go on after its reset: {self._guard.complaint}"
                ) from None
            raise InputError("\n- ".join([str(error), *self._survey()])) from None
        if self._checked:
            return
        if not self.transport.wait_until(lambda: not self._survey(), _LATECOMERS):
            raise InputError("\n- ".join(["nothing moved, since the link is not ready:", *self._survey()]))
        for rival in self.transport.survey(self.link).get("rivals", []):
            log.warning("%s", rival)

    def _survey(self) -> list[str]:
        """The link's problems, less any rivals: an idle teleoperation node is one."""
        surveyed = self.transport.survey(self.link)
        return [problem for kind, problems in surveyed.items() if kind != "rivals" for problem in problems]

    def _between_episodes(self) -> None:
        if self.link.between_episodes == "wait":
            self.pause()
            self._guard.hand_to_operator("an episode has ended")
        if self.link.between_episodes == "back_away":
            for _ in range(round(_BACKING / self.rig.period)):
                away = self.sensors.retreat()
                if not away:
                    break
                self.drive(np.array([away]))

    def _note_command(self, sent: Command) -> None:
        """Remember what the guard let through, which may not be what was asked."""
        self._sent = sent
        self.sensors.note(sent, moving=False)

    def _note_setpoint(self, setpoint: Command) -> None:
        self.sensors.note_setpoint(setpoint)
        if self.traffic:
            self._note("commands", np.array([self.transport.now(), *setpoint]))

    def _note(self, stream: str, row: np.ndarray) -> None:
        if self.traffic and stream in self.traffic and self._tick is not None:
            self.traffic[stream].append(row)
