"""What is wrong with the link to a robot. It only listens, so nothing moves."""

from contextlib import ExitStack

import numpy as np

from sim2real.core.errors import SafetyStop
from sim2real.core.topics import Sample, Topic
from sim2real.safety.link import Findings, Link
from sim2real.safety.transport import RobotTransport
from sim2real.transports.graph import Graph

_LISTENING = 3.0  # seconds
_SKEW = 0.5  # seconds between a stamp and its arrival, beyond which it is no mere latency


def findings(link: Link, transport: RobotTransport) -> Findings:
    """Listen to the robot for a few seconds, and list the problems, warnings and facts of its link."""
    link.introduce_to(transport)
    transport.open_to_listen(link)
    surveyed = transport.survey(link)
    found = Findings([problem for problems in surveyed.values() for problem in problems], [], [])
    streams = {topic.name: (stream, topic) for stream, topic in link.streams().items()}  # some share one
    listeners = [
        _Listener(transport, stream, topic, link)
        for stream, topic in streams.values()
        if not surveyed.get(stream)
    ]
    with ExitStack() as ending:
        sensors = link.sensors(transport) if len(listeners) == len(streams) else None
        if sensors:
            ending.callback(sensors.close)
        has_e_stop_topic = isinstance(transport, Graph) and not surveyed["e_stop"]
        if has_e_stop_topic:
            transport.subscribe(link.e_stop(), lambda pressed: None)
        if transport.wait_until(lambda: transport.fault, _LISTENING):
            raise SafetyStop(transport.fault)
        for listener in listeners:
            found.extend(listener.findings())
        if has_e_stop_topic:
            state = "has a publisher" if transport.has_peer(link.e_stop()) else "has no publisher yet"
            found.facts.append(f"{transport.resolve(link.e_stop().name)}, the e-stop, {state}")
        if sensors and all(listener.heard for listener in listeners):
            found.extend(sensors.findings())
    return found


class _Listener:
    """Measures a topic's rate, gaps and latency."""

    def __init__(self, transport: RobotTransport, stream: str, topic: Topic, link: Link) -> None:
        self._transport = transport
        self._stream = stream
        self._topic = topic
        self._key = link.key_of(stream)
        self._timeout = link.timeout(stream)
        self.heard: list[tuple[float, float]] = []  # arrival, and the stamp's age
        self._last = Sample(None)
        transport.subscribe(topic, self._take)

    def findings(self) -> Findings:
        if not self.heard:
            return Findings([self._transport.silence(self._stream, self._topic)], [], [])
        name = self._transport.resolve(self._topic.name)
        arrivals, ages = zip(*self.heard, strict=True)
        gap = np.diff(arrivals, append=self._transport.monotonic()).max()
        age = np.median(ages)
        rate = (len(arrivals) - 1) / (arrivals[-1] - arrivals[0] or _LISTENING)
        timing = f"{rate:.1f} Hz, with gaps of up to {gap:.2f} s"
        problems = []
        if gap > self._timeout:
            problems.append(
                f"{name} is too slow: {timing}, and real.guard.{self._key}_timeout is {self._timeout:g} s"
            )
        if abs(age) > _SKEW:
            side = "behind" if age > 0 else "ahead of"
            problems.append(
                f"{name} is stamped {abs(age):.1f} s {side} this machine's clock; synchronise the two"
            )
        latency = f", {1000 * age:.0f} ms after its stamp" if self._last.stamp else ""
        moving = f", of '{self._last.moving}'" if self._last.moving else ""
        frame = f"{moving}, in the frame '{self._last.frame}'" if self._last.frame else ""
        return Findings(problems, [], [f"{name}: {timing}{latency}{frame}"])

    def _take(self, sample: Sample) -> None:
        age = self._transport.now() - sample.stamp if sample.stamp else 0.0
        self.heard.append((self._transport.monotonic(), age))
        self._last = sample
