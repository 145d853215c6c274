"""A node's topics, each opened in the type and with the QoS that suit the other end."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from sim2real.core.errors import InputError
from sim2real.core.topics import Delivery, Topic
from sim2real.core.transport import Publish
from sim2real.transports.ros2.middleware import Middleware, Qos

log = logging.getLogger(__name__)

_POLL = 0.05  # seconds between looks at the graph
_BEST_EFFORT = Qos(reliable=False)  # which any publisher can serve
_LATCHED_KEPT = 100  # messages: tf_static has one from each of its publishers


class Topics:
    """Opens publishers and subscriptions.

    A topic whose type is not settled waits for the other end, since two types on a topic break ROS's tools.
    """

    def __init__(self, middleware: Middleware, resolve: Callable[[str], str]) -> None:
        self._middleware = middleware
        self._resolve = resolve
        self._closed = threading.Event()
        self._publishes: dict[str, bool] = {}  # of each that is open
        self._pending: list[Callable[[], bool]] = []
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def publisher(self, topic: Topic) -> Publish:
        name = self._resolve(topic.name)
        opened = list[Publish]()
        # Reliable, which any subscriber can take. Of commands only the newest is worth sending again.
        qos = Qos(True, topic.latched, depth=1 if topic.others or topic.latched else 10)

        def open_writer() -> bool:
            form = self._as_subscribed(topic) if topic.others else topic
            if form:
                write = self._middleware.writer(name, form.types[0], qos)
                encode = form.encode
                assert encode
                opened.append(lambda value: write(encode(value)))
                self._publishes[name] = True
            return bool(form)

        self._try_until_done(open_writer)
        return lambda value: opened[0](value) if opened else None

    def subscribe(self, topic: Topic, callback: Callable[[Any], object]) -> None:
        name = self._resolve(topic.name)
        opened = set[Qos]()

        def open_readers() -> bool:
            form = self._as_subscribed(topic) if topic.others else self._as_published(topic)
            if not form:
                return False
            decode = form.decode
            assert decode
            for qos in self._wanted(topic) - opened:
                self._middleware.reader(name, form.types[0], qos, lambda message: callback(decode(message)))
                opened.add(qos)
            self._publishes.setdefault(name, False)
            return topic.delivery is not Delivery.ANY_WAY

        self._try_until_done(open_readers)

    def has_peer(self, topic: Topic) -> bool:
        name = self._resolve(topic.name)
        ours = self._publishes.get(name)
        return ours is not None and any(each.publishes != ours for each in self._middleware.endpoints(name))

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _wanted(self, topic: Topic) -> set[Qos]:
        """The QoS of each reader to open. One that asks for more than a publisher offers hears nothing."""
        if topic.latched:
            return {Qos(True, latched=True, depth=_LATCHED_KEPT)}
        if topic.delivery is not Delivery.ANY_WAY:
            return {Qos(reliable=topic.delivery is Delivery.EVERY)}
        theirs = [each for each in self._middleware.endpoints(self._resolve(topic.name)) if each.publishes]
        return {_BEST_EFFORT, *(Qos(each.reliable, each.latched) for each in theirs)}

    def _as_subscribed(self, topic: Topic) -> Topic | None:
        kinds = self._kinds(topic, publishes=False)
        return next((form for form in (topic, *topic.others) if form.types[0] in kinds), None)

    def _as_published(self, topic: Topic) -> Topic | None:
        kinds = self._kinds(topic, publishes=True) if len(topic.types) > 1 else topic.types
        return next((topic._replace(types=(kind,)) for kind in topic.types if kind in kinds), None)

    def _kinds(self, topic: Topic, publishes: bool) -> list[str]:
        theirs = self._middleware.endpoints(self._resolve(topic.name))
        return [each.kind for each in theirs if each.publishes == publishes]

    def _try_until_done(self, attempt: Callable[[], bool]) -> None:
        if not attempt():
            self._pending.append(attempt)

    def _watch(self) -> None:
        while not self._closed.wait(_POLL):
            for attempt in self._pending.copy():
                try:
                    is_done = attempt()
                except InputError as error:  # a package of messages is missing
                    log.warning("%s", error)
                    is_done = True
                if is_done:
                    self._pending.remove(attempt)
