"""A simulated jointed robot's end of its topics."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sim2real.core.topics import Sample
from sim2real.core.transport import Transport
from sim2real.jointed.live.link import JointedLink

_OF_THE_IMU = ("orientation", "angular_velocity")


class JointedPublisher:
    """Publishes a driver's readings as joint states, and on legs as an IMU's messages."""

    def __init__(self, link: JointedLink, transport: Transport) -> None:
        streams = link.streams()
        self._link = link
        self._joint_states = transport.publisher(streams[link.motion_stream])
        self._imu = transport.publisher(streams["orientation"]) if "orientation" in streams else None

    def __call__(self, readings: Mapping[str, Any], stamp: float) -> None:
        values = {
            stream: self._link.from_driver(stream, np.array(readings[stream], float))
            for stream in (self._link.motion_stream, *_OF_THE_IMU)
            if readings.get(stream) is not None
        }
        if self._link.motion_stream in values:
            by_name = sorted(
                values[self._link.motion_stream].items()
            )  # as on many robots: not in the commands' order
            self._joint_states(Sample(dict(by_name), stamp))
        if self._imu and values.keys() >= {*_OF_THE_IMU}:
            self._imu(Sample([*values["orientation"][:4], *values["angular_velocity"][4:]], stamp))
