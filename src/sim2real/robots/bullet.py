"""Robots with wheels, motors and contact, several to a PyBullet world."""

import math

import numpy as np
import pybullet

from sim2real.core.arrays import Array, select
from sim2real.core.state import Checkpoint
from sim2real.robots import geometry
from sim2real.robots.base import Placement, Rig, Robot, RobotState
from sim2real.robots.bullet_model import Bodies
from sim2real.robots.bullet_scenery import Scenery
from sim2real.robots.settings import Solver
from sim2real.robots.spec import GRAVITY, HEADROOM
from sim2real.robots.urdf import DRIVE_INERTIA

SPACING = 500.0
"""Between the robots of a world (m): further than any drives or sees in an episode."""


class BulletRobot(Robot):
    saved = ("state", "obstacles", "walls")

    def __init__(self, rig: Rig, count: int, solver: Solver, window: bool = False) -> None:
        super().__init__(rig, count)
        self._solver, self.window = solver, window
        self._substeps = math.ceil(round(rig.period * solver.rate, 6))
        self.client = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        self._world = {"physicsClientId": self.client}
        self._origins = np.zeros((count, 3))
        self._origins[:, 1] = SPACING * np.arange(count)
        self._ray_height = 2 * rig.spec.wheel_radius
        self.state = self.blank_state()
        _, _, self.obstacles, self.walls = Placement.at_origin(self)
        self._build()

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        spec = self.rig.spec
        self.obstacles = select(mask, placement.obstacles, self.obstacles)
        self.walls = select(mask, placement.walls, self.walls)
        if mask.all():
            self._build()  # so that nothing of earlier episodes lingers in the contact cache
        else:
            self.scenery.arrange(np.flatnonzero(mask), self.obstacles, self.walls)
        holding = spec.command_for(placement.velocity)
        spins, angles = self._wheel_spins(holding), self._knuckle_angles(holding)
        for i in np.flatnonzero(mask).tolist():
            (x, y, yaw), (forward, sideways, yaw_rate) = placement.pose[i], placement.velocity[i]
            frame = self._bodies.mass_frame(self._origins[i], x, y, yaw)
            self._set_base(i, *frame, (*geometry.rotate(forward, sideways, yaw), 0), (0, 0, yaw_rate))
            joints = np.zeros((len(self._bodies.joints), 2))
            joints[self._bodies.knuckles, 0], joints[self._bodies.wheels, 1] = angles[i], spins[i]
            self._set_joints(i, joints.tolist())
        velocity = select(mask, placement.velocity, self.state.velocity)
        return self._sense(self._poses(), velocity, self.state.contact & ~mask)

    def step(self, command: Array) -> RobotState:
        if command.shape[1] > 2:
            self._slide(command[:, 2] * self.rig.period)
        self._drive(self.rig.spec.clamp(command, HEADROOM))
        for _ in range(self._substeps):
            pybullet.stepSimulation(**self._world)
        pose = self._poses()
        velocity = geometry.velocity_between(self.state.pose, pose, self.rig.period)
        return self._sense(pose, velocity, self._contacts())

    def checkpoint(self) -> Checkpoint:
        checkpoint = super().checkpoint() | {
            "bases": [self._base(i) for i in range(self.count)],
            "joints": [
                [joint[:2] for joint in pybullet.getJointStates(body, self._bodies.joints, **self._world)]
                for body in self._bodies.ids
            ],
        }
        self.restore(checkpoint)  # PyBullet's contact cache cannot be saved, so go on without it
        return checkpoint

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self._build()
        for i, (base, joints) in enumerate(zip(checkpoint["bases"], checkpoint["joints"], strict=True)):
            self._set_base(i, *base)
            self._set_joints(i, joints)

    def close(self) -> None:
        if pybullet.isConnected(**self._world):
            pybullet.disconnect(**self._world)
            self._world = {"physicsClientId": -1}  # PyBullet gives the old id to the next world

    def _build(self) -> None:
        """Make the world afresh."""
        spec, world = self.rig.spec, self._world
        pybullet.resetSimulation(**world)
        pybullet.setGravity(0, 0, -GRAVITY, **world)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=self.rig.period / self._substeps,
            numSolverIterations=self._solver.iterations,
            deterministicOverlappingPairs=True,
            **world,
        )
        self._bodies = Bodies(spec, self._origins, self.client)
        self.scenery = Scenery(self.client, self._origins, spec.friction)
        self.scenery.arrange(np.arange(self.count), self.obstacles, self.walls)

    def _drive(self, command: np.ndarray) -> None:
        spec, world = self.rig.spec, self._world
        for body, angles in zip(self._bodies.ids, self._knuckle_angles(command).tolist(), strict=True):
            for knuckle, angle in zip(self._bodies.knuckles, angles, strict=True):
                pybullet.setJointMotorControl2(
                    body,
                    knuckle,
                    pybullet.POSITION_CONTROL,
                    angle,
                    positionGain=1.0,
                    force=1e5,
                    maxVelocity=spec.max_steering_rate,
                    **world,
                )
        force = (1 + DRIVE_INERTIA) * spec.mass * spec.max_acceleration
        torques = [force * spec.wheel_radius / len(self._bodies.wheels)] * len(self._bodies.wheels)
        for body, spins in zip(self._bodies.ids, self._wheel_spins(command).tolist(), strict=True):
            pybullet.setJointMotorControlArray(
                body,
                self._bodies.wheels,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=spins,
                forces=torques,
                **world,
            )

    def _wheel_spins(self, command: np.ndarray) -> np.ndarray:
        """Each wheel's rad/s."""
        spec = self.rig.spec
        sides = spec.side_speeds(command)
        speeds = np.tile(sides, len(self._bodies.wheels) // 2)
        if spec.steered:  # the front wheels run on wider circles
            speeds[:, 2:] /= np.cos(self._knuckle_angles(command))
        return speeds * self._bodies.forwards / spec.wheel_radius

    def _knuckle_angles(self, command: np.ndarray) -> np.ndarray:
        """The (left, right) angles that turn both front wheels about one centre."""
        spec = self.rig.spec
        if not spec.steered:
            return np.zeros((len(command), 0))
        slope = np.tan(command[:, 1:])
        angles = np.arctan2(slope, 1 + slope * np.array([-1, 1]) * spec.track / (2 * spec.wheelbase))
        return angles * self._bodies.leftwards

    def _slide(self, distance: np.ndarray) -> None:
        x, y = geometry.rotate(0, distance, self.state.pose[:, 2])
        for i, (dx, dy) in enumerate(zip(x.tolist(), y.tolist(), strict=True)):
            (px, py, pz), *rest = self._base(i)
            self._set_base(i, (px + dx, py + dy, pz), *rest)

    def _base(self, i: int) -> tuple[Array, ...]:
        """Position, orientation, linear and angular velocity."""
        return (
            *pybullet.getBasePositionAndOrientation(self._bodies.ids[i], **self._world),
            *pybullet.getBaseVelocity(self._bodies.ids[i], **self._world),
        )

    def _set_base(self, i: int, position: Array, orientation: Array, linear: Array, angular: Array) -> None:
        pybullet.resetBasePositionAndOrientation(self._bodies.ids[i], position, orientation, **self._world)
        pybullet.resetBaseVelocity(self._bodies.ids[i], linear, angular, **self._world)

    def _set_joints(self, i: int, states: Array) -> None:
        for joint, (angle, spin) in zip(self._bodies.joints, states, strict=True):
            pybullet.resetJointState(self._bodies.ids[i], joint, angle, spin, **self._world)

    def _poses(self) -> np.ndarray:
        positions, orientations = self._bodies.base_frames()
        pose = positions - self._origins
        pose[:, 2] = geometry.yaw_of(*orientations.T)
        return pose.astype(np.float32)

    def _contacts(self) -> np.ndarray:
        contact = np.zeros(self.count, dtype=bool)
        for i, body in enumerate(self._bodies.ids if self.rig.has_scenery else []):
            points = pybullet.getContactPoints(body, **self._world)
            contact[i] = any(
                other != self.scenery.floor and gap < 0.002 for _, _, other, _, _, _, _, _, gap, *_ in points
            )
        return contact

    def _sense(self, pose: np.ndarray, velocity: np.ndarray, contact: np.ndarray) -> RobotState:
        self.state = RobotState(pose, velocity, self._scan(pose), contact)
        return self.state

    def _scan(self, pose: np.ndarray) -> np.ndarray:
        reach = self.rig.spec.lidar.max_range
        if not self.rig.has_scenery:  # there is nothing for a ray to meet
            return np.full((self.count, len(self.rig.ray_angles)), reach, np.float32)
        headings = pose[:, 2:] + np.array(self.rig.ray_angles)
        centres = self._origins + np.column_stack([pose[:, :2], np.full(self.count, self._ray_height)])
        starts = np.repeat(centres, headings.shape[1], axis=0)
        directions = np.stack([np.cos(headings), np.sin(headings), 0 * headings], axis=-1)
        ends = starts + reach * directions.reshape(-1, 3)
        shares = []
        for first in range(0, len(starts), batch := pybullet.MAX_RAY_INTERSECTION_BATCH_SIZE - 1):
            rays = starts[first : first + batch].tolist(), ends[first : first + batch].tolist()
            shares += [hit[2] for hit in pybullet.rayTestBatch(*rays, **self._world)]
        return reach * np.array(shares, dtype=np.float32).reshape(headings.shape)
