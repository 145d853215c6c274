"""All that the nodes need to know of a wheeled robot's config."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.embodiments.wheeled.live import topics
from sim2real.embodiments.wheeled.live.rules import WheeledRules
from sim2real.embodiments.wheeled.live.sensors import WheeledSensors
from sim2real.embodiments.wheeled.pose_source import PLAIN, PoseSource
from sim2real.embodiments.wheeled.rig import Rig
from sim2real.embodiments.wheeled.scans import Scan
from sim2real.embodiments.wheeled.settings import Topics
from sim2real.live.link import Link
from sim2real.live.topics import E_STOP, GUARD, JOY, Topic
from sim2real.live.transport import Transport
from sim2real.safety.rules import Command
from sim2real.safety.settings import GuardSettings

_BRISK = 0.25  # of a channel's limit


@dataclass(frozen=True)
class WheeledLink(Link):
    rig: Rig
    topics: Topics
    guard: GuardSettings
    between_episodes: str
    shared_frame: bool = False
    """Whether the arena and the geofence lie about the origin of the poses' frame, as a fleet's do."""
    source: PoseSource = PLAIN
    frame: str | None = None
    centre: tuple[float, float] = (0.0, 0.0)
    """`task.frame` and `task.centre`."""

    motion_stream = "pose"

    def command(self, transport: Transport) -> Topic:
        drive, kinds = self.rig.drive, ["Twist", "TwistStamped"]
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

    def streams(self) -> dict[str, Topic]:
        pose = {} if self.topics.pose_frames else {"pose": topics.poses(self.topics.pose, self.source)}
        return pose | ({"scan": topics.scans(self.topics.scan)} if self.topics.scan else {})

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
        """By the motion that it asks for, since a car at rest may steer as it likes."""
        drive = self.rig.drive
        motion = drive.with_yaw_rate(np.array(command)).tolist()
        large = drive.motion_scale[drive.axes].tolist()
        return any(abs(part) > _BRISK * scale for part, scale in zip(motion, large, strict=True))

    def sensors(self, transport: Transport, for_guard: bool = False) -> WheeledSensors:
        return WheeledSensors(self, transport, for_guard)

    def rules(self, wary: bool = False) -> WheeledRules:
        return WheeledRules(self.rig, self.guard, wary)
