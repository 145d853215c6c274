"""What is wrong with the link to a robot. It only listens, so nothing moves."""

import time
from typing import Any

import numpy as np
import rosgraph
import rospy
from sensor_msgs.msg import LaserScan

from sim2real.ros import motors, session
from sim2real.ros.link import Link
from sim2real.ros.sensors import POSE_MESSAGES, Sensors

_LISTENING = 3.0  # seconds
_SKEW = 0.5  # seconds between a stamp and its arrival, beyond which it is no mere latency


def problems(link: Link) -> list[str]:
    session.join()
    session.need_clock()
    topics, guard, graph = link.topics, link.guard, _Graph()
    found, listeners = graph.command_problems(topics.command, motors.message_class(topics)), []
    streams = {
        "pose": (None if topics.pose_frames else topics.pose, POSE_MESSAGES, guard.pose_timeout),
        "scan": (topics.scan, {LaserScan._type: LaserScan}, guard.scan_timeout),
    }
    for key, (topic, kinds, timeout) in streams.items():
        if topic and (problem := graph.sensor_problem(topic, key, list(kinds))):
            found.append(problem)
        elif topic:
            listeners.append(_Listener(topic, kinds[graph.type_of(topic)], key, timeout))

    sensors = None if found else Sensors(link.rig, topics)
    time.sleep(_LISTENING)
    found += [problem for listener in listeners for problem in listener.problems()]
    if sensors and sensors.pose_heard < 0:
        source = "tf from {} to {}".format(*topics.pose_frames) if topics.pose_frames else topics.pose
        found.append(f"{source} gives no finite pose")
    if sensors and guard.blind_timeout and sensors.return_heard < 0:
        found.append(f"{topics.scan} holds no return; on open ground, set real.guard.blind_timeout to null")
    return found


class _Graph:
    """Who publishes and subscribes to what."""

    def __init__(self) -> None:
        publishers, subscribers, _ = rosgraph.Master(rospy.get_name()).getSystemState()
        self._publishers, self._subscribers = dict(publishers), dict(subscribers)
        self._types = session.topic_types()

    def type_of(self, topic: str) -> str:
        return self._types[rospy.resolve_name(topic)]

    def command_problems(self, topic: str, kind: Any) -> list[str]:
        taken = {node: session.type_taken(node, topic) for node in _others(self._subscribers, topic)}
        found = [] if taken else [f"nobody subscribes to {topic}; see real.topics.command"]
        for node, theirs in taken.items():
            if theirs is None:
                found.append(f"{node} subscribes to {topic}, but does not answer")
            elif theirs not in (kind._type, "*"):
                found.append(f"{topic} is a {theirs}, not a {kind._type}; see real.topics.command_type")
        if rivals := _others(self._publishers, topic):
            found.append(f"{topic} has a rival publisher: {', '.join(rivals)}")
        return found

    def sensor_problem(self, topic: str, key: str, wanted: list[str]) -> str | None:
        if not _others(self._publishers, topic):
            alike = ", ".join(name for name, kind in self._types.items() if kind in wanted) or "none"
            return f"nobody publishes {topic}; see real.topics.{key}. Topics of its type: {alike}"
        if self.type_of(topic) not in wanted:
            return f"{topic} is a {self.type_of(topic)}, not a {' or '.join(wanted)}; see real.topics.{key}"
        return None


def _others(nodes: dict[str, list[str]], topic: str) -> list[str]:
    """The other nodes on a topic, less the killed ones that the master still remembers."""
    return sorted(
        filter(session.is_running, set(nodes.get(rospy.resolve_name(topic), [])) - {rospy.get_name()})
    )


class _Listener:
    """Times a topic."""

    def __init__(self, topic: str, kind: type, key: str, timeout: float) -> None:
        self._topic, self._key, self._timeout = topic, key, timeout
        self._heard: list[tuple[float, float]] = []  # arrival, and the stamp's age
        session.subscriber(topic, kind, self._take)

    def problems(self) -> list[str]:
        if not self._heard:
            return [f"{self._topic} has a publisher, but nothing arrives; check ROS_IP on both machines"]
        arrivals, ages = zip(*self._heard, strict=True)
        gap = np.diff(arrivals, append=time.monotonic()).max()
        found = []
        if gap > self._timeout:
            found.append(
                f"{self._topic} is too slow: {len(arrivals) / _LISTENING:.1f} Hz, with gaps of {gap:.2f} s, "
                f"and real.guard.{self._key}_timeout is {self._timeout:g} s"
            )
        if abs(age := np.median(ages)) > _SKEW:
            side = "behind" if age > 0 else "ahead of"
            found.append(
                f"{self._topic} is stamped {abs(age):.1f} s {side} this machine's clock; synchronise the two"
            )
        return found

    def _take(self, message: Any) -> None:
        self._heard.append((time.monotonic(), rospy.get_time() - message.header.stamp.to_sec()))
