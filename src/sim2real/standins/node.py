"""The node that puts a simulated driver on ROS, on the topics of a real robot."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from sim2real.core.robot import State
from sim2real.core.topics import Sample, plain
from sim2real.safety.link import Link
from sim2real.safety.rules import Command
from sim2real.standins.driver import SimulatedDriver
from sim2real.standins.faults import Fault, StampedReadings
from sim2real.transports.graph import Graph

Publisher: TypeAlias = Callable[[Mapping[str, Any], float], None]
"""Is given a driver's readings and their stamp, and publishes them."""

_JAMMED = "jammed"  # a fault of the robot itself, and not of what it reports


class DriverNode:
    """Runs a driver in real time. `~faults` takes the space-separated names of the faults that then hold."""

    def __init__(
        self,
        driver: Any,
        period: float,
        link: Link,
        graph: Graph,
        publish: Publisher,
        faults: Mapping[str, Fault],
        simulate_streams: Callable[[State], dict[str, Any]] = lambda state: {},
    ) -> None:
        """`simulate_streams` gives the link's own streams, for a driver of ours."""
        self._simulate_streams = simulate_streams
        self._own_streams = {
            name: graph.publisher(each.as_topic(name)) for name, each in link.own_streams.items()
        }
        self._driver = driver
        self._period = period
        self._graph = graph
        self._publish = publish
        self._known_faults = faults
        self._faults: set[str] = set()
        self._command: Command = ()
        self._is_damping = False
        self._ticks = 0
        self._scan: Any = None
        graph.subscribe(link.command()._replace(others=()), self._take_command)
        graph.subscribe(plain("~faults", "String"), self._take_faults)
        damping = link.damping()
        if damping and hasattr(driver, "damp"):
            graph.subscribe(damping, self._take_damping)

    def spin(self) -> None:
        self._graph.spin(self._tick, self._period)

    def _tick(self, due: float) -> None:
        driver = self._driver
        if hasattr(driver, "jam"):
            driver.jam(_JAMMED in self._faults)
        if self._is_damping:
            driver.damp()
        elif self._command:
            driver.send(np.array(self._command))
        driver.advance(self._period)
        self._ticks += 1
        stamped = StampedReadings(self._without_a_repeated_scan(driver.read()), due, self._ticks)
        for name, fault in self._known_faults.items():
            if name in self._faults:
                stamped = fault(stamped)
        self._publish(stamped.readings, stamped.stamp)
        own = (
            self._simulate_streams(driver.state) if isinstance(driver, SimulatedDriver) else stamped.readings
        )
        for name, publish in self._own_streams.items():
            if own.get(name) is not None:
                publish(Sample(own[name]))

    def _without_a_repeated_scan(self, readings: Mapping[str, Any]) -> dict[str, Any]:
        """Drop a scan that was published already. A driver repeats its newest until there is another."""
        scan = readings.get("scan")
        is_repeated = scan is self._scan
        self._scan = scan
        return {**readings, "scan": None if is_repeated else scan}

    def _take_command(self, command: Command) -> None:
        if all(map(math.isfinite, command)):
            self._command = command

    def _take_damping(self, is_damping: bool) -> None:
        self._is_damping = is_damping

    def _take_faults(self, names: str) -> None:
        self._faults = set(names.split())
        known = [*self._known_faults, *([_JAMMED] if hasattr(self._driver, "jam") else [])]
        unknown = self._faults.difference(known)
        if unknown:
            self._graph.alert(f"No such fault: {', '.join(unknown)}. There are: {', '.join(known)}")
