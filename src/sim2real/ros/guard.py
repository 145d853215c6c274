"""The safety guard node: the only publisher of motion.

Run as a module, it guards for the process that started it, and ends when that one does.
"""

import contextlib
import math
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import rospy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from std_msgs.msg import Bool
from std_srvs.srv import SetBool, SetBoolRequest, SetBoolResponse

from sim2real.deploy.guard import Guard, GuardSettings, Mode, enable, judge
from sim2real.robots.base import Rig
from sim2real.robots.messages import command_of
from sim2real.robots.settings import Topics
from sim2real.ros import messages, session
from sim2real.ros.sensors import Sensors

NAME = "safety_guard"
COMMAND, STATUS = f"{NAME}/command", f"{NAME}/status"
LEVELS = {
    Mode.DRIVING: DiagnosticStatus.OK,
    Mode.WAITING: DiagnosticStatus.WARN,
    Mode.DISABLED: DiagnosticStatus.WARN,
    Mode.STOPPED: DiagnosticStatus.ERROR,
}

_TICK = 0.02
_INSIST = 1.0  # seconds for which a stop is repeated, in case the link loses it


class GuardNode:
    def __init__(self, rig: Rig, topics: Topics, settings: GuardSettings, autostart: bool) -> None:
        self._rig, self._topics, self._settings = rig, topics, settings
        self._guard, self._moved_at, self._lock = (
            enable(Guard(), autostart),
            -math.inf,
            threading.Lock(),
        )
        self._motors = session.publisher(topics.command, Twist)
        self._status = session.publisher(STATUS, DiagnosticStatus)
        self._sensors = Sensors(rig, topics)
        session.subscriber(COMMAND, Twist, self._take_command)
        session.subscriber(
            "e_stop",
            Bool,
            lambda pressed: self._change(lambda guard: replace(guard, e_stop=pressed.data)),
        )
        rospy.Service("~enable", SetBool, self._take_enable)
        rospy.on_shutdown(self._stop)  # runs while the topics are still open

    def spin(self, go_on: Callable[[], bool] = lambda: True) -> None:
        try:
            while go_on() and not rospy.is_shutdown():
                guard = self._change(lambda guard: guard)
                self._status.publish(
                    DiagnosticStatus(level=LEVELS[guard.mode], name=NAME, message=guard.reason)
                )
                time.sleep(_TICK)
        finally:
            rospy.signal_shutdown("the guard has ended")

    def _take_command(self, message: Twist) -> None:
        self._change(
            lambda guard: replace(
                guard, command=command_of(message), command_time=time.monotonic()
            ),
            forward=True,
        )

    def _take_enable(self, request: SetBoolRequest) -> SetBoolResponse:
        guard = self._change(lambda guard: enable(guard, request.data))
        return SetBoolResponse(guard.mode is not Mode.STOPPED, guard.reason or guard.mode.value)

    def _change(self, change: Callable[[Guard], Guard], forward: bool = False) -> Guard:
        """Apply `change` and the rules, and tell the motors whatever follows."""
        with self._lock:
            before, now = self._guard, time.monotonic()
            heard = replace(
                change(before),
                pose_time=self._sensors.pose_heard,
                scan_time=self._sensors.scan_heard,
            )
            guard = self._guard = judge(heard, now, self._rig, self._settings)
            if any(guard.command):
                self._moved_at = now
            stopping = not any(guard.command) and now - self._moved_at < _INSIST
            if stopping or (forward and guard.mode is Mode.DRIVING):
                self._motors.publish(
                    messages.twist(*self._topics.to_twist(np.array(guard.command), self._rig.spec))
                )
        if guard.mode is Mode.STOPPED and before.mode is not Mode.STOPPED:
            rospy.logerr("Stopped: %s", guard.reason)
        return guard

    def _stop(self) -> None:
        self._change(lambda guard: enable(guard, False))
        messages.insist_on_zero(self._motors)


def _guard_for_parent(arguments: Any) -> None:
    orphaned = threading.Thread(target=sys.stdin.buffer.read, daemon=True)
    orphaned.start()
    session.join(NAME, anonymous=False)
    GuardNode(*arguments).spin(go_on=orphaned.is_alive)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        _guard_for_parent(pickle.load(sys.stdin.buffer))
