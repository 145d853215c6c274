"""What carries messages between the nodes and the robot."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from sim2real.live.own_guard import OwnGuard
from sim2real.live.topics import GUARD, Sample, Topic, flag
from sim2real.safety.rules import Command

if TYPE_CHECKING:
    from sim2real.live.link import Link

PATIENCE = 20.0
"""Seconds to wait for other nodes to come up."""

Publish: TypeAlias = Callable[[Any], None]

_POLL = 0.002
_WALL_OFFSET = time.time() - time.monotonic()


class Reply(NamedTuple):
    success: bool
    message: str


class Unreachable(Exception):
    """The node that was called does not answer."""


class Transport(ABC):
    """Callbacks may come on any thread. Closing it ends all that was opened through it."""

    fault = ""
    """What has broken the link as a whole, if anything."""
    real_time = True
    """False where the robot is simulated, and time passes only in `idle`."""
    shared_clock = False
    """Whether stamps are on the clock of `now`, as under ROS's simulated time."""

    @abstractmethod
    def publisher(self, topic: Topic) -> Publish: ...

    @abstractmethod
    def subscribe(self, topic: Topic, callback: Callable[[Any], object]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def meet(self, link: "Link") -> None:
        """Learn what must be known of the robot, before any of its topics is opened."""

    def has_peer(self, topic: Topic) -> bool:
        """Whether the other end of a topic that was opened here has connected."""
        return True

    def resolve(self, name: str) -> str:
        return name

    def serve_switch(self, name: str, handler: Callable[[bool], Reply]) -> None:
        self.subscribe(flag(name), handler)

    def set_switch(self, name: str, on: bool) -> Reply:
        """Raises `Unreachable` where the transport can tell."""
        self.publisher(flag(name))(on)
        return Reply(True, "")

    def alert(self, message: str) -> None:
        """Tell whoever watches the link, beside the program that the guard's status reaches."""

    def on_shutdown(self, callback: Callable[[], None]) -> None:
        """Call back if something outside ends this node, while its topics are still open."""

    @property
    def is_open(self) -> bool:
        return True

    def now(self) -> float:
        """The robot's time (s). By default, a wall clock that never jumps."""
        return time.monotonic() + _WALL_OFFSET

    def monotonic(self) -> float:
        """The time that timeouts count in (s)."""
        return time.monotonic()

    def idle(self) -> None:
        """Let a moment pass."""
        time.sleep(_POLL)

    def wait_until(self, condition: Callable[[], object], timeout: float = PATIENCE) -> bool:
        """Whether `condition` came true in time."""
        deadline = self.monotonic() + timeout
        while not condition():
            if self.monotonic() > deadline:
                return False
            self.idle()
        return True


class RobotTransport(Transport):
    """A transport as the program holds it, with a robot at the other end."""

    @abstractmethod
    def start_guard(self, link: "Link") -> None:
        """An enabled guard, where a hung or killed program cannot take it along."""

    def end_guard(self) -> None:
        """Wait while that guard brings the robot to rest, and ends. `brake` may do this itself."""

    def ready_brake(self, link: "Link") -> None:
        """Connect now whatever `brake` will need."""

    @abstractmethod
    def brake(self, safe: Command) -> None:
        """Stop the robot without the guard's help, as this transport's last use. `safe` may be empty."""

    @abstractmethod
    def call_operator(self, switch: str, reason: str) -> None:
        """Tell a person how to turn `switch` on."""

    def open_to_listen(self, link: "Link") -> None:
        """Get ready to hear the robot, with no guard."""

    def survey(self, link: "Link") -> dict[str, list[str]]:
        """What is plainly wrong, under "command", "rivals" or a stream."""
        return {}

    def silence(self, stream: str, topic: Topic) -> str:
        """What to tell a user who hears nothing on a topic."""
        return f"nothing arrives on {topic.name}"


class Graph(RobotTransport):
    """A transport with other people's nodes on it: ROS."""

    name: str
    namespace: str
    """This node's."""

    _guard: OwnGuard | None = None
    _guard_name = ""  # once one guards this node

    def await_clock(self) -> None:
        """Under simulated time that is known of before the robot is."""

    def spin(self, tick: Callable[[], None], period: float) -> None:
        """Until this node ends, in real time. It catches up on at most a second."""
        due = time.monotonic()
        while self.is_open:
            tick()
            due = max(due + period, time.monotonic() - 1)
            time.sleep(max(0.0, due - time.monotonic()))

    def renamed(self, name: str) -> str:
        """What a robot like this one calls a topic, within its own namespace."""
        return name

    def ready_brake(self, link: "Link") -> None:
        self._brake, self._guard_name = self.publisher(link.command(self)), self.resolve(GUARD)

    def brake(self, safe: Command) -> None:
        """Several times, with time to leave: it may be this process's last act."""
        for _ in range(5 if safe else 0):
            self._brake(safe)
            time.sleep(0.01)

    def end_guard(self) -> None:
        guard, self._guard = self._guard, None
        if guard:
            guard.end()

    def leave(self) -> None:
        """End this process's node."""
        self.close()

    @abstractmethod
    def follow_frames(self, fixed: str, moving: str, callback: Callable[[Sample], object]) -> None:
        """Call back with each new tf transform from `fixed` to `moving`."""

    @abstractmethod
    def topic_types(self) -> dict[str, str]:
        """Of each topic that another node publishes or subscribes to."""

    @abstractmethod
    def description(self) -> str:
        """The robot's URDF, or nothing."""

    @abstractmethod
    def parameter(self, name: str, default: Any) -> Any:
        """One of this node's own."""

    @abstractmethod
    def serve_trigger(self, name: str, handler: Callable[[], Reply]) -> None: ...

    @abstractmethod
    def trigger(self, name: str, parameters: dict[str, Any]) -> Reply:
        """Having set those parameters of the node that serves it. Raises `Unreachable`."""

    @abstractmethod
    def await_service(self, name: str) -> bool:
        """Whether it came up in time."""
