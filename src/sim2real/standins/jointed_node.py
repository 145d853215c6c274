"""The stand-in as a node, in real time. Like a servo, it holds its last command for ever."""

import numpy as np

from sim2real.core.topics import Sample, plain
from sim2real.jointed.live.link import JointedLink
from sim2real.safety.rules import Command
from sim2real.standins.jointed import JointStandin
from sim2real.transports.graph import Graph

PERIOD = 0.01


class StandinNode:
    """`~faults` takes the space-separated names of the faults that hold from then on."""

    known_faults: tuple[str, ...] = ("silent", "nan", "frozen", "jammed")
    """No joint states; positions of NaN; stamps that stand still; and joints that something holds fast."""

    def __init__(self, robot: JointStandin, link: JointedLink, graph: Graph) -> None:
        self._robot, self._graph, self._faults = robot, graph, set[str]()
        self._command = robot.start().commands
        self._states = graph.publisher(link.streams()[link.motion_stream])
        graph.subscribe(link.command()._replace(others=()), self._take_command)
        graph.subscribe(plain("~faults", "String"), self._take_faults)

    def spin(self) -> None:
        self._graph.spin(self._tick, PERIOD)

    def _tick(self) -> None:
        robot, faults = self._robot, self._faults
        robot.jammed[:] = "jammed" in faults
        positions = robot.sensed(robot.step(self._command)).positions[0] * (np.nan if "nan" in faults else 1)
        # Not in the commands' order.
        named = sorted(zip(robot.rig.tree.names, positions.tolist(), strict=True))
        if "silent" not in faults:
            self._states(Sample(dict(named), 1.0 if "frozen" in faults else self._graph.now()))

    def _take_command(self, command: Command) -> None:
        if np.isfinite(command).all():
            self._command = np.array([command])

    def _take_faults(self, names: str) -> None:
        self._faults = set(names.split())
        if unknown := self._faults - {*self.known_faults}:
            self._graph.alert(
                f"No such fault: {', '.join(unknown)}. There are: {', '.join(self.known_faults)}"
            )
