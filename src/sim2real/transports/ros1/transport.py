"""ROS 1, through rospy."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import rospy
from std_srvs.srv import SetBool, Trigger

from sim2real.core.errors import InputError
from sim2real.core.topics import GUARD, Sample, Topic
from sim2real.core.transport import PATIENCE, Publish, Reply, Unreachable
from sim2real.safety.link import Link
from sim2real.transports.graph import Graph
from sim2real.transports.own_guard import OwnGuard
from sim2real.transports.ros1 import session
from sim2real.transports.ros1.census import Census
from sim2real.transports.ros1.messages import class_of, message_of

log = logging.getLogger(__name__)

_MASTER_POLL = 0.5  # seconds
_TYPE_POLL = 0.1  # seconds
_TF_POLL = 0.01  # seconds


class Ros1(Graph):
    def __init__(self, name: str = "sim2real", anonymous: bool = True) -> None:
        session.join(name, anonymous)
        self.name = rospy.get_name()
        self.namespace = rospy.get_namespace()
        self.shared_clock = not rospy.rostime.is_wallclock()
        self._ends: list[tuple[str, Any]] = []  # each publisher and subscriber, by its topic
        self._closed = threading.Event()
        threading.Thread(target=self._watch_master, daemon=True).start()

    def publisher(self, topic: Topic) -> Publish:
        kind = topic.types[0]
        encode = topic.encode
        assert encode
        end = rospy.Publisher(
            topic.name, class_of(kind), queue_size=10, tcp_nodelay=True, latch=topic.latched
        )
        self._ends.append((topic.name, end))

        def publish(value: Any) -> None:
            with contextlib.suppress(rospy.ROSException):  # already shut down
                end.publish(message_of(kind, encode(value)))

        return publish

    def subscribe(self, topic: Topic, callback: Callable[[Any], object]) -> None:
        decode = topic.decode
        assert decode

        def listen(kind: str) -> None:
            end = rospy.Subscriber(
                topic.name, class_of(kind), lambda message: callback(decode(message)), tcp_nodelay=True
            )
            self._ends.append((topic.name, end))

        def listen_once_its_type_is_known() -> None:
            while not self._closed.is_set():
                with contextlib.suppress(OSError):  # no master, which counts as silence
                    kind = session.topic_types().get(self.resolve(topic.name))
                    if kind in topic.types:
                        return listen(kind)
                time.sleep(_TYPE_POLL)

        if len(topic.types) == 1:
            listen(topic.types[0])
        else:
            threading.Thread(target=listen_once_its_type_is_known, daemon=True).start()

    def follow_frames(self, fixed: str, moving: str, callback: Callable[[Sample], object]) -> None:
        import tf2_ros

        def follow() -> None:
            buffer = tf2_ros.Buffer(debug=False)
            newest = None
            listener = tf2_ros.TransformListener(buffer, tcp_nodelay=True)
            while not self._closed.wait(_TF_POLL):
                with contextlib.suppress(tf2_ros.TransformException):  # counts as silence
                    found = buffer.lookup_transform(fixed, moving, rospy.Time())
                    if found.header.stamp != newest:
                        newest = found.header.stamp
                        callback(Sample.of(found, found.transform))
            listener.unregister()

        threading.Thread(target=follow, daemon=True).start()

    def has_peer(self, topic: Topic) -> bool:
        return any(end.get_num_connections() for name, end in self._ends if name == topic.name)

    def resolve(self, name: str) -> str:
        return rospy.resolve_name(name)

    def now(self) -> float:
        return rospy.get_time() if self.shared_clock else super().now()

    def await_clock(self) -> None:
        if self.shared_clock and not self.wait_until(rospy.get_time, timeout=10):
            raise InputError("/use_sim_time is true, but nothing publishes /clock")

    def parameter(self, name: str, default: Any) -> Any:
        return rospy.get_param(f"~{name}", default)

    def description(self) -> str:
        return rospy.get_param("robot_description", "")

    def serve_switch(self, name: str, handler: Callable[[bool], Reply]) -> None:
        rospy.Service(name, SetBool, lambda request: tuple(handler(request.data)))

    def set_switch(self, name: str, on: bool) -> Reply:
        return _call(name, SetBool, on)

    def serve_trigger(self, name: str, handler: Callable[[], Reply]) -> None:
        rospy.Service(name, Trigger, lambda request: tuple(handler()))

    def trigger(self, name: str, parameters: dict[str, Any]) -> Reply:
        for key, value in parameters.items():
            rospy.set_param(f"{name.rpartition('/')[0]}/{key}", value)
        return _call(name, Trigger)

    def await_service(self, name: str) -> bool:
        try:
            rospy.wait_for_service(name, PATIENCE)
        except rospy.ROSException:
            return False
        return True

    def call_operator(self, switch: str, reason: str) -> None:
        log.info("Waiting (%s). To enable: rosservice call %s true", reason, self.resolve(switch))

    def alert(self, message: str) -> None:
        rospy.logerr("%s", message)

    def survey(self, link: Link) -> dict[str, list[str]]:
        census = Census()
        command = link.command()
        class_of(command.types[0])  # its package may be missing
        sensors = {
            stream: census.sensor_problems(topic, link.key_of(stream))
            for stream, topic in link.streams().items()
        }
        return {
            "command": census.command_problems(command),
            "rivals": census.rivals(command, self._guard_name),
            "e_stop": census.type_problems(link.e_stop(), "e_stop"),
        } | sensors

    def topic_types(self) -> dict[str, str]:
        return Census().topic_types()

    def published_topics(self) -> set[str]:
        return Census().published_topics()

    def silence(self, stream: str, topic: Topic) -> str:
        return f"{topic.name} has a publisher, but nothing arrives; check ROS_IP on both machines"

    def start_guard(self, link: Link) -> None:
        name = self.resolve(GUARD)
        if session.is_running(name):
            raise InputError(f"{name} is running, so something else is in charge of this robot")
        mappings = rospy.names.get_resolved_mappings().items()
        remappings = [f"{old}:={new}" for old, new in mappings if old.startswith("/")]
        join = partial(Ros1, GUARD, anonymous=False)
        self._guard = OwnGuard(join, link, f"__ns:={self.namespace}", *remappings)

    def interrupt_on_shutdown(self) -> None:
        session.interrupt_on_shutdown()

    def on_shutdown(self, callback: Callable[[], None]) -> None:
        rospy.on_shutdown(lambda: None if self._closed.is_set() else callback())

    @property
    def is_open(self) -> bool:
        return not rospy.is_shutdown()

    def close(self) -> None:
        self._closed.set()
        self.end_guard()
        while self._ends:
            self._ends.pop()[1].unregister()

    def leave(self) -> None:
        rospy.signal_shutdown("the node has ended")

    def _watch_master(self) -> None:
        """Keep `fault` up to date. It has its own thread, since a lost master can make a call hang."""
        while not self._closed.wait(_MASTER_POLL):
            # Topics go on without the master, but a new e-stop could not connect.
            self.fault = "" if session.master_answers() else "the ROS master is lost"


def _call(name: str, service: Any, *arguments: Any) -> Reply:
    try:
        answer = rospy.ServiceProxy(name, service)(*arguments)
    except (rospy.ServiceException, rospy.ROSException, OSError) as error:
        raise Unreachable(error) from error
    return Reply(answer.success, answer.message)
