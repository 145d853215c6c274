"""Topics within one process."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from sim2real.core.topics import Topic
from sim2real.core.transport import Publish, Transport


class Bus(Transport):
    """Values reach their subscribers as they are, on the thread that published them."""

    def __init__(self) -> None:
        self._subscribers: dict[str, list[Callable[[Any], object]]] = defaultdict(list)
        self.relay: Callable[[str, Any], None] | None = None
        """Is also given all that is published here."""

    def publisher(self, topic: Topic) -> Publish:
        return partial(self.publish, topic.name)

    def subscribe(self, topic: Topic, callback: Callable[[Any], object]) -> None:
        self._subscribers[topic.name].append(callback)

    def publish(self, name: str, value: Any) -> None:
        self.deliver(name, value)
        if self.relay:
            self.relay(name, value)

    def deliver(self, name: str, value: Any) -> None:
        for callback in self._subscribers[name]:
            callback(value)
