"""rospy's messages, from the fields that the nodes deal in."""

import importlib
from functools import cache
from typing import Any

import genpy.dynamic
import rospy

from sim2real.core.errors import InputError
from sim2real.logs.definitions import FIELDS


@cache
def class_of(kind: str) -> Any:
    package, name = kind.split("/")
    if package == "ackermann_msgs":  # which Debian lacks
        parts = "std_msgs/Header", "ackermann_msgs/AckermannDrive"
        fields = FIELDS | {"std_msgs/Header": ["uint32 seq", "time stamp", "string frame_id"]}
        texts = [
            "\n".join(fields[kind]),
            *("\n".join([f"MSG: {part}", *fields[part]]) for part in parts if part != kind),
        ]
        return genpy.dynamic.generate_dynamic(kind, f"\n{'=' * 80}\n".join(texts))[kind]
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except ImportError as error:
        raise InputError(f"{name} messages need the ROS package {package}") from error


def message_of(kind: str, value: Any) -> Any:
    """The message or the field of type `kind` that `value` describes."""
    if kind in ("time", "duration"):
        return (rospy.Time if kind == "time" else rospy.Duration)(nsecs=round(1e9 * value))
    if "/" not in kind:
        return value
    if kind.endswith("]"):
        return [message_of(kind.partition("[")[0], item) for item in value]
    message = class_of(kind)()
    kinds = dict(zip(message.__slots__, message._slot_types, strict=True))
    for name, field in value.items():
        setattr(message, name, message_of(kinds[name], field))
    return message
