"""A robot on ROS topics, driven at a fixed rate through the safety guard."""

import logging
import math
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Self

import numpy as np
import rosnode
import rospy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist

from sim2real.core.arrays import Array
from sim2real.core.errors import InputError, SafetyStop
from sim2real.deploy.guard import GuardSettings
from sim2real.robots import geometry
from sim2real.robots.base import Placement, RealRobot, Rig, RobotState
from sim2real.robots.messages import command_of
from sim2real.robots.settings import Topics
from sim2real.ros import guard, messages, session
from sim2real.ros.sensors import Sensors, touching

log = logging.getLogger(__name__)

_SETTLE = 3.0  # seconds that a reset waits for the robot to come to rest


class GuardLost(SafetyStop):
    """The guard itself has gone, so nothing can be enabled again."""


class RosRobot(RealRobot):
    """Its poses are seen from where it stood at the first reset, since odometry may start anywhere."""

    resumable = False

    def __init__(
        self,
        rig: Rig,
        topics: Topics,
        settings: GuardSettings,
        own_guard: subprocess.Popen[bytes] | None = None,
    ) -> None:
        """Without `own_guard`, a guard node runs beside this one, and a reset waits until it is enabled."""
        super().__init__(rig, 1)
        self._topics, self._settings, self._own_guard = topics, settings, own_guard
        self._origin: np.ndarray | None = None
        self._status, self._status_heard, self._tick = DiagnosticStatus(), -math.inf, 0.0
        self._to_guard = session.publisher(guard.COMMAND, Twist)
        self._standby = session.publisher(topics.command, Twist)  # only ever sends zero
        self._sensors = Sensors(rig, topics, self._note_pose)
        self._subscribers = [
            session.subscriber(guard.STATUS, DiagnosticStatus, self._take_status),
            session.subscriber(topics.command, Twist, self._note_command),
        ]
        rospy.on_shutdown(self._stop)

    @classmethod
    def with_own_guard(cls, rig: Rig, topics: Topics, settings: GuardSettings) -> Self:
        """Starts an enabled guard, in a process that outlives this one just long enough to stop the robot."""
        session.join()
        name = rospy.resolve_name(guard.NAME)
        if name in rosnode.get_node_names() and rosnode.rosnode_ping(name, max_count=1):
            raise InputError(f"{name} is running, so something else is in charge of this robot")
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", guard.__name__, f"__ns:={rospy.get_namespace()}"],
            stdin=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
        assert process.stdin
        pickle.dump((rig, topics.renamed(rospy.resolve_name), settings, True), process.stdin)
        process.stdin.flush()
        return cls(rig, topics, settings, process)

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        """Stop where it is, and return a state that was sensed only after that."""
        self._await_guard()
        self._to_guard.publish(Twist())
        session.wait_until(self._at_rest, _SETTLE)
        self._sensors.track.forget()
        moment = time.monotonic()
        self._wait(lambda: self._sensors.heard_since(moment))
        self._tick = session.now()
        if self._origin is None:
            self._origin = self._sensors.track.at(self._tick)[0]
        return self._sense()

    def step(self, command: Array) -> RobotState:
        if self._origin is None:
            raise InputError("reset the robot before its first step")
        if (
            session.now() > self._tick + self.rig.period
        ):  # a whole period late: don't hurry to catch up
            self._tick = session.now()
        self._check_guard()
        self._to_guard.publish(messages.twist(*command[0].tolist()))
        self._tick += self.rig.period
        self._wait(lambda: session.now() >= self._tick - 1e-6)
        return self._sense()

    def close(self) -> None:
        self._stop()
        if self._own_guard:
            self._own_guard.communicate()  # it ends with its input
        self._sensors.close()
        for topic in (self._to_guard, self._standby, *self._subscribers):
            topic.unregister()

    def _await_guard(self) -> None:
        if not session.wait_until(
            lambda: self._status_heard > 0 and self._to_guard.get_num_connections()
        ):
            raise GuardLost(f"no safety guard answers on {rospy.resolve_name(guard.STATUS)}")
        if self._status.level != DiagnosticStatus.OK and not self._own_guard:
            log.info(
                "Waiting for the guard (%s): rosservice call %s/enable true",
                self._status.message,
                rospy.resolve_name(guard.NAME),
            )

        def ready() -> bool:
            self._check_guard_lives()
            if self._own_guard and self._status.level == DiagnosticStatus.ERROR:
                raise SafetyStop(f"the guard stopped the robot: {self._status.message}")
            return self._status.level == DiagnosticStatus.OK

        if not session.wait_until(ready, session.PATIENCE if self._own_guard else math.inf):
            raise InputError(f"nothing moved: the guard is still {self._status.message}")

    def _wait(self, condition: Callable[[], bool]) -> None:
        """Until `condition` holds, or the guard stops the robot."""

        def checked() -> bool:
            self._check_guard()
            return condition()

        if not session.wait_until(checked):
            raise SafetyStop("time stands still: use_sim_time is set, and /clock is silent")

    def _check_guard_lives(self) -> None:
        if time.monotonic() - self._status_heard > self._settings.guard_timeout:
            self._stop()
            raise GuardLost("the safety guard went silent")

    def _check_guard(self) -> None:
        self._check_guard_lives()
        if self._status.level != DiagnosticStatus.OK:
            raise SafetyStop(f"the guard stopped the robot: {self._status.message}")

    def _stop(self) -> None:
        if (
            self._origin is not None
        ):  # otherwise it was never moved, and someone else may be driving
            messages.insist_on_zero(self._to_guard, self._standby)

    def _at_rest(self) -> bool:
        track = self._sensors.track
        return bool(track.samples) and bool(
            (abs(track.at(session.now())[1]) < 0.05 * self.rig.spec.motion_scale + 0.05).all()
        )

    def _sense(self) -> RobotState:
        pose, velocity = self._sensors.track.at(self._tick)
        ranges = self._sensors.ranges[None]
        floats = self.arrays.asarray
        return RobotState(
            floats([geometry.relative(pose, self._origin)]),
            floats([velocity]),
            floats(ranges),
            touching(ranges, self.rig),
        )

    def _take_status(self, status: DiagnosticStatus) -> None:
        self._status, self._status_heard = status, time.monotonic()

    def _note_pose(self, row: np.ndarray) -> None:
        if self.traffic and self._origin is not None:
            self.traffic.poses.append(row)

    def _note_command(self, sent: Twist) -> None:
        """What the guard really sent, which may not be what was asked."""
        if self.traffic and self._origin is not None:
            command = self._topics.from_twist(np.array(command_of(sent)), self.rig.spec)
            self.traffic.commands.append(np.array([session.now(), *command]))
