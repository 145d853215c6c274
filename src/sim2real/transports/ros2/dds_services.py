"""The requests and replies of the services that we ask, as bytes.

ROS 2's middlewares differ in how they tie a reply to its request. Cyclone DDS puts a header before each
message, and Fast DDS carries that beside it. ros2_control's reply also differs between distributions.
"""

from contextlib import suppress
from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg
from rosbags.typesys.store import Typestore

from sim2real.logs.bags import message_types

HEADER_SIZE = 16
_CYCLONE = b"\x01\x10"  # its vendor's id, which begins each id that it makes
_ENCAPSULATION = 4  # bytes, before any header

_CONTROLLER = """
string name
string state
string type
{0}
string[] claimed_interfaces
string[] required_command_interfaces
string[] required_state_interfaces
bool is_chainable
bool is_chained
{1}
string[] reference_interfaces
controller_manager_msgs/ChainConnection[] chain_connections
"""
_ADDED = {
    Stores.ROS2_JAZZY: ("bool is_async\nuint16 update_rate", "string[] exported_state_interfaces"),
    Stores.ROS2_HUMBLE: ("", ""),
}
_DEFINITIONS = {
    "controller_manager_msgs/msg/ChainConnection": "string name\nstring[] reference_interfaces",
    "controller_manager_msgs/msg/ListControllers_Request": "uint8 structure_needs_at_least_one_member",
    "controller_manager_msgs/msg/ListControllers_Response": "ControllerState[] controller",
    "rcl_interfaces/msg/GetParameters_Request": "string[] names",
    "rcl_interfaces/msg/GetParameters_Response": "ParameterValue[] values",
}


@cache
def stores() -> list[Typestore]:
    """A type store for each layout, with the services' types in it. The first also describes our topics."""
    for distribution, added in _ADDED.items():
        controller = {"controller_manager_msgs/msg/ControllerState": _CONTROLLER.format(*added)}
        for name, text in (_DEFINITIONS | controller).items():
            message_types(distribution).register(get_types_from_msg(text, name))
    return list(map(message_types, _ADDED))


def wants_header(server: bytes) -> bool:
    """Whether the process with the id `server` expects a header before each request."""
    return server.startswith(_CYCLONE)


def with_header(request: bytes, header: bytes) -> bytes:
    return request[:_ENCAPSULATION] + header + request[_ENCAPSULATION:]


def reply_in(data: bytes, header: bytes, kind: str) -> Any:
    """The message; or None, if it answers another's request or has a layout that we do not know."""
    if not data.startswith(header, _ENCAPSULATION):
        return None
    bare = data[:_ENCAPSULATION] + data[_ENCAPSULATION + len(header) :]
    for store in stores():
        with suppress(Exception):  # the wrong layout fails in any way
            return store.deserialize_cdr(bare, kind.replace("/", "/msg/"))
    return None
