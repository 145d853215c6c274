"""The safety guard node: the only publisher of motion.

Run as a module, it guards for the process that started it, and ends when that one does.
"""

import contextlib
import math
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import rospy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool, Header
from std_srvs.srv import SetBool, SetBoolRequest, SetBoolResponse

from sim2real.deploy.guard import Guard, Mode, Senses, enable, judge, must_insist
from sim2real.deploy.limits import Surroundings
from sim2real.robots import geometry
from sim2real.robots.messages import command_of
from sim2real.ros import session
from sim2real.ros.link import Link
from sim2real.ros.motors import Motors
from sim2real.ros.sensors import Sensors

NAME = "safety_guard"
COMMAND, STATUS, ENABLE = f"{NAME}/command", f"{NAME}/status", f"{NAME}/enable"

_LEVELS = {Mode.DRIVING: DiagnosticStatus.OK, Mode.STOPPED: DiagnosticStatus.ERROR}
_TICK = 0.01
_REPEAT = 0.04  # seconds between repeats of a stop
_HOUSEKEEPING = 0.5  # seconds between looks at the master, and between diagnostics


class GuardNode:
    def __init__(self, link: Link, autostart: bool) -> None:
        self._link, self._guard, self._lock = link, enable(Guard(), autostart), threading.Lock()
        self._moved_at = self._sent_at = self._dead_man_time = -math.inf
        self._e_stop = self._master_lost = False
        self._fence_centre: np.ndarray | None = None
        self._motors, self._sensors = Motors(link.topics, link.rig.spec), Sensors(link.rig, link.topics)
        self._status = session.publisher(STATUS, DiagnosticStatus)
        self._diagnostics = session.publisher("/diagnostics", DiagnosticArray)
        session.subscriber(COMMAND, Twist, self._take_request)
        session.subscriber("e_stop", Bool, self._take_e_stop)
        if link.guard.dead_man_button is not None:
            session.subscriber("joy", Joy, self._take_joy)
        rospy.Service("~enable", SetBool, self._take_enable)
        rospy.on_shutdown(self._stop)  # runs while the topics are still open
        threading.Thread(target=self._keep_house, daemon=True).start()

    def spin(self, go_on: Callable[[], bool] = lambda: True) -> None:
        try:
            while go_on() and not rospy.is_shutdown():
                self._status.publish(_status(self._update()))
                time.sleep(_TICK)
        finally:
            self._stop()  # `rosnode kill` runs the shutdown hooks on a thread that exit does not wait for
            rospy.signal_shutdown("the guard has ended")

    def _take_request(self, message: Twist) -> None:
        request, now = command_of(message), time.monotonic()
        self._update(lambda guard: replace(guard, request=request, request_time=now), forward=True)

    def _take_e_stop(self, pressed: Bool) -> None:
        self._e_stop = pressed.data
        self._update()  # now, so that the briefest press latches

    def _take_joy(self, joy: Joy) -> None:
        held = dict(enumerate(joy.buttons)).get(self._link.guard.dead_man_button or 0)
        self._dead_man_time = time.monotonic() if held else -math.inf
        self._update()

    def _take_enable(self, request: SetBoolRequest) -> SetBoolResponse:
        guard = self._update(lambda guard: enable(guard, request.data))
        self._status.publish(_status(guard))
        return SetBoolResponse(guard.mode is not Mode.STOPPED, guard.reason or guard.mode.value)

    def _update(self, change: Callable[[Guard], Guard] = lambda guard: guard, forward: bool = False) -> Guard:
        """Apply `change` and the rules, and tell the motors whatever follows."""
        with self._lock:
            before, now = self._guard, time.monotonic()
            guard = self._guard = judge(change(before), self._senses(), now, self._link.rig, self._link.guard)
            if any(guard.command):
                self._moved_at = now
            repeat = must_insist(guard, now - self._moved_at) and now - self._sent_at > _REPEAT
            if repeat or guard.command != before.command or (forward and guard.mode is Mode.DRIVING):
                self._motors.send(guard.command)
                self._sent_at = now
        if guard.mode is Mode.STOPPED and before.mode is not Mode.STOPPED:
            rospy.logerr("Stopped: %s", guard.reason)
        return guard

    def _senses(self) -> Senses:
        sensors, pose, speed = self._sensors, np.zeros(3), 0.0
        if self._guard.mode is Mode.DRIVING and self._fence_centre is None:
            self._fence_centre, _ = sensors.track.at(session.now())
        if self._fence_centre is not None:
            if self._link.shared_frame:
                self._fence_centre = sensors.stitcher.stitched(np.zeros(3))
            pose, (speed, _, _) = sensors.track.at(session.now())
            pose = geometry.relative(pose, self._fence_centre)
        # A blind scan does not clear the way, except where the user expects open ground.
        returns, seen = sensors.last_returns, sensors.return_heard
        if self._link.guard.blind_timeout is None:
            returns, seen = sensors.returns, sensors.scan_heard
        around = Surroundings(pose, speed, returns, scan_age=time.monotonic() - seen if len(returns) else 0)
        heard = sensors.pose_heard, sensors.scan_heard, sensors.return_heard, self._dead_man_time
        return Senses(around, *heard, self._e_stop, self._master_lost)

    def _keep_house(self) -> None:
        """On its own thread, since a lost master can make a call hang."""
        with contextlib.suppress(rospy.ROSException):  # shut down
            while not rospy.is_shutdown():
                # Topics go on without the master, but a new e-stop could not connect.
                self._master_lost = not session.master_answers()
                self._diagnostics.publish(
                    DiagnosticArray(Header(stamp=rospy.Time.now()), [_status(self._guard)])
                )
                time.sleep(_HOUSEKEEPING)

    def _stop(self) -> None:
        with self._lock:
            self._guard = enable(self._guard, False)
        if self._moved_at > -math.inf:  # otherwise someone else may be driving
            self._motors.stop()


def _status(guard: Guard) -> DiagnosticStatus:
    level = _LEVELS.get(guard.mode, DiagnosticStatus.WARN)
    return DiagnosticStatus(level=level, name=rospy.get_name(), message=guard.reason or guard.mode.value)


def _guard_for_parent(link: Link) -> None:
    parent = threading.Thread(target=os.read, args=(0, 1), daemon=True)  # returns when the pipe closes
    parent.start()
    session.join(NAME, anonymous=False)
    GuardNode(link, autostart=True).spin(go_on=parent.is_alive)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        _guard_for_parent(pickle.load(sys.stdin.buffer))
