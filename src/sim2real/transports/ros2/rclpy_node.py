"""A node through rclpy, on whichever middleware the ROS install has."""

import importlib
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from sim2real.core.errors import InputError
from sim2real.core.topics import Fields
from sim2real.transports.ros2.middleware import REPLY_TIME, Endpoint, Middleware, Qos, survived, time_fields

_WAKE = 0.1  # seconds
_FOR_EVER = 10**18  # nanoseconds; each middleware has its own way to say it
_CONVERTED: dict[str, Callable[[Any], Any]] = {"float": float, "double": float, "octet": lambda n: bytes([n])}


class RclpyNode(Middleware):
    """An rclpy node in its own context, which leaves a program's nodes and signal handlers alone."""

    def __init__(self, name: str, domain: int) -> None:
        self._name = name
        self._context = rclpy.Context()
        self._closed = threading.Event()
        self._context.init(args=[], domain_id=domain, initialize_logging=False)
        namespace, _, own = name.rpartition("/")
        self._node = rclpy.create_node(
            own, namespace=namespace, context=self._context, enable_rosout=False, use_global_arguments=False
        )
        self._clients: dict[str, Any] = {}
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def writer(self, topic: str, kind: str, qos: Qos) -> Callable[[Fields], None]:
        publisher = self._node.create_publisher(_class_of(kind), topic, _profile(qos))

        def write(fields: Fields) -> None:
            with suppress(InvalidHandle):
                publisher.publish(_value_of(kind, fields))

        return write

    def reader(self, topic: str, kind: str, qos: Qos, callback: Callable[[Any], object]) -> None:
        self._node.create_subscription(
            _class_of(kind), topic, partial(survived, topic, callback), _profile(qos)
        )

    def endpoints(self, topic: str | None = None) -> list[Endpoint]:
        node = self._node
        found = []
        for name in [topic] if topic else dict(node.get_topic_names_and_types()):
            found += [_endpoint(name, info, True) for info in node.get_publishers_info_by_topic(name)]
            found += [_endpoint(name, info, False) for info in node.get_subscriptions_info_by_topic(name)]
        return [endpoint for endpoint in found if endpoint.node != self._name]

    def services(self) -> list[str]:
        return [name for name, _ in self._node.get_service_names_and_types()]

    def call(self, service: str, kind: str, request: Fields) -> Any:
        package, name = kind.split("/")
        try:
            service_class = getattr(importlib.import_module(f"{package}.srv"), name)
        except ImportError:
            return None
        if service not in self._clients:
            self._clients[service] = self._node.create_client(service_class, service)
        client = self._clients[service]
        if not client.wait_for_service(REPLY_TIME):
            return None
        answered = threading.Event()
        reply = client.call_async(service_class.Request(**request))
        reply.add_done_callback(lambda _: answered.set())
        return reply.result() if answered.wait(REPLY_TIME) else None

    def close(self) -> None:
        self._closed.set()
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()

    def _spin(self) -> None:
        while not self._closed.is_set():
            self._executor.spin_once(_WAKE)


def _profile(qos: Qos) -> QoSProfile:
    return QoSProfile(
        depth=qos.depth,
        reliability=ReliabilityPolicy.RELIABLE if qos.reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if qos.latched else DurabilityPolicy.VOLATILE,
    )


def _endpoint(topic: str, info: Any, publishes: bool) -> Endpoint:
    qos = info.qos_profile
    node = f"{info.node_namespace.rstrip('/')}/{info.node_name}"
    return Endpoint(
        "a node with no name" if "_UNKNOWN_" in node else node,
        topic,
        info.topic_type.replace("/msg/", "/"),
        publishes,
        reliable=qos.reliability == ReliabilityPolicy.RELIABLE,
        latched=qos.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        has_deadline=0 < qos.deadline.nanoseconds < _FOR_EVER,
    )


@cache
def _class_of(kind: str) -> Any:
    package, name = kind.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except ImportError as error:
        raise InputError(f"{name} messages need the ROS package {package}") from error


def _value_of(kind: str, value: Any) -> Any:
    """The message or the field of type `kind` that `value` describes."""
    sequence = re.fullmatch(r"sequence<(.*)>", kind)
    if sequence:
        return (
            value if sequence[1] in ("float", "double") else [_value_of(sequence[1], item) for item in value]
        )
    if "/" not in kind:
        return _CONVERTED[kind](value) if kind in _CONVERTED else value
    message = _class_of(kind)()
    kinds = message.get_fields_and_field_types()
    for name, field in (time_fields(value) if kind.startswith("builtin_interfaces/") else value).items():
        setattr(message, name, _value_of(kinds[name], field))
    return message
