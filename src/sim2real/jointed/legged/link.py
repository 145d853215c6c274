"""All that the nodes need to know of a legged robot's config."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.core.topics import Fields, Sample, Topic, flag
from sim2real.core.transport import Transport
from sim2real.jointed import messages
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.legged.rules import LeggedRules
from sim2real.jointed.legged.sensors import LeggedSensors
from sim2real.jointed.live.link import JointedLink
from sim2real.jointed.rotations import orientation_of


@dataclass(frozen=True)
class LeggedLink(JointedLink):
    rig: LeggedRig

    def imu(self) -> Topic:
        """A sample's value is as `IMU_COLUMNS`."""

        def encode(sample: Sample) -> Fields:
            turn = dict(zip("wxyz", sample.value[:4], strict=True))
            spin = dict(zip("xyz", sample.value[4:], strict=True))
            return {"header": sample.header, "orientation": turn, "angular_velocity": spin}

        return Topic(
            self.topics.imu,
            (messages.IMU,),
            encode,
            lambda message: Sample.of(message, messages.imu_in(message)),
        )

    def twist(self) -> Topic:
        def decode(message: Any) -> Sample:
            twist = getattr(message, "twist", message)
            return Sample((twist.linear.x, twist.linear.y, twist.angular.z))

        return Topic(self.topics.twist, ("geometry_msgs/Twist", "geometry_msgs/TwistStamped"), decode=decode)

    def streams(self) -> dict[str, Topic]:
        return super().streams() | dict.fromkeys(messages.IMU_STREAMS, self.imu())

    def optional_streams(self) -> dict[str, Topic]:
        return {"twist": self.twist()}

    def damping(self) -> Topic:
        return flag(self.topics.damp)

    def key_of(self, stream: str) -> str:
        return "imu" if stream in messages.IMU_STREAMS else super().key_of(stream)

    def timeout(self, stream: str) -> float:
        if stream == "twist":
            return self.guard.twist_timeout
        return self.guard.imu_timeout if stream in messages.IMU_STREAMS else super().timeout(stream)

    def from_driver(self, stream: str, numbers: np.ndarray) -> Any:
        """An orientation is roll, pitch and yaw, or a quaternion in ROS's order."""
        if stream == self.motion_stream:
            return super().from_driver(stream, numbers)
        if stream == "orientation" and numbers.shape == (4,):
            return *np.roll(numbers, 1), *[math.nan] * 3
        if numbers.shape != (3,):
            raise ValueError(f"it has the shape {numbers.shape}, and should be three numbers")
        if stream == "orientation":
            return *orientation_of(Rotation.from_euler("xyz", numbers)), *[math.nan] * 3
        return tuple(numbers) if stream == "twist" else (*[math.nan] * 4, *numbers)

    def sensors(self, transport: Transport, for_guard: bool = False) -> LeggedSensors:
        joint_states = self.streams()[self.motion_stream]
        return LeggedSensors(self.rules(), joint_states, self.imu(), self.twist(), transport)

    def rules(self, wary: bool = False) -> LeggedRules:
        return LeggedRules(self.rig, self.guard, self.top_speed)
