"""The simulator node as a back end: each command advances it by exactly one period."""

import contextlib
import math
import threading
from typing import Any

import rospy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from std_srvs.srv import SetBool, Trigger

from sim2real.core.arrays import Array
from sim2real.core.errors import InputError, Sim2RealError
from sim2real.robots.base import Placement, Rig, Robot, RobotState
from sim2real.robots.messages import pose_of, returns_of, sectors_of
from sim2real.robots.settings import Topics
from sim2real.ros import messages, session
from sim2real.ros.sensors import touching

NODE = "sim_robot"


class LockStepRobot(Robot):
    resumable = False

    def __init__(self, rig: Rig, topics: Topics) -> None:
        super().__init__(rig, 1)
        session.join()
        self._set_lock_step = rospy.ServiceProxy(f"{NODE}/lock_step", SetBool)
        self._reset = rospy.ServiceProxy(f"{NODE}/reset", Trigger)
        try:
            self._reset.wait_for_service(session.PATIENCE)
        except rospy.ROSException as error:
            raise InputError(f"sim.backend is ros, but no {NODE} node answers: launch sim.launch") from error
        if not math.isclose(period := float(self._set_lock_step(True).message), rig.period):
            raise InputError(f"{NODE} runs at {1 / period:g} Hz, and task.rate is {1 / rig.period:g}")

        self._stamp, self._arrived = 0, threading.Condition()
        kinds = {topics.pose: Odometry} | ({topics.scan: LaserScan} if topics.scan else {})
        self._newest = {kind: kind() for kind in kinds.values()}
        self._steps = session.publisher(f"{NODE}/step", Twist)
        self._subscribers = [session.subscriber(topic, kind, self._take) for topic, kind in kinds.items()]
        if not session.wait_until(
            lambda: all(t.get_num_connections() for t in (self._steps, *self._subscribers))
        ):
            raise InputError(f"{NODE} does not publish {' and '.join(kinds)}; give it the same config")

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        rospy.set_param(
            f"{NODE}/placement", {name: part.tolist() for name, part in placement._asdict().items()}
        )
        for _ in range(int(session.PATIENCE)):  # a connection only just made may miss the first answer
            try:
                answer = self._reset()
            except rospy.ServiceException as error:
                raise Sim2RealError(f"{NODE} stopped answering: {error}") from error
            if not answer.success:
                raise InputError(f"{NODE}: {answer.message}")
            if state := self._state_at(int(answer.message), timeout=1):
                return state
        raise Sim2RealError(f"{NODE} stopped answering")

    def step(self, command: Array) -> RobotState:
        self._steps.publish(messages.twist(*command[0].tolist()))
        if state := self._state_at(self._stamp + round(1e9 * self.rig.period), session.PATIENCE):
            return state
        raise Sim2RealError(f"{NODE} stopped answering")

    def close(self) -> None:
        with contextlib.suppress(rospy.ServiceException, rospy.ROSException, OSError):  # it has gone first
            self._set_lock_step(False)
        for topic in (self._steps, *self._subscribers):
            topic.unregister()

    def _take(self, message: Any) -> None:
        with self._arrived:
            self._newest[type(message)] = message
            self._arrived.notify()

    def _state_at(self, stamp: int, timeout: float) -> RobotState | None:
        """The state with exactly this stamp, so never one from before a reset."""
        with self._arrived:
            if not self._arrived.wait_for(
                lambda: all(m.header.stamp.to_nsec() == stamp for m in self._newest.values()), timeout
            ):
                return None
            odometry, scan = self._newest[Odometry], self._newest.get(LaserScan, LaserScan())
        self._stamp, twist, floats = stamp, odometry.twist.twist, self.arrays.asarray
        ranges = floats([sectors_of(returns_of(scan, self.rig.spec.lidar), self.rig)])
        velocity = twist.linear.x, twist.linear.y, twist.angular.z
        return RobotState(floats([pose_of(odometry)]), floats([velocity]), ranges, touching(ranges, self.rig))
