"""A ROS robot among others, whose poses it hears."""

from dataclasses import replace

import numpy as np

from sim2real.control.live_robot import LiveRobot
from sim2real.core.arrays import Array
from sim2real.core.errors import InputError
from sim2real.core.robot import Guarding, Robot, RobotWrapper
from sim2real.transports.graph import Graph
from sim2real.wheeled.live.link import WheeledLink
from sim2real.wheeled.live.sensors import WheeledSensors
from sim2real.wheeled.rig import Placement, RobotState
from sim2real.wheeled.tracking import relative


class FleetRobot(RobotWrapper):
    """A row for each robot, of which only this node's is driven. All poses must be in one frame."""

    def __init__(self, robot: Robot, own: LiveRobot, link: WheeledLink, namespaces: tuple[str, ...]) -> None:
        """`robot` is `own`, or wraps it."""
        super().__init__(robot)
        self._own = own
        graph = own.transport
        topics = link.topics
        assert isinstance(graph, Graph)
        assert isinstance(own.sensors, WheeledSensors)
        names = [f"/{name.strip('/')}/" for name in namespaces]
        if graph.namespace not in names:
            raise InputError(
                f"this node is in {graph.namespace}, not in one of real.fleet; set ROS_NAMESPACE"
            )
        if topics.pose_frames or graph.renamed(topics.pose).startswith("/"):
            raise InputError("a fleet's poses must come on a topic in each robot's namespace")
        self.count = len(names)
        self.row = names.index(graph.namespace)
        self._link = link
        self._own_sensors = own.sensors
        self._names = names
        self._checked = False
        self._others = {
            row: replace(
                link,
                topics=topics.model_copy(update={"pose": name + graph.renamed(topics.pose), "scan": None}),
            ).sensors(graph)
            for row, name in enumerate(names)
            if row != self.row
        }

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        state = self.robot.reset(mask[:1], placement)
        self._own.transport.wait_until(lambda: not self._silent())
        state = self._among_the_others(state)
        if not self._checked:
            self._check_frames(state.pose)
        return state

    def step(self, command: Array) -> RobotState:
        return self._among_the_others(self.robot.step(command[[self.row]]))

    def guarding(self) -> Guarding | None:
        """Give what its own guard did, in every row."""
        own = self.robot.guarding()
        if not own:
            return None
        return Guarding(*(np.repeat(part, self.count, axis=0) for part in own))

    def unpause(self) -> RobotState:
        return self._among_the_others(self._own.unpause())

    def _check_frames(self, poses: np.ndarray) -> None:
        """Halt unless the poses share a frame. Plain odometry begins at zero on every robot."""
        frames = {
            sensors.frame.of_poses.strip("/") for sensors in (self._own_sensors, *self._others.values())
        }
        overlapping = np.hypot(*(poses - poses[self.row])[:, :2].T) < self._link.rig.spec.footprint_radius
        if len(frames) > 1 or overlapping.sum() > 1:
            self._own.halt("the robots' poses are not in one frame; point real.topics.pose at a localiser")
        self._checked = True

    def _silent(self) -> list[str]:
        overdue = self._own.transport.monotonic() - self._link.guard.pose_timeout
        return [self._names[row] for row, sensors in self._others.items() if sensors.pose_heard < overdue]

    def _among_the_others(self, own: RobotState) -> RobotState:
        silent = self._silent()
        if silent:
            self._own.halt(f"the pose of {', '.join(silent)} is silent")
        state = RobotState(*(np.repeat(stream, self.count, axis=0) for stream in own))
        for row, sensors in self._others.items():
            pose, state.velocity[row] = sensors.track.at(self._own.transport.now())
            state.pose[row] = relative(pose, sensors.frame.origin)
        return state
