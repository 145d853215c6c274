"""The guarded side of the safety guard: send it commands, and stop the robot if it dies."""

import contextlib
import logging
import math
import pickle
import subprocess
import threading
import time
from collections.abc import Callable

import rospy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from std_srvs.srv import SetBool

from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.processes import start_module
from sim2real.ros import guard, messages, session
from sim2real.ros.link import Link
from sim2real.ros.motors import Brake

log = logging.getLogger(__name__)


class GuardLost(SafetyStop):
    """The guard itself has gone, so nothing can be enabled again."""


class GuardClient:
    def __init__(self, link: Link, own: bool) -> None:
        """With `own`, start an enabled guard. Otherwise one runs as a node beside this one."""
        self._timeout, self._brake = link.guard.guard_timeout, Brake(link.topics)
        self._status, self._heard = DiagnosticStatus(), -math.inf
        self._moved, self._lost, self._closed = False, False, threading.Event()
        self._process = _start_guard(link) if own else None
        self._requests = session.publisher(guard.COMMAND, Twist)
        self._subscriber = session.subscriber(guard.STATUS, DiagnosticStatus, self._take_status)
        rospy.on_shutdown(self.stop)
        threading.Thread(target=self._watch, daemon=True).start()

    def send(self, speed: float, turn: float) -> None:
        self.check()
        self._moved = self._moved or bool(speed or turn)
        self._requests.publish(messages.twist(speed, turn))

    def check(self) -> None:
        """Raise unless the guard is letting commands through."""
        if not self._is_driving():
            raise SafetyStop(f"the guard stopped the robot: {self._status.message}")

    def wait_for(self, condition: Callable[[], bool], timeout: float = session.PATIENCE) -> bool:
        """Whether `condition` came true in time. Raises as soon as the guard stops the robot."""

        def checked() -> bool:
            self.check()
            return condition()

        return session.wait_until(checked, timeout)

    def await_driving(self) -> None:
        """A launched guard may be enabled at any time. Our own has only its first chance."""
        if not session.wait_until(lambda: self._heard > 0 and self._requests.get_num_connections()):
            raise GuardLost(f"no safety guard answers on {rospy.resolve_name(guard.STATUS)}")
        if not self._process:
            self._await_operator()
        elif not session.wait_until(
            lambda: self._is_driving() or self._status.level == DiagnosticStatus.ERROR
        ):
            raise InputError(f"nothing moved: {self._status.message}. `sim2real check` tells more")
        self.check()

    def disable(self) -> None:
        try:
            rospy.ServiceProxy(guard.ENABLE, SetBool)(False)
        except (rospy.ServiceException, rospy.ROSException, OSError) as error:
            raise GuardLost(f"the safety guard cannot be reached: {error}") from error
        session.wait_until(lambda: not self._is_driving(), timeout=1)

    def hand_to_operator(self) -> None:
        """Disable the guard, and wait until someone enables it."""
        self.disable()
        self._await_operator()

    def stop(self) -> None:
        if self._moved:  # otherwise someone else may be driving
            with contextlib.suppress(rospy.ROSException):  # already shut down, after a stop of its own
                self._requests.publish(Twist())
            self._brake.stop()

    def close(self) -> None:
        self._closed.set()
        self.stop()
        if self._process:
            try:
                self._process.communicate(timeout=2)  # it ends with its input
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        self._brake.close()
        self._requests.unregister()
        self._subscriber.unregister()

    def _await_operator(self) -> None:
        if not self._is_driving():
            service = rospy.resolve_name(guard.ENABLE)
            log.info("Waiting (%s). To enable: rosservice call %s true", self._status.message, service)
        session.wait_until(self._is_driving, math.inf)

    def _is_driving(self) -> bool:
        if self._lost:
            raise GuardLost("the safety guard went silent")
        return self._status.level == DiagnosticStatus.OK

    def _take_status(self, status: DiagnosticStatus) -> None:
        self._status, self._heard = status, time.monotonic()

    def _watch(self) -> None:
        """On its own thread, so that a dead guard stops the robot whatever the program is doing."""
        silences = 0
        while not self._closed.wait(0.01):
            silences = silences + 1 if self._timeout < time.monotonic() - self._heard < math.inf else 0
            if silences > 1:  # twice, in case it was this process that stood still
                self._lost = True
                self.stop()
                return


def _start_guard(link: Link) -> "subprocess.Popen[bytes]":
    """In a process that outlives this one just long enough to stop the robot."""
    if session.is_running(name := rospy.resolve_name(guard.NAME)):
        raise InputError(f"{name} is running, so something else is in charge of this robot")
    remappings = [
        f"{old}:={new}" for old, new in rospy.names.get_resolved_mappings().items() if old.startswith("/")
    ]
    process = start_module(
        guard.__name__, f"__ns:={rospy.get_namespace()}", *remappings, stdin=subprocess.PIPE
    )
    assert process.stdin
    pickle.dump(link, process.stdin)
    process.stdin.flush()
    return process
