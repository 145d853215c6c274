"""Who publishes and subscribes to what, and where that is not as a robot needs."""

from collections.abc import Callable, Sequence

from sim2real.core.topics import Topic
from sim2real.transports.ros2.middleware import Endpoint


class Census:
    """A snapshot of other nodes' publishers and subscriptions. Its methods list problems, as sentences."""

    def __init__(self, endpoints: list[Endpoint], resolve: Callable[[str], str], domain: int) -> None:
        self._all = endpoints
        self._resolve = resolve
        self._domain = domain

    def domain_problems(self, own_guard: str) -> list[str]:
        if any(each.node != own_guard for each in self._all):
            return []
        return [
            f"no other node is in ROS domain {self._domain}. See that the robot is running, on ROS 2, that "
            "ROS_DOMAIN_ID is the robot's, and that ROS_LOCALHOST_ONLY is the same on both sides"
        ]

    def command_problems(self, topic: Topic) -> list[str]:
        name = self._resolve(topic.name)
        forms = (topic, *topic.others)
        kinds = [form.types[0] for form in forms]
        takers = self._on(topic, publishes=False)
        if not takers:
            return [f"nobody subscribes to {name}; see real.topics.command{self._hint(name, kinds, False)}"]
        takers = [each for each in takers if each.kind in kinds]
        if not takers:
            theirs = self._on(topic, publishes=False)[0].kind
            advice = topic.refusals.get(theirs, "see real.topics.command")
            return [f"{name} is a {theirs}, not a {' or '.join(kinds)}; {advice}"]
        problems = []
        for taker in takers:
            if taker.latched or taker.has_deadline:
                demand = "transient local durability" if taker.latched else "a deadline"
                cause = f"the QoS of {taker.node} asks for {demand} on {name}"
                problems.append(f"{cause}, so it would get none of our commands")
        return problems

    def rivals(self, topic: Topic, guard: str) -> list[str]:
        others = sorted({each.node for each in self._on(topic, publishes=True)} - {guard})
        return [f"{self._resolve(topic.name)} has a rival publisher: {', '.join(others)}"] if others else []

    def sensor_problems(self, topic: Topic, key: str) -> list[str]:
        if self._on(topic, publishes=True):
            return self.type_problems(topic, key)
        name = self._resolve(topic.name)
        return [f"nobody publishes {name}; see real.topics.{key}{self._hint(name, topic.types, True)}"]

    def type_problems(self, topic: Topic, key: str) -> list[str]:
        kinds = sorted({each.kind for each in self._on(topic, publishes=True)})
        if not kinds or set(kinds) & set(topic.types):
            return []
        name = self._resolve(topic.name)
        return [f"{name} is a {kinds[0]}, not a {' or '.join(topic.types)}; see real.topics.{key}"]

    def _on(self, topic: Topic, publishes: bool) -> list[Endpoint]:
        name = self._resolve(topic.name)
        return [each for each in self._all if (each.topic, each.publishes) == (name, publishes)]

    def _hint(self, name: str, kinds: Sequence[str], publishes: bool) -> str:
        alike = sorted(
            {each.topic for each in self._all if each.kind in kinds and each.publishes == publishes}
        )
        namespaces = [topic.removesuffix(name) for topic in alike if topic.endswith(name)]
        if namespaces:
            return f", or set real.ros2.namespace to {' or '.join(namespaces)}"
        return f". Topics of its type: {', '.join(alike) or 'none'}"
