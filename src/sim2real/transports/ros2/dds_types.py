"""ROS 2's messages without ROS: rosbags defines and serialises them, and Cyclone DDS carries the bytes."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from cyclonedds import idl
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg

from sim2real.core.topics import Fields
from sim2real.logs.bags import message_types
from sim2real.logs.definitions import BEGINNINGS
from sim2real.transports.ros2.middleware import time_fields

_TYPES = message_types(Stores.ROS2_JAZZY)  # all that we use are laid out as on Humble
_PLAIN = {"bool": bool, "string": str, "char": idl.types.uint8}
_ARRAYS = {"byte": np.uint8, "char": np.uint8}


def define(definitions: Mapping[str, str]) -> None:
    """Add types, each with its fields between commas."""
    for kind, fields in definitions.items():
        _TYPES.register(get_types_from_msg(fields.replace(", ", "\n"), _whole(kind)))


def dds_name(kind: str) -> str:
    package, name = kind.split("/")
    folder = "srv" if _is_of_a_service(kind) else "msg"
    return f"{package}::{folder}::dds_::{name}_"


def kind_of(name: str) -> str:
    return name.replace("::msg::dds_::", "/").removesuffix("_")


def type_hash(kind: str) -> str:
    """Nodes of Jazzy complain of an endpoint that gives none."""
    return _TYPES.hash_rihs01(_whole(kind))


def encoded(kind: str, fields: Fields) -> bytes:
    return bytes(_TYPES.serialize_cdr(_value_of((Nodetype.NAME, _whole(kind)), fields), _whole(kind)))


def decoded(kind: str, data: bytes) -> Any:
    if kind not in BEGINNINGS:
        return _TYPES.deserialize_cdr(data, _whole(kind))
    known = _TYPES.get_msgdef(_whole(kind))  # whose own decoder does not mind what follows
    return known.deserialize_cdr_le(data[4:], 0, known.cls, _TYPES)[0]


@cache
def carrier(kind: str, has_octets: bool) -> Any:
    """A sample type that describes itself as `kind`, which Cyclone DDS insists on, but holds only `data`.

    It drops what does not begin as described. So a service's, which may have a header, is just a byte.
    `has_octets` describes a uint8 as Cyclone DDS 0.10 did, whose peers match no other description.
    """
    if _is_of_a_service(kind):
        described = idl.make_idl_struct(kind.partition("/")[2], dds_name(kind), {"first": idl.types.byte})
    else:
        described = _struct.__wrapped__(_whole(kind), has_octets)
    described.__init__ = lambda sample, data: setattr(sample, "cdr", data)
    described.serialize = lambda sample, **_: sample.cdr
    described.deserialize = described.deserialize_key = staticmethod(lambda data, **_: described(bytes(data)))
    return described


def _is_of_a_service(kind: str) -> bool:
    return kind.endswith(("_Request", "_Response"))


def _whole(kind: str) -> str:
    return kind.replace("/", "/msg/")


@cache
def _struct(whole: str, has_octets: bool) -> Any:
    fields = {name: _idl_type(field, has_octets) for name, field in _TYPES.fielddefs[whole][1]}
    return idl.make_idl_struct(whole.rpartition("/")[2], dds_name(whole.replace("/msg/", "/")), fields)


def _idl_type(field: Any, has_octets: bool) -> Any:
    form, detail = field
    if form == Nodetype.NAME:
        return _struct(detail, has_octets)
    if form == Nodetype.BASE and detail[0] == "uint8" and has_octets:
        return idl.types.byte
    if form == Nodetype.BASE:
        return _PLAIN.get(detail[0]) or getattr(idl.types, detail[0])
    item = _idl_type(detail[0], has_octets)
    length = detail[1]
    return idl.types.array[item, length] if form == Nodetype.ARRAY else idl.types.sequence[item]


def _value_of(field: Any, value: Any) -> Any:
    """The message or the field that `value` describes. None is all zeros."""
    form, detail = field
    if form == Nodetype.BASE:
        return value or ("" if detail[0] == "string" else 0)
    if form == Nodetype.NAME:
        given = time_fields(value or 0) if detail.startswith("builtin_interfaces/") else value or {}
        parts = (_value_of(part, given.get(name)) for name, part in _TYPES.fielddefs[detail][1])
        return _TYPES.types[detail](*parts)
    (item_form, item), length = detail
    if item_form == Nodetype.NAME or item[0] == "string":
        return [_value_of(detail[0], each) for each in value or ()]
    zeros = np.zeros(length if form == Nodetype.ARRAY else 0)
    return np.asarray(zeros if value is None else value, _ARRAYS.get(item[0], item[0]))
