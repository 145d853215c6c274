"""The simulator as a ROS node, on the topics of a real one."""

import math
import threading

import numpy as np

from sim2real.core.robot import Simulator
from sim2real.core.topics import CLOCK, Delivery, Topic, plain
from sim2real.core.transport import Reply
from sim2real.safety.rules import Command
from sim2real.transports.graph import Graph
from sim2real.wheeled.live import topics
from sim2real.wheeled.live.publisher import WheeledPublisher
from sim2real.wheeled.messages import command_of
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.settings import Topics


def steps(node: str) -> Topic:
    """Give the topic of lock-step commands: forward, sideways and turn.

    With no such channel, sideways is slip.
    """
    return Topic(f"{node}/step", (topics.TWIST,), topics.twist, command_of, delivery=Delivery.EVERY)


def follows(node: str) -> Topic:
    """Give the topic of a grounding's lock-step commands: each is followed by the body velocity to give."""
    return plain(f"{node}/follow", "Float64MultiArray")


class SimulatorNode:
    """Runs in real time and keeps /clock. It can be reset, and in lock-step advances one period for each
    `~step`.

    Lock-step has its own topic so that training never publishes where a real robot may listen.
    """

    def __init__(self, robot: Simulator, graph: Graph, names: Topics) -> None:
        assert isinstance(robot.rig, Rig)
        self._robot = robot
        self._rig = robot.rig
        self._graph = graph
        self._lock = threading.RLock()
        self._ticks = 0
        self._state = robot.start()
        self._command = self._rig.safe_command(self._state)
        self._lock_step = False
        self._publisher = WheeledPublisher(self._rig.spec, names, graph)
        self._clock = graph.publisher(CLOCK)
        graph.subscribe(topics.commands(names, self._rig.drive), self._take_command)
        graph.subscribe(steps(graph.name), self._take_step)
        graph.subscribe(follows(graph.name), self._take_motion)
        graph.serve_switch("~lock_step", self._take_lock_step)
        graph.serve_trigger("~reset", self._take_reset)

    def spin(self) -> None:
        self._graph.spin(lambda due: self._tick(), self._rig.period)

    def _tick(self) -> None:
        with self._lock:
            if not self._lock_step:
                self._publish(self._robot.step(self._command))

    def _nanoseconds(self) -> int:
        return self._ticks * round(1e9 * self._rig.period)

    def _publish(self, state: RobotState) -> None:
        self._state = state
        self._ticks += 1
        stamp = self._nanoseconds() / 1e9
        lidar = self._rig.spec.lidar
        ranges = state.scan[0]
        beyond = [(ranges > 0) & (ranges < lidar.min_range), ranges >= np.float32(lidar.max_range)]
        scan = np.select(beyond, [-np.inf, np.inf], ranges)  # as REP 117 says
        self._publisher({"pose": state.pose[0], "velocity": state.velocity[0], "scan": scan}, stamp)
        self._clock(stamp)

    def _take_command(self, command: Command) -> None:
        usable = all(map(math.isfinite, command))
        self._command = np.array([command], np.float32) if usable else self._rig.safe_command(self._state)

    def _take_step(self, values: tuple[float, float, float]) -> None:
        if self._lock_step and all(map(math.isfinite, values)):
            motion = np.array([values], np.float32)
            drive = self._rig.drive
            command = motion[:, drive.axes]
            with self._lock:
                self._publish(self._robot.step(command, (motion - drive.on_axes(command))[:, 1:2]))

    def _take_motion(self, values: tuple[float, ...]) -> None:
        if self._lock_step and len(values) == len(self._rig.channels) + 3 and all(map(math.isfinite, values)):
            row = np.array([values], np.float32)
            with self._lock:
                self._publish(self._robot.follow(row[:, :-3], row[:, -3:]))

    def _take_lock_step(self, on: bool) -> Reply:
        """Switch lock-step on or off. It answers with the period, for the caller to check against its own."""
        with self._lock:
            self._lock_step = on
            self._command = self._rig.safe_command(self._state)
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
