"""A ROS robot among others, whose poses it hears."""

import time

import numpy as np
import rospy

from sim2real.core.arrays import Array
from sim2real.core.errors import InputError
from sim2real.robots.base import Placement, Robot, RobotState
from sim2real.ros import session
from sim2real.ros.robot import RosRobot
from sim2real.ros.sensors import Sensors


class FleetRobot(Robot):
    """A row for each robot, of which only this node's is driven. All poses must be in one frame."""

    resumable = False

    def __init__(self, own: RosRobot, namespaces: tuple[str, ...]) -> None:
        super().__init__(own.rig, len(namespaces))
        names, topics = [f"/{name.strip('/')}/" for name in namespaces], own.link.topics
        if rospy.get_namespace() not in names:
            raise InputError(
                f"this node is in {rospy.get_namespace()}, not in one of real.fleet; set ROS_NAMESPACE"
            )
        if topics.pose_frames or topics.pose.startswith("/"):
            raise InputError("a fleet's poses must come on a topic in each robot's namespace")
        self.own, self.seat = own, names.index(rospy.get_namespace())
        self._checked = False
        self._others = {
            name: Sensors(self.rig, topics.model_copy(update={"pose": name + topics.pose, "scan": None}))
            for name in names
            if name != names[self.seat]
        }

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        self._stay_in_the_shared_frame()
        state = self.own.reset(mask[:1], placement)
        session.wait_until(lambda: not self._silent())
        state = self._among_the_others(state)
        if not self._checked:
            self._check_frames(state.pose)
        return state

    def step(self, command: Array) -> RobotState:
        self._stay_in_the_shared_frame()
        return self._among_the_others(self.own.step(command[[self.seat]]))

    def pause(self) -> None:
        self.own.pause()

    def _stay_in_the_shared_frame(self) -> None:
        self.own.origin = self.own.sensors.stitcher.stitched(np.zeros(3))

    def _check_frames(self, poses: np.ndarray) -> None:
        """Plain odometry begins at zero on every robot, and would hide them from each other."""
        frames = {sensors.frame.strip("/") for sensors in (self.own.sensors, *self._others.values())}
        overlapping = np.hypot(*(poses - poses[self.seat])[:, :2].T) < self.rig.spec.footprint_radius
        if len(frames) > 1 or overlapping.sum() > 1:
            self.own.halt("the robots' poses are not in one frame; point real.topics.pose at a localiser")
        self._checked = True

    def _silent(self) -> list[str]:
        overdue = time.monotonic() - self.own.link.guard.pose_timeout
        return [name for name, sensors in self._others.items() if sensors.pose_heard < overdue]

    def _among_the_others(self, own: RobotState) -> RobotState:
        if silent := self._silent():
            self.own.halt(f"the pose of {', '.join(silent)} is silent")
        state = RobotState(*(np.repeat(part, self.count, axis=0) for part in own))
        seats = [seat for seat in range(self.count) if seat != self.seat]
        for seat, sensors in zip(seats, self._others.values(), strict=True):
            pose, state.velocity[seat] = sensors.track.at(session.now())
            state.pose[seat] = sensors.stitcher.reported(pose)
        return state
