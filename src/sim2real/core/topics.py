"""Topics, described without any ROS; and those that every robot has.

A transport turns `Fields` into its own messages. A message that arrives has ROS's attributes.
"""

from collections.abc import Callable, Mapping
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple, TypeAlias

Fields: TypeAlias = dict[str, Any]
"""A message's fields by name, with a dict for each inner message and seconds for a time."""

GUARD = "safety_guard"
ENABLE = f"{GUARD}/enable"


class Delivery(Enum):
    """What a subscriber needs, on a link that may lose messages."""

    NEWEST = auto()
    EVERY = auto()
    ANY_WAY = auto()
    """Whatever each publisher can give, even if some messages then come twice."""


class Topic(NamedTuple):
    name: str
    types: tuple[str, ...]
    """Such as `std_msgs/Bool`. Any is heard, and the first is published."""
    encode: Callable[[Any], Fields] | None = None
    decode: Callable[[Any], Any] | None = None
    """From the value that nodes deal in, and back to it. A transport that is not ROS carries the value."""
    latched: bool = False
    delivery: Delivery = Delivery.NEWEST
    others: tuple["Topic", ...] = ()
    """The same in other types, for a transport that goes by what the robot subscribes to."""
    refusals: Mapping[str, str] = {}
    """What to tell a user whose robot subscribes in one of these types, which cannot say the value."""


class Sample(NamedTuple):
    """The value of a sensor's topic."""

    value: Any
    stamp: float = 0.0
    """By the sensor's own clock (s), or 0 if it does not stamp."""
    frame: str = ""
    moving: str = ""
    """Of a pose: the frame whose pose it is, where the message says."""

    @classmethod
    def of(cls, message: Any, value: Any) -> "Sample":
        header = message.header
        return cls(value, seconds_of(header.stamp), header.frame_id, getattr(message, "child_frame_id", ""))

    @property
    def header(self) -> Fields:
        return {"stamp": self.stamp, "frame_id": self.frame}


class Level(IntEnum):
    OK, WARN, ERROR = range(3)


class Status(NamedTuple):
    level: int
    name: str
    message: str


def seconds_of(time: Any) -> float:
    """A time of ROS 1 or ROS 2, in seconds."""
    return time.to_sec() if hasattr(time, "to_sec") else time.sec + time.nanosec / 1e9


def plain(name: str, kind: str) -> Topic:
    """A topic of one of std_msgs' types, which hold only `data`."""
    return Topic(
        name,
        (f"std_msgs/{kind}",),
        lambda data: {"data": data},
        lambda message: message.data,
        delivery=Delivery.EVERY,
    )


def flag(name: str) -> Topic:
    return plain(name, "Bool")


def _status(message: Any) -> Status:
    level = ord(message.level) if isinstance(message.level, bytes) else message.level  # as rclpy has it
    return Status(level, message.name, message.message)


def _metrics(named: tuple[str, dict[str, Any]]) -> Fields:
    name, row = named
    values = [{"key": key, "value": str(value)} for key, value in row.items() if value is not None]
    return {"name": name, "values": values}


E_STOP = flag("e_stop")._replace(delivery=Delivery.ANY_WAY)
WARY = flag(f"{GUARD}/wary")._replace(latched=True)
JOY = Topic("joy", ("sensor_msgs/Joy",), decode=lambda joy: joy.buttons)
STATUS = Topic(f"{GUARD}/status", ("diagnostic_msgs/DiagnosticStatus",), Status._asdict, _status)
DIAGNOSTICS = Topic(
    "/diagnostics",
    ("diagnostic_msgs/DiagnosticArray",),
    lambda sample: {"header": sample.header, "status": [sample.value._asdict()]},
)
METRICS = Topic("~metrics", ("diagnostic_msgs/DiagnosticStatus",), _metrics, latched=True)
RESULT = plain("sim2real/result", "String")._replace(latched=True)
CLOCK = Topic(
    "/clock",
    ("rosgraph_msgs/Clock",),
    lambda seconds: {"clock": seconds},
    lambda message: seconds_of(message.clock),
)
DESCRIPTION = plain("robot_description", "String")._replace(latched=True)
