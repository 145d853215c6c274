"""A simulated base's end of its topics."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sim2real.core.topics import Sample
from sim2real.core.transport import Transport
from sim2real.wheeled.live import topics
from sim2real.wheeled.scans import Scan
from sim2real.wheeled.settings import Topics
from sim2real.wheeled.spec import RobotSpec
from sim2real.wheeled.tracking import ZERO


class WheeledPublisher:
    """Publishes a driver's readings as odometry, tf and scans."""

    def __init__(self, spec: RobotSpec, names: Topics, transport: Transport, scan_age: float = 0.0) -> None:
        """A scan is stamped `scan_age` seconds before it is published."""
        self._lidar = spec.lidar
        self._scan_age = scan_age
        self._odometry = transport.publisher(topics.odometry(names.pose))
        self._tf = transport.publisher(topics.TF)
        self._scans = transport.publisher(topics.scans(names.scan)) if names.scan else None
        is_off_centre = any(spec.lidar.mount) or any(spec.base_link) or spec.lidar.upside_down
        self._lidar_frame = topics.LIDAR_FRAME if is_off_centre else topics.BODY_FRAME
        if names.scan and is_off_centre:
            transport.publisher(topics.MOUNT)(spec)

    def __call__(self, readings: Mapping[str, Any], stamp: float) -> None:
        if readings.get("pose") is not None:
            pose, velocity = np.array([readings["pose"], readings.get("velocity", ZERO)], float).tolist()
            self._odometry(Sample((pose, velocity), stamp, topics.FIXED_FRAME))
            self._tf(Sample(pose, stamp, topics.FIXED_FRAME))
        if self._scans and readings.get("scan") is not None:
            scan = Scan.spread(np.asarray(readings["scan"]), self._lidar)
            self._scans(Sample(scan, stamp - self._scan_age, self._lidar_frame))
