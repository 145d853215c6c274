"""All that the nodes need to know of a jointed robot's config."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.own_streams import OwnStream
from sim2real.core.topics import E_STOP, GUARD, JOY, Fields, Sample, Topic
from sim2real.core.transport import Transport
from sim2real.jointed import messages
from sim2real.jointed.live.arm_sensors import ArmSensors
from sim2real.jointed.live.motors import InterpolatedMotors
from sim2real.jointed.live.rules import JointedRules
from sim2real.jointed.live.sensors import JointedSensors
from sim2real.jointed.rig import JointRig
from sim2real.jointed.scene import poses
from sim2real.jointed.scene.live import sources
from sim2real.jointed.scene.poses import TARGET
from sim2real.jointed.scene.watched import IMAGE
from sim2real.jointed.settings import CameraSettings, GuardSettings, Topics
from sim2real.safety.link import Link, Sensors
from sim2real.safety.motors import Motors
from sim2real.safety.rules import Command

_BRISK = 0.25  # of a joint's limit
_ONLY_POSITIONS = (
    "a joint_trajectory_controller refuses points without positions. Set robot.control to position, or give "
    "real.topics.command a forward controller's topic, such as forward_velocity_controller/commands"
)


@dataclass(frozen=True)
class JointedLink(Link):
    rig: JointRig
    topics: Topics
    guard: GuardSettings
    between_episodes: str
    top_speed: float
    """The guard's (rad/s)."""
    scale: float = 1.0
    """The share of a torque's push that the guard lets through."""
    own_streams: Mapping[str, OwnStream] = field(default_factory=dict)
    camera: CameraSettings | None = None

    motion_stream = "joint_positions"

    def command(self) -> Topic:
        kinds = sorted(messages.COMMAND_TYPES, key=lambda kind: not kind.endswith(self.topics.command_type))
        refusals = {} if self.rig.takes_positions.all() else {messages.TRAJECTORY: _ONLY_POSITIONS}
        if kinds[0] in refusals:
            raise InputError(f"real.topics.command_type is JointTrajectory, but {_ONLY_POSITIONS}")
        named, *others = (self._commands(self.topics.command, kind) for kind in kinds if kind not in refusals)
        return named._replace(others=tuple(others), refusals=refusals)

    def request(self) -> Topic:
        return self._commands(f"{GUARD}/joint_command", messages.ARRAY)

    def allowed(self) -> Topic | None:
        return self._commands(f"{GUARD}/allowed_command", messages.ARRAY) if self.rig.interpolates else None

    def overheard(self, transport: Transport) -> Topic:
        """The topic on which someone else's commands can be logged.

        Only a trajectory's controller knows the targets on its way, so that is its state. Planners do not
        even use its command topic.
        """
        kinds = transport.topic_types()
        name = transport.resolve(self.topics.command)
        if kinds.get(name) != messages.TRAJECTORY:
            return self.command()
        controller = name.rpartition("/")[0]
        for state in (f"{controller}/controller_state", f"{controller}/state"):
            if kinds.get(state) == messages.CONTROLLER_STATE:
                decode = partial(messages.reference_in, names=self.rig.tree.names, control=self.rig.control)
                return Topic(state, (messages.CONTROLLER_STATE,), decode=decode)
        raise InputError(
            f"{name} takes trajectories, and nobody publishes {controller}/controller_state. "
            "Record a bag instead, and give that to `ground`"
        )

    def motors(self, transport: Transport, sensors: Sensors) -> Motors:
        allowed = self.allowed()
        if not allowed:
            return super().motors(transport, sensors)
        assert isinstance(sensors, JointedSensors)
        return InterpolatedMotors(self.rig, transport, sensors, (self.command(), allowed), self.guard.rate)

    def command_interfaces(self) -> tuple[str, ...]:
        joints = zip(self.rig.tree.names, self.rig.controls, strict=True)
        return tuple(f"{name}/{'effort' if control == 'torque' else control}" for name, control in joints)

    def streams(self) -> dict[str, Topic]:
        """A sample's value is positions by name."""

        def encode(sample: Sample) -> Fields:
            return {
                "header": sample.header,
                "name": list(sample.value),
                "position": list(sample.value.values()),
            }

        def decode(message: Any) -> Sample:
            return Sample.of(message, messages.positions_in(message))

        return {self.motion_stream: Topic(self.topics.joint_states, (messages.JOINT_STATE,), encode, decode)}

    def optional_streams(self) -> dict[str, Topic]:
        named = sources(self.topics, len(self.rig.objects))
        streams = {"target": poses.topic(named[TARGET])}
        if self.rig.objects:
            streams["objects"] = poses.topic(named[0])
        return streams | ({"image": IMAGE} if self.camera and self.camera.device == "driver" else {})

    def key_of(self, stream: str) -> str:
        return "joint_states"

    def e_stop(self) -> Topic:
        return E_STOP._replace(name=self.topics.e_stop)

    def joy(self) -> Topic:
        return JOY._replace(name=self.topics.joy)

    def timeout(self, stream: str) -> float:
        if stream in ("target", "objects"):
            return min(self.guard.object_timeout, self.guard.target_timeout or math.inf)
        return self.guard.joint_states_timeout

    def from_driver(self, stream: str, numbers: np.ndarray) -> Any:
        if stream in ("target", "objects"):
            return poses.from_driver(numbers, len(self.rig.objects) if stream == "objects" else 1)
        names = self.rig.tree.names
        if numbers.shape != (len(names),):
            raise ValueError(f"it has the shape {numbers.shape}, and robot.joints has {len(names)}")
        return dict(zip(names, numbers.tolist(), strict=True))

    def is_brisk(self, command: Command) -> bool:
        """Whether it asks for a high speed. A position asks for none, and a torque may only hold a load."""
        is_fast = abs(command / self.rig.radian) > _BRISK * self.top_speed
        return bool((is_fast & (np.array(self.rig.controls) == "velocity")).any())

    def sensors(self, transport: Transport, for_guard: bool = False) -> JointedSensors:
        joint_states = self.streams()[self.motion_stream]
        if for_guard:
            return JointedSensors(self.rules(), joint_states, transport)
        return ArmSensors(self.rules(), joint_states, transport, self.topics, self.camera)

    def rules(self, wary: bool = False) -> JointedRules:
        return JointedRules(self.rig, self.guard, self.top_speed, self.scale)

    def _commands(self, name: str, kind: str) -> Topic:
        ours: dict[str, Any] = {"names": self.rig.tree.names, "control": self.rig.controls}
        encode = partial(messages.command_fields, kind, period=self.rig.period, **ours)
        return Topic(name, (kind,), encode, partial(messages.command_in, **ours))
