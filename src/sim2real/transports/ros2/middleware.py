"""The little that differs between rclpy and plain DDS. Names here are fully qualified."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from sim2real.core.topics import Fields

log = logging.getLogger(__name__)

REPLY_TIME = 2.0
"""Seconds that a service is given."""


class Qos(NamedTuple):
    reliable: bool
    latched: bool = False
    """Transient local."""
    depth: int = 10


class Endpoint(NamedTuple):
    """Another node's publisher or subscription."""

    node: str
    topic: str
    kind: str
    """As `std_msgs/Bool`."""
    publishes: bool
    reliable: bool
    latched: bool
    has_deadline: bool


class Middleware(ABC):
    """One node. Its callbacks come one at a time, on a thread of its own."""

    @abstractmethod
    def writer(self, topic: str, kind: str, qos: Qos) -> Callable[[Fields], None]:
        """Open a publisher, and give a function that publishes. After `close`, that does nothing."""

    @abstractmethod
    def reader(self, topic: str, kind: str, qos: Qos, callback: Callable[[Any], object]) -> None: ...

    @abstractmethod
    def endpoints(self, topic: str | None = None) -> list[Endpoint]:
        """Other nodes' endpoints, as far as they are known. A killed node's linger for 10 to 20 s."""

    @abstractmethod
    def services(self) -> list[str]:
        """The names of the services that are known so far."""

    @abstractmethod
    def call(self, service: str, kind: str, request: Fields) -> Any:
        """The reply, or None if none comes. The service may be asked twice, so it must change nothing."""

    @abstractmethod
    def close(self) -> None: ...


def survived(topic: str, callback: Callable[[Any], object], message: Any) -> None:
    """Call `callback`, and log any error. One bad message must not end the thread that serves the e-stop."""
    try:
        callback(message)
    except Exception as error:
        log.warning("A message on %s is dropped: %r", topic, error)


def time_fields(seconds: float) -> dict[str, int]:
    return dict(zip(("sec", "nanosec"), divmod(round(1e9 * seconds), 10**9), strict=True))
