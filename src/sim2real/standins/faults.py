"""The faults of real sensors, which the stand-in's node has on request."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sim2real.core import geometry


class StampedReadings(NamedTuple):
    """What a node is about to publish."""

    readings: dict[str, Any]
    stamp: float
    tick: int


Fault: TypeAlias = Callable[[StampedReadings], StampedReadings]

_FAR_FRAME = np.array([40.0, -30, 2])  # 50 m and 2 rad away


def _changing(
    stream: str, change: Callable[[Any], Any], when: Callable[[int], bool] = lambda tick: True
) -> Fault:
    """A fault that applies `change` to a stream in the ticks that `when` picks. None is silence."""

    def fault(stamped: StampedReadings) -> StampedReadings:
        if stamped.readings.get(stream) is None or not when(stamped.tick):
            return stamped
        return stamped._replace(readings=stamped.readings | {stream: change(stamped.readings[stream])})

    return fault


def _silence(value: Any) -> None:
    return None


def _not_a_number(value: Any) -> np.ndarray:
    return np.full(len(value), np.nan)


def _from_afar(pose: Any) -> np.ndarray:
    return geometry.compose(_FAR_FRAME, np.array([pose]))[0]


OF_ANY_ROBOT: dict[str, Fault] = {
    "frozen": lambda stamped: stamped._replace(stamp=1.0),
    "clock_skew": lambda stamped: stamped._replace(stamp=stamped.stamp + 3600),
}
OF_A_BASE = OF_ANY_ROBOT | {
    "pose_silent": _changing("pose", _silence),
    "pose_jump": _changing("pose", _from_afar),
    "pose_spike": _changing("pose", _from_afar, when=lambda tick: tick % 20 == 0),
    "pose_nan": _changing("pose", _not_a_number),
    "pose_slow": _changing("pose", _silence, when=lambda tick: tick % 10 != 0),
    "scan_silent": _changing("scan", _silence),
    "scan_blind": _changing("scan", np.zeros_like),
}
OF_JOINTS = OF_ANY_ROBOT | {
    "silent": _changing("joint_positions", _silence),
    "nan": _changing("joint_positions", _not_a_number),
    "objects_lost": _changing("objects", _silence),
    "imu_silent": _changing("orientation", _silence),
}
