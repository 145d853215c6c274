"""The stand-in on legs, as a node."""

from sim2real.core.topics import Sample
from sim2real.jointed.legged.link import LeggedLink
from sim2real.standins.jointed_node import StandinNode
from sim2real.standins.legged import HungStandin
from sim2real.transports.graph import Graph


class LeggedStandinNode(StandinNode):
    _robot: HungStandin
    known_faults = (*StandinNode.known_faults, "imu_silent")

    def __init__(self, robot: HungStandin, link: LeggedLink, graph: Graph) -> None:
        super().__init__(robot, link, graph)
        self._imu = graph.publisher(link.imu())
        graph.subscribe(link.damping(), self._take_damping)

    def _tick(self) -> None:
        super()._tick()
        if "imu_silent" not in self._faults:
            self._imu(Sample(self._robot.imu[0].tolist(), self._graph.now()))

    def _take_damping(self, is_damping: bool) -> None:
        self._robot.is_damping = is_damping
