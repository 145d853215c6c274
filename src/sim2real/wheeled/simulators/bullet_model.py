"""A robot's URDF, ours or the user's, loaded into a PyBullet world."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pybullet

from sim2real.core.errors import InputError
from sim2real.core.streams import STDOUT, silenced
from sim2real.wheeled.drives.base import GRAVITY
from sim2real.wheeled.simulators.bullet_scenery import BODIES, FLOOR, SCENERY, WHEELS
from sim2real.wheeled.simulators.urdf import (
    DRIVE_INERTIA,
    joint_names,
    prism,
    urdf,
    wheel_inertia,
)
from sim2real.wheeled.spec import RobotSpec

Frame = tuple[Any, Any]
"""A position and a quaternion."""


def _motor_force(spec: RobotSpec) -> float:
    """Give the force of all the wheels together (N): enough for `robot.max_acceleration`, and for scrub."""
    force = (1 + DRIVE_INERTIA) * spec.mass * spec.max_acceleration
    side_grip = spec.kinematics.wheels[0].side_grip
    if side_grip == 1:
        return force
    scrub = side_grip * spec.friction * spec.mass * GRAVITY * spec.wheelbase / spec.track
    return max(force, 3 * scrub)  # with some to spare, for driving on while it turns


class Blueprint(NamedTuple):
    """The files that PyBullet loads a robot from, and the names of its driven joints."""

    files: dict[str, str]
    """By name: the URDF first, and then any mesh that was written for it."""
    wheels: list[str]
    knuckles: list[str]
    """The joints' names, in the order of the drive's wheels."""

    @classmethod
    def of(cls, spec: RobotSpec, drawn: bool = True, outline: np.ndarray | None = None) -> "Blueprint":
        """Write the model from the dimensions, with any `outline` for its body; or adapt the user's URDF.

        A user's keeps its own shapes. Unless it is `drawn` it goes without visual meshes, and loads far
        sooner.
        """
        if not spec.urdf:
            mesh = {} if outline is None else {"outline.obj": prism(outline, spec.wheel_radius)}
            return cls({"base.urdf": urdf(spec, *mesh)} | mesh, *joint_names(spec))
        from sim2real.wheeled.simulators.users_urdf import adapted

        chassis = spec.urdf.chassis()
        wheels = [hub.joint.name for pair in zip(chassis.left, chassis.right, strict=True) for hub in pair]
        return cls(adapted(chassis, spec, drawn), wheels, chassis.steering)


class Model:
    """A copy of the robot at each origin, and which of its joints are which."""

    def __init__(self, spec: RobotSpec, blueprint: Blueprint, origins: np.ndarray, client: int) -> None:
        self._world = {"physicsClientId": client}
        self.ids = self._load(blueprint.files, origins)
        first = self.ids[0]
        self.joints = list(range(pybullet.getNumJoints(first, **self._world)))
        names = [pybullet.getJointInfo(first, joint, **self._world)[1].decode() for joint in self.joints]
        wheel_names = blueprint.wheels
        knuckle_names = blueprint.knuckles
        self.wheels = [names.index(name) for name in wheel_names]
        self.knuckles = [names.index(name) for name in knuckle_names]
        self.torques = [_motor_force(spec) * spec.wheel_radius / len(self.wheels)] * len(self.wheels)
        """The most that each wheel's motor gives (N m)."""
        self.steering_rate = spec.max_steering_rate

        # PyBullet places a body by its centre of mass, and we by the origin of its base link.
        self._to_mass: Frame = pybullet.getDynamicsInfo(first, -1, **self._world)[3:5]
        self._from_mass: Frame = pybullet.invertTransform(*self._to_mass)
        hub = pybullet.getLinkState(first, self.wheels[0], **self._world)[4]
        self._height = spec.wheel_radius - hub[2]
        self._wheel_at = dict(zip(self.wheels, spec.kinematics.wheels, strict=True))
        self.forwards = np.array(
            [self._roll_sign(joint) * wheel.gearing for joint, wheel in self._wheel_at.items()]
        )
        """What turns the speed of each real wheel's rim into that of the simulated one."""
        self.leftwards = np.sign([self._axis(joint)[2] for joint in self.knuckles])
        """The sign of the angle at which each knuckle steers left."""
        self.turn_share = spec.track / 2 / spec.kinematics.wheels[0].y if spec.urdf else 1.0
        """The share of a turn to ask of the wheels: a user's may be closer together than the drive's."""
        for body in self.ids:
            self._tune(body, spec)

    def as_loaded(self) -> tuple[float, np.ndarray, list[Any]]:
        """The first copy's mass, its centre of mass and its wheels' origins, as it lies when it is new."""
        first = self.ids[0]
        world = self._world
        links = [pybullet.getLinkState(first, joint, **world) for joint in self.joints]
        centres = [pybullet.getBasePositionAndOrientation(first, **world)[0], *(link[0] for link in links)]
        masses = [pybullet.getDynamicsInfo(first, link, **world)[0] for link in (-1, *self.joints)]
        return sum(masses), np.average(centres, 0, masses), [links[wheel][4] for wheel in self.wheels]

    def tilt(self) -> float:
        """How far the first copy leans from upright (rad)."""
        _, turns = self.base_frames()
        return float(np.arccos(np.clip(pybullet.rotateVector(turns[0], (0, 0, 1))[2], -1, 1)))

    def mass_frame(self, origin: np.ndarray, x: float, y: float, yaw: float) -> Frame:
        """Where the centre of mass is when the robot stands at this pose."""
        position, turn = pybullet.multiplyTransforms(
            (0, 0, self._height), pybullet.getQuaternionFromEuler((0, 0, yaw)), *self._to_mass
        )
        return origin + np.add((x, y, 0), position), turn

    def base_frames(self) -> tuple[np.ndarray, np.ndarray]:
        """Each base link's position and quaternion."""
        masses = [pybullet.getBasePositionAndOrientation(body, **self._world) for body in self.ids]
        # These transforms are in single precision, so they get the small offsets alone.
        offsets, turns = zip(
            *(pybullet.multiplyTransforms((0, 0, 0), turn, *self._from_mass) for _, turn in masses),
            strict=True,
        )
        return np.array([position for position, _ in masses]) + offsets, np.array(turns)

    def _roll_sign(self, joint: int) -> float:
        """Give the sign of the spin with which a wheel rolls along its heading."""
        x, y, _ = self._axis(joint)
        heading = self._wheel_at[joint].heading
        return float(np.sign(y * np.cos(heading) - x * np.sin(heading)))

    def _axis(self, joint: int) -> tuple[float, float, float]:
        """Give a joint's axis in the world. PyBullet has it in the inertial frame, which a URDF may turn."""
        inertial = pybullet.getLinkState(self.ids[0], joint, **self._world)[1]
        return pybullet.rotateVector(inertial, pybullet.getJointInfo(self.ids[0], joint, **self._world)[13])

    def _grips(self, joint: int) -> list[float]:
        """A wheel's share of its grip along each axis of its inertial frame, one of which is its axle."""
        axle = np.abs(pybullet.getJointInfo(self.ids[0], joint, **self._world)[13]).argmax()
        return [self._wheel_at[joint].side_grip if axis == axle else 1.0 for axis in range(3)]

    def _load(self, files: dict[str, str], origins: np.ndarray) -> list[int]:
        flags = pybullet.URDF_USE_INERTIA_FROM_FILE
        # Silenced, because PyBullet lists the links of every copy that it loads.
        with tempfile.TemporaryDirectory() as folder, silenced(STDOUT):
            for name, text in files.items():
                Path(folder, name).write_text(text, encoding="utf-8")
            path = Path(folder, next(iter(files)))
            try:
                return [pybullet.loadURDF(str(path), at, flags=flags, **self._world) for at in origins]
            except pybullet.error as error:
                raise InputError("robot.urdf: PyBullet cannot load it, or one of its meshes") from error

    def _tune(self, body: int, spec: RobotSpec) -> None:
        """Set friction and collision groups, so that only wheels grip, and only the rest meets scenery."""
        world = self._world
        pybullet.changeDynamics(body, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e3, **world)
        pybullet.setJointMotorControlArray(
            body, self.joints, pybullet.VELOCITY_CONTROL, forces=[0] * len(self.joints), **world
        )
        for link in (-1, *self.joints):
            if link in self.wheels:
                pybullet.changeDynamics(
                    body, link, lateralFriction=1, localInertiaDiagonal=[wheel_inertia(spec)] * 3, **world
                )
                if self._wheel_at[link].rollers:  # no grip along its axle
                    pybullet.changeDynamics(body, link, anisotropicFriction=(1, 0, 1), **world)
                elif self._wheel_at[link].side_grip < 1:
                    pybullet.changeDynamics(body, link, anisotropicFriction=self._grips(link), **world)
                pybullet.setCollisionFilterGroupMask(body, link, WHEELS, FLOOR, **world)
            else:
                pybullet.changeDynamics(body, link, lateralFriction=0, **world)
                pybullet.setCollisionFilterGroupMask(body, link, BODIES, FLOOR | SCENERY, **world)
