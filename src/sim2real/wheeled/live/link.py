"""All that the nodes need to know of a wheeled robot's config."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sim2real.core.own_streams import OwnStream
from sim2real.core.topics import E_STOP, GUARD, JOY, Topic
from sim2real.core.transport import Transport
from sim2real.safety.link import Link
from sim2real.safety.rules import Command
from sim2real.wheeled.live import topics
from sim2real.wheeled.live.racing_sensors import RacingSensors
from sim2real.wheeled.live.sensors import WheeledSensors
from sim2real.wheeled.live.setup import Setup
from sim2real.wheeled.scans import Scan

_BRISK = 0.25  # of a channel's limit


@dataclass(frozen=True)
class WheeledLink(Setup, Link):
    own_streams: Mapping[str, OwnStream] = field(default_factory=dict)

    motion_stream = "pose"

    def command(self) -> Topic:
        drive = self.rig.drive
        kinds = ["Twist", "TwistStamped"]
        kinds += ["AckermannDrive", "AckermannDriveStamped"] if drive.steered_wheels else []
        alike = [
            self.topics.model_copy(update={"command_type": kind})
            for kind in kinds
            if kind != self.topics.command_type
        ]
        named, *others = (topics.commands(each, drive) for each in (self.topics, *alike))
        return named._replace(others=tuple(others))

    def request(self) -> Topic:
        return topics.twists(f"{GUARD}/command", self.rig.drive)

    def e_stop(self) -> Topic:
        return E_STOP._replace(name=self.topics.e_stop)

    def joy(self) -> Topic:
        return JOY._replace(name=self.topics.joy)

    def timeout(self, stream: str) -> float:
        return self.guard.scan_timeout if stream == "scan" else self.guard.pose_timeout

    def from_driver(self, stream: str, numbers: np.ndarray) -> Any:
        lidar = self.rig.spec.lidar
        if stream == "pose" and numbers.shape != (3,):
            raise ValueError(f"it has the shape {numbers.shape}, and should be x, y and yaw")
        if stream == "scan" and numbers.shape != (lidar.beams,):
            raise ValueError(f"it has the shape {numbers.shape}, and robot.lidar.beams is {lidar.beams}")
        return Scan.spread(numbers, lidar) if stream == "scan" else numbers.tolist()

    def is_brisk(self, command: Command) -> bool:
        """Whether a command asks for clear motion. Steering alone does not, in a car at rest."""
        drive = self.rig.drive
        motion = drive.with_yaw_rate(np.array(command)).tolist()
        large = drive.motion_scale[drive.axes].tolist()
        return any(abs(part) > _BRISK * scale for part, scale in zip(motion, large, strict=True))

    def sensors(self, transport: Transport, for_guard: bool = False) -> WheeledSensors:
        kind = RacingSensors if self.rig.races else WheeledSensors
        return kind(self, transport, for_guard)
