"""A live robot that someone else drives."""

import math
from collections.abc import Iterator

import numpy as np

from sim2real.control.own_sensors import OwnSensors
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.robot import Traffic
from sim2real.safety.link import Link
from sim2real.safety.rules import Command, command_from
from sim2real.safety.transport import RobotTransport

_FIRST_COMMAND = 60.0  # seconds, for a person to pick up a joystick


class Listener:
    """Puts a robot's commands and readings in `traffic`. It has no guard, and opens nothing that can send."""

    def __init__(self, link: Link, transport: RobotTransport, traffic: Traffic) -> None:
        self._link = link
        self._transport = transport
        self._traffic = traffic
        self._command = np.full(len(link.rig.channels), math.nan)
        self._is_logging = False
        link.introduce_to(transport)
        self._topic = link.overheard(transport)
        self._sensors = link.sensors(transport)
        self._sensors.on_row = self._note
        OwnSensors(link.own_streams, transport, self._note)
        transport.subscribe(self._topic, self._take_command)
        transport.open_to_listen(link)

    def steps(self, count: int) -> Iterator[None]:
        """An item for each control period, from the first command on."""
        transport = self._transport
        if not transport.wait_until(lambda: transport.fault or self._sensors.heard_since(-math.inf)):
            problems = self._sensors.findings().problems
            raise InputError(
                "\n- ".join(["the robot cannot be heard. `sim2real check` tells more", *problems])
            )
        if not transport.wait_until(lambda: transport.fault or self._is_driven, _FIRST_COMMAND):
            raise InputError(
                f"nobody drove the robot in {_FIRST_COMMAND:g} s: {transport.silence('command', self._topic)}"
            )
        self._is_logging = True
        self._take_command(command_from(self._command))
        start = transport.monotonic()
        for step in range(1, count + 1):
            while transport.monotonic() < start + step * self._link.rig.period - 1e-6:
                transport.idle()
            if transport.fault:
                raise SafetyStop(transport.fault)
            yield

    def close(self) -> None:
        self._sensors.close()
        self._transport.close()

    @property
    def _is_driven(self) -> bool:
        return bool(np.isfinite(self._command).all())

    def _take_command(self, command: Command) -> None:
        """Log a command. A joint that a message leaves out keeps its last."""
        self._command = np.where(np.isfinite(command), command, self._command)
        self._note("commands", np.append(self._transport.now(), self._command))

    def _note(self, stream: str, row: np.ndarray) -> None:
        if self._is_logging and stream in self._traffic:
            self._traffic[stream].append(row)
