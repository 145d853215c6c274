"""A simulated robot or the stand-in as a ROS node, on the topics of a real one."""

import math
import threading

import numpy as np

from sim2real.core.robot import Robot, Simulator
from sim2real.core.topics import CLOCK, Delivery, Sample, Topic, plain
from sim2real.core.transport import Reply
from sim2real.safety.rules import Command
from sim2real.transports.graph import Graph
from sim2real.wheeled.live import topics
from sim2real.wheeled.messages import command_of
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.scans import Scan
from sim2real.wheeled.settings import Topics


class RobotNode:
    """Runs in real time. Like some firmware, it holds its last command for ever."""

    def __init__(self, robot: Robot, graph: Graph, names: Topics, placement: Placement | None = None) -> None:
        assert isinstance(robot.rig, Rig)
        self._robot, self._rig, self._graph, self._lock = robot, robot.rig, graph, threading.RLock()
        self._ticks, self._state = 0, robot.start(placement)
        self._command = self._rig.safe_command(self._state)
        self._odometry = graph.publisher(topics.odometry(names.pose))
        self._tf = graph.publisher(topics.TF)
        self._scans = graph.publisher(topics.scans(names.scan)) if names.scan else None
        spec = self._rig.spec
        is_off_centre = any(spec.lidar.mount) or any(spec.base_link) or spec.lidar.upside_down
        self._lidar_frame = topics.LIDAR_FRAME if is_off_centre else topics.BODY_FRAME
        if names.scan and is_off_centre:
            graph.publisher(topics.MOUNT)(spec)
        graph.subscribe(topics.commands(names, self._rig.drive), self._take_command)

    def spin(self) -> None:
        self._graph.spin(self._tick, self._rig.period)

    def _tick(self) -> None:
        with self._lock:
            self._publish(self._robot.step(self._command))

    def _take_command(self, command: Command) -> None:
        usable = all(map(math.isfinite, command))
        self._command = np.array([command], np.float32) if usable else self._rig.safe_command(self._state)

    def _stamp(self) -> float:
        return self._graph.now()

    def _publish(self, state: RobotState) -> None:
        self._state, self._ticks = state, self._ticks + 1
        stamp = self._stamp()
        self._publish_pose(stamp, state)
        self._scan(stamp, state.scan[0])

    def _publish_pose(self, stamp: float, state: RobotState) -> None:
        pose, velocity = state.pose[0].tolist(), state.velocity[0].tolist()
        self._odometry(Sample((pose, velocity), stamp, topics.FIXED_FRAME))
        self._tf(Sample(pose, stamp, topics.FIXED_FRAME))

    def _scan(self, stamp: float, ranges: np.ndarray) -> None:
        """Given the true ranges, at every tick."""
        lidar = self._rig.spec.lidar
        beyond = [(ranges > 0) & (ranges < lidar.min_range), ranges >= np.float32(lidar.max_range)]
        self._publish_scan(stamp, np.select(beyond, [-np.inf, np.inf], ranges))  # as REP 117 says

    def _publish_scan(self, stamp: float, ranges: np.ndarray) -> None:
        if self._scans:
            self._scans(Sample(Scan.spread(ranges, self._rig.spec.lidar), stamp, self._lidar_frame))


def steps(node: str) -> Topic:
    """Forward, sideways and turn, for one period. For a drive with no sideways channel, sideways is slip."""
    return Topic(f"{node}/step", (topics.TWIST,), topics.twist, command_of, delivery=Delivery.EVERY)


def follows(node: str) -> Topic:
    """The same, from a grounding: a command, and then the body velocity that it must give."""
    return plain(f"{node}/follow", "Float64MultiArray")


class SimulatorNode(RobotNode):
    """Also keeps /clock, can be reset, and in lock-step advances one period for each `~step`.

    Lock-step has its own topic so that training never publishes where a real robot may listen.
    """

    _robot: Simulator

    def __init__(self, robot: Simulator, graph: Graph, names: Topics) -> None:
        super().__init__(robot, graph, names)
        self._lock_step = False
        self._clock = graph.publisher(CLOCK)
        graph.subscribe(steps(graph.name), self._take_step)
        graph.subscribe(follows(graph.name), self._take_motion)
        graph.serve_switch("~lock_step", self._take_lock_step)
        graph.serve_trigger("~reset", self._take_reset)

    def _tick(self) -> None:
        with self._lock:
            if not self._lock_step:
                super()._tick()

    def _nanoseconds(self) -> int:
        return self._ticks * round(1e9 * self._rig.period)

    def _stamp(self) -> float:
        return self._nanoseconds() / 1e9

    def _publish(self, state: RobotState) -> None:
        super()._publish(state)
        self._clock(self._stamp())

    def _take_step(self, values: tuple[float, float, float]) -> None:
        if self._lock_step and all(map(math.isfinite, values)):
            motion, drive = np.array([values], np.float32), self._rig.drive
            command = motion[:, drive.axes]
            with self._lock:
                self._publish(self._robot.step(command, (motion - drive.on_axes(command))[:, 1:2]))

    def _take_motion(self, values: tuple[float, ...]) -> None:
        if self._lock_step and len(values) == len(self._rig.channels) + 3 and all(map(math.isfinite, values)):
            row = np.array([values], np.float32)
            with self._lock:
                self._publish(self._robot.follow(row[:, :-3], row[:, -3:]))

    def _take_lock_step(self, on: bool) -> Reply:
        """Answers with the period, for the caller to check against its own."""
        with self._lock:
            self._lock_step, self._command = on, self._rig.safe_command(self._state)
        return Reply(True, repr(self._rig.period))

    def _take_reset(self) -> Reply:
        """Goes to the parameter `~placement`, or the origin. Answers with the new state's stamp (ns)."""
        placement = Placement.at_origin(self._robot)
        try:
            for name, values in self._graph.parameter("placement", {}).items():
                part = getattr(placement, name)
                part[:] = np.reshape(values, part.shape)
        except (AttributeError, ValueError) as error:
            return Reply(False, f"~placement does not fit this robot's config: {error}")
        with self._lock:
            self._command = self._rig.safe_command(self._state)
            self._publish(self._robot.start(placement))
            return Reply(True, str(self._nanoseconds()))
