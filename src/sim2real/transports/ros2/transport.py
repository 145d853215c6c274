"""ROS 2, on either middleware."""

import atexit
import importlib.util
import logging
import math
import os
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sim2real.core.errors import InputError
from sim2real.core.extras import import_extra
from sim2real.core.frames import FrameFollower, FrameTree
from sim2real.core.topics import CLOCK, DESCRIPTION, GUARD, STATUS, Sample, Topic, flag
from sim2real.core.transport import Publish, Reply
from sim2real.safety.link import Link
from sim2real.transports import frames
from sim2real.transports.graph import Graph
from sim2real.transports.own_guard import OwnGuard
from sim2real.transports.ros2 import calls
from sim2real.transports.ros2.arguments import Arguments
from sim2real.transports.ros2.census import Census
from sim2real.transports.ros2.controllers import Controllers
from sim2real.transports.ros2.middleware import Middleware
from sim2real.transports.ros2.names import Names
from sim2real.transports.ros2.settings import Ros2Settings
from sim2real.transports.ros2.topics import Topics

log = logging.getLogger(__name__)

_DISCOVERY = 4.0  # seconds to find the robot in
_QUIET = 0.4  # seconds with no news, after which all is found
_FIRST_MESSAGE = 2.0  # seconds
_REPEATED = 1.5  # seconds; `ros2 topic pub` repeats every second


class Ros2(Graph):
    def __init__(self, settings: Ros2Settings, arguments: Arguments, name: str = "") -> None:
        if arguments.switch("use_sim_time"):
            settings = settings.model_copy(update={"clock": "simulated"})
        self._settings = settings
        self._arguments = arguments
        self._parameters = dict(arguments.parameters)
        own = arguments.remappings.get("__node", name) if name else f"sim2real_{uuid.uuid4().hex[:8]}"
        self._names = Names(settings, arguments, own)
        self._domain = _domain(settings)
        self.name = self._names.node
        self.namespace = self._names.namespace
        self._middleware = _middleware(settings.transport)(self.name, self._domain)
        self._topics = Topics(self._middleware, self.resolve)
        self._callers: dict[str, calls.Caller] = {}
        self._last_acts: list[Callable[[], None]] = []
        self._is_open = True
        self._clock = 0.0
        atexit.register(self._end_with_the_program)

    def meet(self, topics: Sequence[Topic], motion: Topic | None) -> None:
        self.discover(topics)
        if self.name == self.resolve(GUARD):  # ROS 2 lets two nodes have one name
            self._check_has_no_guard()
        for topic in (frames.MOVING, frames.STATIC):  # robots that share a graph each have a tf of their own
            own = topic.name.lstrip("/")
            if self._is_published(own):
                self._names.remapped.setdefault(topic.name, self.resolve(own))
        if self._settings.clock == "simulated" or (
            self._settings.clock == "auto" and self._is_published(CLOCK.name)
        ):
            self._follow_clock(motion)

    def discover(self, wanted: Sequence[Topic] = ()) -> None:
        """Wait until the others on those topics are known, and the graph has stopped growing."""
        endpoints = self._middleware.endpoints
        self.wait_until(
            lambda: endpoints() and all(endpoints(self.resolve(t.name)) for t in wanted), _DISCOVERY
        )
        for _ in range(round(_DISCOVERY / _QUIET)):
            known = len(endpoints())
            time.sleep(_QUIET)
            if len(endpoints()) <= known:
                return

    def publisher(self, topic: Topic) -> Publish:
        return self._topics.publisher(topic)

    def subscribe(self, topic: Topic, callback: Callable[[Any], object]) -> None:
        self._topics.subscribe(topic, callback)

    def has_peer(self, topic: Topic) -> bool:
        return self._topics.has_peer(topic)

    def follow_frames(self, fixed: str, moving: str, callback: Callable[[Sample], object]) -> None:
        tree = FrameTree()
        follower = FrameFollower(tree, fixed, moving)

        def follow(transforms: list[Any]) -> None:
            found = follower.take(transforms, self.monotonic())
            if found:
                callback(Sample.of(found, found.transform))

        self.subscribe(frames.STATIC, tree.add)
        self.subscribe(frames.MOVING, follow)

    def resolve(self, name: str) -> str:
        return self._names.resolve(name)

    def renamed(self, name: str) -> str:
        return self._names.renamed.get(name, name)

    def now(self) -> float:
        return self._clock if self.shared_clock else super().now()

    def parameter(self, name: str, default: Any) -> Any:
        return self._parameters.get(name, default)

    def description(self) -> str:
        return (self._first(DESCRIPTION) or "") if self._is_published(DESCRIPTION.name) else ""

    def serve_switch(self, name: str, handler: Callable[[bool], Reply]) -> None:
        last_true = -math.inf

        def take(on: bool) -> None:
            """A publisher that was left running must not clear each stop as it comes."""
            nonlocal last_true
            is_repeat = on and self.monotonic() - last_true < _REPEATED
            last_true = self.monotonic() if on else -math.inf
            if not is_repeat:
                handler(on)

        self.subscribe(flag(name), take)
        calls.serve(self, name, lambda on: handler(on is True))

    def set_switch(self, name: str, on: bool) -> Reply:
        return self._caller(name).call(on)

    def serve_trigger(self, name: str, handler: Callable[[], Reply]) -> None:
        def with_parameters(parameters: dict[str, Any]) -> Reply:
            self._parameters |= parameters
            return handler()

        calls.serve(self, name, with_parameters)

    def trigger(self, name: str, parameters: dict[str, Any]) -> Reply:
        return self._caller(name).call(parameters)

    def await_service(self, name: str) -> bool:
        self._caller(name)
        return self.wait_until(lambda: self.has_peer(calls.requests(name)))

    def call_operator(self, switch: str, reason: str) -> None:
        ours = "sim2real enable --set real.backend=ros2"
        stock = f"ros2 topic pub --once {self.resolve(switch)} std_msgs/Bool 'data: true'"
        log.info("Waiting (%s). To enable: `%s`, or `%s`", reason, ours, stock)

    def alert(self, message: str) -> None:
        log.warning("%s", message)

    def survey(self, link: Link) -> dict[str, list[str]]:
        census = Census(self._middleware.endpoints(), self.resolve, self._domain)
        command = link.command()
        sensors = {
            stream: census.sensor_problems(topic, link.key_of(stream))
            for stream, topic in link.streams().items()
        }
        controllers = Controllers(self._middleware)
        return {
            "domain": census.domain_problems(self._guard_name),
            "command": census.command_problems(command)
            or controllers.problems(self.resolve(command.name), link.command_interfaces()),
            "rivals": census.rivals(command, self._guard_name),
            "e_stop": census.type_problems(link.e_stop(), "e_stop"),
        } | sensors

    def topic_types(self) -> dict[str, str]:
        self.discover()
        return {each.topic: each.kind for each in self._middleware.endpoints()}

    def published_topics(self) -> set[str]:
        return {each.topic for each in self._middleware.endpoints() if each.publishes}

    def silence(self, stream: str, topic: Topic) -> str:
        return (
            f"{self.resolve(topic.name)} has a publisher, but nothing arrives; check both machines' firewalls"
        )

    def start_guard(self, link: Link) -> None:
        self._check_has_no_guard()
        clock = "simulated" if self.shared_clock else "wall"
        settings = self._settings.model_copy(update={"clock": clock, "namespace": self.namespace})
        remappings = {old: new for old, new in self._arguments.remappings.items() if old != "__node"}
        self._guard = OwnGuard(partial(Ros2, settings, Arguments(remappings, {}), GUARD), link)

    def on_shutdown(self, callback: Callable[[], None]) -> None:
        self._last_acts.append(callback)

    @property
    def is_open(self) -> bool:
        return self._is_open

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            atexit.unregister(self._end_with_the_program)
            self.end_guard()
            self._topics.close()
            self._middleware.close()

    def _end_with_the_program(self) -> None:
        for act in self._last_acts:
            act()
        self.close()

    def _check_has_no_guard(self) -> None:
        """Refuse if a guard's status can be heard. A killed guard lingers in the graph, but is silent."""
        if self._is_published(STATUS.name) and self._first(STATUS):
            raise InputError(
                f"{self.resolve(GUARD)} is running, so something else is in charge of this robot"
            )

    def _follow_clock(self, motion: Topic | None) -> None:
        self.subscribe(CLOCK, partial(setattr, self, "_clock"))
        if not self.wait_until(lambda: self._clock, timeout=10):
            raise InputError("nothing arrives on /clock. Unpause the simulator, or set real.ros2.clock=wall")
        sample = self._first(motion) if motion and self._settings.clock == "auto" else None
        # The clock may be that of a simulator that only shares the graph.
        self.shared_clock = not sample or abs(sample.stamp - self._clock) <= abs(sample.stamp - self.now())

    def _first(self, topic: Topic) -> Any:
        """The first value to arrive on a topic, or None if none comes soon."""
        heard: deque[Any] = deque(maxlen=1)
        self.subscribe(topic, heard.append)
        return heard[0] if self.wait_until(lambda: heard, _FIRST_MESSAGE) else None

    def _is_published(self, name: str) -> bool:
        return any(each.publishes for each in self._middleware.endpoints(self.resolve(name)))

    def _caller(self, name: str) -> calls.Caller:
        if name not in self._callers:
            self._callers[name] = calls.Caller(self, name)
        return self._callers[name]


def _domain(settings: Ros2Settings) -> int:
    if settings.domain is not None:
        return settings.domain
    given = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not given.isdecimal() or int(given) > 232:
        raise InputError(f"ROS_DOMAIN_ID must be a number from 0 to 232, and is '{given}'")
    return int(given)


def _middleware(transport: str) -> Callable[[str, int], Middleware]:
    if transport == "rclpy" or (transport == "auto" and importlib.util.find_spec("rclpy")):
        try:
            from sim2real.transports.ros2.rclpy_node import RclpyNode
        except ImportError as error:
            if transport == "rclpy":
                raise InputError(f"rclpy cannot be imported ({error}); source ROS 2's setup file") from error
            log.info("rclpy is not for this Python, so DDS is used directly")
        else:
            return RclpyNode
    for library in ("cyclonedds", "rosbags"):
        import_extra(library, "ROS 2 without rclpy")
    from sim2real.transports.ros2.dds_node import DdsNode

    return DdsNode
