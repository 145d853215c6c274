"""What carries messages between nodes."""

import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from sim2real.core.topics import Topic, flag

PATIENCE = 20.0
"""Seconds to wait for other nodes to come up."""

Publish: TypeAlias = Callable[[Any], None]

_POLL = 0.002
_CATCHING_UP = 0.01  # seconds of late ticks that are made up for; more would come as a jump
_SET_BACK = 1.0  # seconds; a tick is due so far ahead only if a simulator's clock has started again
_SWITCH_INTERVAL = 0.0005  # seconds; by default, another of Python's threads can hold a tick back for 5 ms
_WALL_OFFSET = time.time() - time.monotonic()


class Reply(NamedTuple):
    success: bool
    message: str


class Unreachable(Exception):
    """The node that was called does not answer."""


class Transport(ABC):
    """Publishes and subscribes. Callbacks may come on any thread. Closing it ends all that it opened."""

    fault = ""
    """What has broken the link as a whole, if anything."""
    real_time = True
    """False where the robot is simulated, and time passes only in `idle`."""
    loses_messages = False
    """Whether a network lies between this node and the robot."""
    shared_clock = False
    """Whether stamps are on the clock of `now`, as under ROS's simulated time."""

    @abstractmethod
    def publisher(self, topic: Topic) -> Publish: ...

    @abstractmethod
    def subscribe(self, topic: Topic, callback: Callable[[Any], object]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def meet(self, topics: Sequence[Topic], motion: Topic | None) -> None:
        """Learn what must be known of a robot with those topics, before any is opened.

        `motion` is the one among them that tells how it moves.
        """

    def has_peer(self, topic: Topic) -> bool:
        """Whether the other end of a topic that was opened here has connected."""
        return True

    def topic_types(self) -> dict[str, str]:
        """The type of each topic that another node publishes or subscribes to."""
        return {}

    def resolve(self, name: str) -> str:
        return name

    def serve_switch(self, name: str, handler: Callable[[bool], Reply]) -> None:
        self.subscribe(flag(name), handler)

    def set_switch(self, name: str, on: bool) -> Reply:
        """Turn another node's switch on or off. Raises `Unreachable` where the transport can tell."""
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

    def repeat(self, tick: Callable[[], float]) -> None:
        """Call `tick` for as long as this is open. Each call gives the seconds until the next, by `now`.

        A call that raises becomes the `fault`. The calls go on, since they carry the stop that follows.
        """

        def keep_time() -> None:
            due = self.now()
            interval = _POLL
            while self.is_open:
                due = max(due, self.now() - _CATCHING_UP)
                try:
                    interval = tick()
                except Exception as error:
                    self.fault = self.fault or f"a setpoint could not be sent: {error!r}"
                due += interval
                while self.is_open and 0 < due - self.now() < _SET_BACK:
                    time.sleep(min(max(due - self.now(), 0), _POLL))
                due = min(due, self.now())

        sys.setswitchinterval(_SWITCH_INTERVAL)
        threading.Thread(target=keep_time, daemon=True).start()

    def wait_until(self, condition: Callable[[], object], timeout: float = PATIENCE) -> bool:
        """Wait for `condition`, and say whether it came true in time."""
        deadline = self.monotonic() + timeout
        while not condition():
            if self.monotonic() > deadline:
                return False
            self.idle()
        return True
