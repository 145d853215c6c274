"""Who publishes and subscribes to what, and where that is not as a robot needs."""

import rosgraph
import rospy

from sim2real.core.topics import Topic
from sim2real.transports.ros1 import session


class Census:
    """A snapshot of the master's publishers and subscribers. Its methods list problems, as sentences."""

    def __init__(self) -> None:
        publishers, subscribers, _ = rosgraph.Master(rospy.get_name()).getSystemState()
        self._publishers = dict(publishers)
        self._subscribers = dict(subscribers)
        self._types = session.topic_types()

    def command_problems(self, topic: Topic) -> list[str]:
        name = topic.name
        ours = topic.types[0]
        taken = {node: session.type_taken(node, name) for node in _others(self._subscribers, name)}
        found = [] if taken else [f"nobody subscribes to {name}; see real.topics.command"]
        for node, theirs in taken.items():
            if theirs is None:
                found.append(f"{node} subscribes to {name}, but does not answer")
            elif theirs not in (ours, "*"):
                found.append(f"{name} is a {theirs}, not a {ours}; see real.topics.command_type")
        return found

    def rivals(self, topic: Topic, guard: str) -> list[str]:
        others = [node for node in _others(self._publishers, topic.name) if node != guard]
        return [f"{topic.name} has a rival publisher: {', '.join(others)}"] if others else []

    def topic_types(self) -> dict[str, str]:
        types = dict(self._types)
        for name in self._subscribers:
            for node in _others(self._subscribers, name):
                kind = session.type_taken(node, name)
                if kind and kind != "*":
                    types[name] = kind
        return types

    def published_topics(self) -> set[str]:
        return {name for name in self._publishers if _others(self._publishers, name)}

    def sensor_problems(self, topic: Topic, key: str) -> list[str]:
        if not _others(self._publishers, topic.name):
            alike = ", ".join(name for name, kind in self._types.items() if kind in topic.types) or "none"
            return [f"nobody publishes {topic.name}; see real.topics.{key}. Topics of its type: {alike}"]
        return self.type_problems(topic, key)

    def type_problems(self, topic: Topic, key: str) -> list[str]:
        theirs = self._types.get(rospy.resolve_name(topic.name))
        if _others(self._publishers, topic.name) and theirs not in topic.types:
            return [f"{topic.name} is a {theirs}, not a {' or '.join(topic.types)}; see real.topics.{key}"]
        return []


def _others(nodes: dict[str, list[str]], topic: str) -> list[str]:
    """The other nodes on a topic, less the killed ones that the master still remembers."""
    others = set(nodes.get(rospy.resolve_name(topic), [])) - {rospy.get_name()}
    return sorted(filter(session.is_running, others))
