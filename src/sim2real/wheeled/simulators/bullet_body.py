"""One robot in a PyBullet world: where it is, and what its motors are told."""

import cmath
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pybullet

from sim2real.core import geometry
from sim2real.wheeled.simulators.bullet_model import Model

_TOUCHING = 0.002  # metres; PyBullet also reports what is merely near
# Places in a contact point.
_OTHER_BODY = 2
_GAP = 8


class Base(NamedTuple):
    """The body's centre of mass, in the world's frame."""

    position: Any
    orientation: Any
    linear_velocity: Any
    angular_velocity: Any


class BulletBody:
    def __init__(self, model: Model, copy: int, origin: np.ndarray, world: dict[str, int]) -> None:
        """`copy` is its id in PyBullet, and `origin` is where its poses are measured from."""
        self._model = model
        self._id = copy
        self._origin = origin
        self._world = world

    def place(self, pose: np.ndarray, velocity: np.ndarray, spins: np.ndarray, angles: np.ndarray) -> None:
        """Put it at `pose`, already moving, with its wheels spinning and steered."""
        x, y, yaw = pose
        forward, sideways, yaw_rate = velocity
        position, orientation = self._model.mass_frame(self._origin, x, y, yaw)
        east, north = geometry.rotate(forward, sideways, yaw)
        self.set_base(Base(position, orientation, (east, north, 0), (0, 0, yaw_rate)))
        joints = np.zeros((len(self._model.joints), 2))
        joints[self._model.knuckles, 0] = angles
        joints[self._model.wheels, 1] = spins
        self.set_joints(joints.tolist())

    def drive(self, spins: list[float], angles: list[float]) -> None:
        """Give each wheel's motor its speed (rad/s), and each steering servo its angle (rad)."""
        model = self._model
        for knuckle, angle in zip(model.knuckles, angles, strict=True):
            pybullet.setJointMotorControl2(
                self._id,
                knuckle,
                pybullet.POSITION_CONTROL,
                angle,
                positionGain=1.0,
                force=1e5,
                maxVelocity=model.steering_rate,
                **self._world,
            )
        pybullet.setJointMotorControlArray(
            self._id,
            model.wheels,
            pybullet.VELOCITY_CONTROL,
            targetVelocities=spins,
            forces=model.torques,
            **self._world,
        )

    def shift(self, east: float, north: float, turn: float = 0.0, pivot: Sequence[float] = (0, 0)) -> None:
        """Turn it and its velocity about `pivot` (rad), and move it over the floor (m)."""
        (x, y, z), (qx, qy, qz, qw), (vx, vy, vz), angular_velocity = self.base()
        # Complex numbers turn the plane, in a fraction of the time that PyBullet's transforms take.
        whole = cmath.rect(1, turn)
        half = cmath.rect(1, turn / 2)
        arm = complex(x - self._origin[0] - pivot[0], y - self._origin[1] - pivot[1])
        place = complex(x + east, y + north) + arm * (whole - 1)
        velocity = complex(vx, vy) * whole
        tilt = complex(qx, qy) * half
        heading = complex(qw, qz) * half
        orientation = tilt.real, tilt.imag, heading.imag, heading.real
        self.set_base(
            Base(
                (place.real, place.imag, z), orientation, (velocity.real, velocity.imag, vz), angular_velocity
            )
        )

    def touches_more_than(self, floor: int) -> bool:
        points = pybullet.getContactPoints(self._id, **self._world)
        return any(point[_OTHER_BODY] != floor and point[_GAP] < _TOUCHING for point in points)

    def base(self) -> Base:
        frame = pybullet.getBasePositionAndOrientation(self._id, **self._world)
        return Base(*frame, *pybullet.getBaseVelocity(self._id, **self._world))

    def set_base(self, base: Base) -> None:
        pybullet.resetBasePositionAndOrientation(self._id, base.position, base.orientation, **self._world)
        pybullet.resetBaseVelocity(self._id, base.linear_velocity, base.angular_velocity, **self._world)

    def joints(self) -> list[tuple[float, float]]:
        """Each joint's angle and spin."""
        return [joint[:2] for joint in pybullet.getJointStates(self._id, self._model.joints, **self._world)]

    def set_joints(self, states: Sequence[Sequence[float]]) -> None:
        if len(states) != len(self._model.joints):  # in an older backup, a user's casters were joints too
            return
        for joint, (angle, spin) in zip(self._model.joints, states, strict=True):
            pybullet.resetJointState(self._id, joint, angle, spin, **self._world)
