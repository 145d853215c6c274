"""A simulated jointed robot's end of its topics."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sim2real.core.topics import Sample
from sim2real.core.transport import Transport
from sim2real.jointed import messages
from sim2real.jointed.live.link import JointedLink
from sim2real.jointed.scene import poses
from sim2real.jointed.scene.live import sources
from sim2real.jointed.scene.poses import TARGET


class JointedPublisher:
    """Publishes a driver's readings as joint states, with an arm's poses or the IMU of legs."""

    def __init__(self, link: JointedLink, transport: Transport) -> None:
        streams = link.streams()
        self._link = link
        self._joint_states = transport.publisher(streams[link.motion_stream])
        self._imu = transport.publisher(streams["orientation"]) if "orientation" in streams else None
        named = {} if self._imu else sources(link.topics, len(link.rig.objects))
        self._poses = {
            number: transport.publisher(poses.topic(name))
            for number, name in named.items()
            if not name.startswith(poses.IN_TF)
        }

    def __call__(self, readings: Mapping[str, Any], stamp: float) -> None:
        values = {
            stream: self._link.from_driver(stream, np.array(readings[stream], float))
            for stream in (self._link.motion_stream, *messages.IMU_STREAMS)
            if readings.get(stream) is not None
        }
        if self._link.motion_stream in values:
            # As on many robots, they are not in the commands' order.
            by_name = sorted(values[self._link.motion_stream].items())
            self._joint_states(Sample(dict(by_name), stamp))
        for stream, first in (("target", TARGET), ("objects", 0)):
            if self._poses and readings.get(stream) is not None:
                rows = self._link.from_driver(stream, np.array(readings[stream], float))
                self._publish_poses(rows, first, stamp)
        if self._imu and values.keys() >= {*messages.IMU_STREAMS}:
            self._imu(Sample([*values["orientation"][:4], *values["angular_velocity"][4:]], stamp))

    def _publish_poses(self, rows: np.ndarray, first: int, stamp: float) -> None:
        """Publish each row that has a topic. They are numbered from `first`."""
        for number, pose in enumerate(rows, first):
            if number in self._poses:
                self._poses[number](Sample(pose[None], stamp))
