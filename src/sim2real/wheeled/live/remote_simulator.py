"""The simulator node as a back end: each command advances it by exactly one period."""

import contextlib
import math
import threading
from functools import partial

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.errors import InputError, Sim2RealError
from sim2real.core.robot import Simulator
from sim2real.core.topics import Delivery, Sample
from sim2real.core.transport import PATIENCE, Unreachable
from sim2real.transports.graph import Graph
from sim2real.wheeled.live import topics
from sim2real.wheeled.live.sensors import touching
from sim2real.wheeled.live.simulator_node import follows, steps
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.scans import returns_of, sectors_of
from sim2real.wheeled.settings import Topics

NODE = "sim_robot"


class RemoteSimulator(Simulator):
    rig: Rig

    def __init__(self, rig: Rig, graph: Graph, names: Topics) -> None:
        super().__init__(rig, 1)
        self._graph = graph
        if not graph.await_service(f"{NODE}/reset"):
            raise InputError(f"sim.backend is ros, but no {NODE} node answers: launch sim.launch")
        period = float(graph.set_switch(f"{NODE}/lock_step", True).message)
        if not math.isclose(period, rig.period):
            raise InputError(f"{NODE} runs at {1 / period:g} Hz, and task.rate is {1 / rig.period:g}")

        streams = {"odometry": topics.odometry(names.pose)}
        if names.scan:
            streams["scan"] = topics.scans(names.scan)
        self._newest = dict.fromkeys(streams, Sample(None))
        self._stamp = 0.0
        self._arrived = threading.Condition()
        self._step = graph.publisher(steps(NODE))
        self._follow = graph.publisher(follows(NODE))
        for stream, topic in streams.items():
            graph.subscribe(topic._replace(delivery=Delivery.EVERY), partial(self._take, stream))
        if not graph.wait_until(
            lambda: all(map(graph.has_peer, (steps(NODE), follows(NODE), *streams.values())))
        ):
            wanted = " and ".join(topic.name for topic in streams.values())
            raise InputError(f"{NODE} does not publish {wanted}; give it the same config")

    @property
    def resumable(self) -> bool:
        return False

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        parts = {name: part.tolist() for name, part in placement._asdict().items()}
        for _ in range(int(PATIENCE)):  # a connection only just made may miss the first answer
            try:
                answer = self._graph.trigger(f"{NODE}/reset", {"placement": parts})
            except Unreachable as error:
                raise Sim2RealError(f"{NODE} stopped answering: {error}") from error
            if not answer.success:
                raise InputError(f"{NODE}: {answer.message}")
            state = self._state_at(int(answer.message) / 1e9, timeout=1)
            if state:
                return state
        raise Sim2RealError(f"{NODE} stopped answering")

    def step(self, command: Array, slip: Array | None = None) -> RobotState:
        motion = self.rig.drive.on_axes(command)
        if slip is not None:
            motion[:, 1:2] += slip
        self._step(motion[0].tolist())
        return self._next_state()

    def follow(self, command: Array, velocity: Array) -> RobotState:
        self._follow([*command[0].tolist(), *velocity[0].tolist()])
        return self._next_state()

    def _next_state(self) -> RobotState:
        state = self._state_at(self._stamp + self.rig.period, PATIENCE)
        if state:
            return state
        raise Sim2RealError(f"{NODE} stopped answering")

    def close(self) -> None:
        with contextlib.suppress(Unreachable):  # it has gone first
            self._graph.set_switch(f"{NODE}/lock_step", False)
        self._graph.close()

    def _take(self, stream: str, sample: Sample) -> None:
        with self._arrived:
            self._newest[stream] = sample
            self._arrived.notify()

    def _state_at(self, stamp: float, timeout: float) -> RobotState | None:
        """Wait for the state with this very stamp, so never one from before a reset.

        Gives None on a timeout.
        """

        def all_here() -> bool:
            return all(abs(sample.stamp - stamp) < 1e-6 for sample in self._newest.values())

        with self._arrived:
            if not self._arrived.wait_for(all_here, timeout):
                return None
            odometry = self._newest["odometry"]
            scan = self._newest.get("scan")
        self._stamp = odometry.stamp
        pose, velocity = odometry.value
        floats = self.arrays.asarray
        returns = returns_of(scan.value, self.rig.spec.lidar) if scan else np.zeros((0, 2))
        ranges = floats([sectors_of(returns, self.rig)])
        return RobotState(floats([pose]), floats([velocity]), ranges, touching(ranges, self.rig))
