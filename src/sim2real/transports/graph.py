"""What ROS 1 and ROS 2 share."""

import time
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from sim2real.core.garbage import brief_collections
from sim2real.core.topics import GUARD, Sample
from sim2real.core.transport import Reply
from sim2real.safety.link import Link
from sim2real.safety.rules import Command
from sim2real.safety.transport import RobotTransport
from sim2real.transports.own_guard import OwnGuard

_LAST_STOPS = 5
_CATCHING_UP = 0.3  # seconds of late ticks that are made up for; much later, a guard would not heed them


class Graph(RobotTransport):
    """A transport with other people's nodes on it: ROS."""

    loses_messages = True
    name: str
    namespace: str
    """This node's."""

    _guard: OwnGuard | None = None
    _guard_name = ""  # once one guards this node

    def await_clock(self) -> None:
        """Wait for `/clock`, where simulated time is known of before the robot is."""

    def spin(self, tick: Callable[[float], None], period: float) -> None:
        """Call `tick` with when it is due, by `now`, every `period` of real time until this node ends."""
        due = time.monotonic()
        with brief_collections():
            while self.is_open:
                tick(self.now() - (time.monotonic() - due))
                due = max(due + period, time.monotonic() - _CATCHING_UP)
                time.sleep(max(0.0, due - time.monotonic()))

    def renamed(self, name: str) -> str:
        """What a robot like this one calls a topic, within its own namespace."""
        return name

    def ready_brake(self, link: Link) -> None:
        self._brake = self.publisher(link.command())
        self._guard_name = self.resolve(GUARD)

    def brake(self, safe: Command) -> None:
        """Publish `safe` several times, with time to leave: it may be this process's last act."""
        if not safe:
            return
        for _ in range(_LAST_STOPS):
            self._brake(safe)
            time.sleep(0.01)

    def end_guard(self) -> None:
        guard = self._guard
        self._guard = None
        if guard:
            guard.end()

    def leave(self) -> None:
        """End this process's node."""
        self.close()

    @abstractmethod
    def follow_frames(self, fixed: str, moving: str, callback: Callable[[Sample], object]) -> None:
        """Call back with each new tf transform from `fixed` to `moving`."""

    @abstractmethod
    def published_topics(self) -> set[str]:
        """Those of `topic_types` that another node publishes."""

    @abstractmethod
    def description(self) -> str:
        """The robot's URDF, or nothing."""

    @abstractmethod
    def parameter(self, name: str, default: Any) -> Any:
        """Read one of this node's own parameters."""

    @abstractmethod
    def serve_trigger(self, name: str, handler: Callable[[], Reply]) -> None: ...

    @abstractmethod
    def trigger(self, name: str, parameters: dict[str, Any]) -> Reply:
        """Set the `parameters` of the node that serves `name`, and then call it. Raises `Unreachable`."""

    @abstractmethod
    def await_service(self, name: str) -> bool:
        """Wait for a service, and say whether it came up in time."""
