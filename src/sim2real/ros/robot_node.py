"""A simulated robot or the stand-in as a ROS node, on the topics of a real one."""

import math
import threading
import time

import numpy as np
import rospy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_srvs.srv import SetBool, SetBoolRequest, SetBoolResponse, Trigger, TriggerRequest, TriggerResponse
from tf2_msgs.msg import TFMessage

from sim2real.core.errors import InputError
from sim2real.robots.base import Placement, Robot, RobotState
from sim2real.robots.messages import command_of
from sim2real.robots.settings import Topics
from sim2real.ros import messages, motors, session

_SCAN_PERIOD = 0.1


class RobotNode:
    """Runs in real time. Like some firmware, it holds its last command for ever."""

    def __init__(self, robot: Robot, topics: Topics, placement: Placement | None = None) -> None:
        self._robot, self._lock = robot, threading.RLock()
        if any(robot.rig.spec.lidar.mount) or robot.rig.spec.lidar.upside_down:
            raise InputError("this node's lidar is at the centre: unset robot.lidar.mount and upside_down")
        self._command, self._ticks, self._state = np.zeros(2), 0, robot.start(placement)
        self._poses = session.publisher(topics.pose, Odometry)
        self._transforms = session.publisher("/tf", TFMessage)
        self._scans = session.publisher(topics.scan, LaserScan) if topics.scan else None
        self._ticks_a_scan = max(1, round(_SCAN_PERIOD / robot.rig.period))
        motors.listen(topics, robot.rig.spec, self._take_command)

    def spin(self) -> None:
        due = time.monotonic()
        while not rospy.is_shutdown():
            self._tick()
            due = max(due + self._robot.rig.period, time.monotonic() - 1)
            time.sleep(max(0.0, due - time.monotonic()))

    def _tick(self) -> None:
        self._step(self._command)

    def _take_command(self, command: np.ndarray) -> None:
        self._command = command if np.isfinite(command).all() else np.zeros(2)

    def _step(self, command: np.ndarray) -> None:
        with self._lock:
            self._state = self._robot.step(command[None].astype(np.float32))
            self._publish()

    def _stamp(self) -> rospy.Time:
        return rospy.Time.now()

    def _publish(self) -> None:
        self._ticks += 1
        stamp = self._stamp()
        self._publish_pose(stamp, self._state)
        if self._ticks % self._ticks_a_scan == 0:
            self._publish_scan(stamp, self._state.scan[0])

    def _publish_pose(self, stamp: rospy.Time, state: RobotState) -> None:
        odometry = messages.odometry(stamp, state.pose[0], state.velocity[0])
        self._poses.publish(odometry)
        self._transforms.publish(messages.transform(odometry))

    def _publish_scan(self, stamp: rospy.Time, ranges: np.ndarray) -> None:
        if self._scans:
            self._scans.publish(messages.laser_scan(stamp, ranges, self._robot.rig))


class SimulatorNode(RobotNode):
    """Also keeps /clock, can be reset, and in lock-step advances one period for each `~step`.

    Lock-step has its own topic so that training never publishes where a real robot may listen.
    """

    def __init__(self, robot: Robot, topics: Topics) -> None:
        super().__init__(robot, topics)
        self._ticks_a_scan, self._lock_step = 1, False
        self._clock = session.publisher("/clock", Clock)
        session.subscriber("~step", Twist, self._take_step)
        rospy.Service("~lock_step", SetBool, self._take_lock_step)
        rospy.Service("~reset", Trigger, self._take_reset)

    def _tick(self) -> None:
        with self._lock:
            if not self._lock_step:
                super()._tick()

    def _stamp(self) -> rospy.Time:
        return rospy.Time(nsecs=self._ticks * round(1e9 * self._robot.rig.period))

    def _publish(self) -> None:
        super()._publish()
        self._clock.publish(Clock(self._stamp()))

    def _take_step(self, message: Twist) -> None:
        command = [*command_of(message), message.linear.y]
        if self._lock_step and all(map(math.isfinite, command)):
            self._step(np.array(command))

    def _take_lock_step(self, request: SetBoolRequest) -> SetBoolResponse:
        """Answers with the period, for the caller to check against its own."""
        with self._lock:
            self._lock_step, self._command = request.data, np.zeros(2)
        return SetBoolResponse(True, repr(self._robot.rig.period))

    def _take_reset(self, _: TriggerRequest) -> TriggerResponse:
        """Goes to the parameter `~placement`, or the origin. Answers with the new state's stamp (ns)."""
        placement = Placement.at_origin(self._robot)
        try:
            for name, values in rospy.get_param("~placement", {}).items():
                part = getattr(placement, name)
                part[:] = np.reshape(values, part.shape)
        except (AttributeError, ValueError) as error:
            return TriggerResponse(False, f"~placement does not fit this robot's config: {error}")
        with self._lock:
            self._state, self._command = self._robot.start(placement), np.zeros(2)
            self._publish()
            return TriggerResponse(True, str(self._stamp().to_nsec()))
