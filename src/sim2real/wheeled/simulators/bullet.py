"""Robots with wheels, motors and contact, several to a PyBullet world."""

import math

import numpy as np
import pybullet

from sim2real.core import geometry
from sim2real.core.arrays import Array, select
from sim2real.core.robot import Simulator
from sim2real.core.state import Checkpoint
from sim2real.wheeled.drives.base import GRAVITY, HEADROOM
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.settings import Solver
from sim2real.wheeled.simulators.bullet_body import Base, BulletBody
from sim2real.wheeled.simulators.bullet_model import Blueprint, Model
from sim2real.wheeled.simulators.bullet_scenery import Scenery

_MISPLACED = 1e-3  # metres or radians
SPACING = 500.0
"""The distance between the robots of a world (m): further than any drives or sees in an episode."""


class BulletRobot(Simulator):
    saved = ("state", "obstacles", "walls")
    rig: Rig

    def __init__(
        self, rig: Rig, count: int, solver: Solver, drawn: bool = False, window: bool = False
    ) -> None:
        """Only one that is to be `drawn` loads its visual meshes, which is slow."""
        super().__init__(rig, count)
        self._solver = solver
        self._blueprint = Blueprint.of(rig.spec, drawn, rig.outline)
        self._substeps = math.ceil(round(rig.period * solver.rate, 6))
        self.client = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        self._world = {"physicsClientId": self.client}
        self._origins = np.zeros((count, 3))
        self._origins[:, 1] = SPACING * np.arange(count)
        self.state = self.blank_state()
        _, _, self.obstacles, self.walls = Placement.at_origin(self)
        self._build()

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        self.obstacles = select(mask, placement.obstacles, self.obstacles)
        self.walls = select(mask, placement.walls, self.walls)
        if mask.all():
            self._build()  # so that nothing of earlier episodes lingers in the contact cache
        else:
            self.scenery.arrange(np.flatnonzero(mask), self.obstacles, self.walls)
        self._place(mask, placement.pose, placement.velocity)
        velocity = select(mask, placement.velocity, self.state.velocity)
        return self._sense(self._poses(), velocity, self.state.contact & ~mask)

    def rearrange(self, obstacles: Array) -> None:
        for robot, post in np.argwhere((obstacles != self.obstacles).any(axis=2)).tolist():
            self.scenery.move(robot, post, obstacles[robot, post])
        self.obstacles = obstacles

    def step(self, command: Array, slip: Array | None = None) -> RobotState:
        """Advance by one period. `slip` is a (batch, 1) sideways speed that is added to the bodies (m/s)."""
        if slip is not None:
            east, north = geometry.rotate(0, slip[:, 0] * self.rig.period, self.state.pose[:, 2])
            for body, x, y in zip(self._bodies, east.tolist(), north.tolist(), strict=True):
                body.shift(x, y)
        self._simulate(command)
        return self._arrive(self._contacts())

    def follow(self, command: Array, velocity: Array) -> RobotState:
        """Advance by one period, and make up what each body lacks of `velocity`, unless it is blocked."""
        if self.rig.has_scenery:  # with nothing to hit, the physics cannot change the outcome
            self._simulate(command)
        pose = self._poses()
        contact = self._contacts()
        lacking = geometry.advance(self.state.pose, velocity, self.rig.period) - pose
        lacking[contact, :2] = 0  # a disc can still turn
        for body, pivot, (east, north, turn) in zip(
            self._bodies, pose.tolist(), lacking.tolist(), strict=True
        ):
            body.shift(east, north, turn, pivot[:2])
        return self._arrive(contact)

    def stand_together(self, poses: np.ndarray) -> None:
        """Put the robots at rest at `poses`, all about the first one's origin, for a picture."""
        self._place(np.ones(self.count, bool), poses - self._origins, np.zeros_like(poses))

    def checkpoint(self) -> Checkpoint:
        checkpoint = super().checkpoint()
        checkpoint["bases"] = [tuple(body.base()) for body in self._bodies]
        checkpoint["joints"] = [body.joints() for body in self._bodies]
        self.restore(checkpoint)  # PyBullet's contact cache cannot be saved, so go on without it
        return checkpoint

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self._build()
        for body, base, joints in zip(self._bodies, checkpoint["bases"], checkpoint["joints"], strict=True):
            body.set_base(Base(*base))
            body.set_joints(joints)
        # An older checkpoint of a user's URDF places the body by an inertial frame that was wrong.
        offsets = geometry.relative(self._poses(), self.state.pose)
        offsets[:, 2] = geometry.wrap(offsets[:, 2])
        self._place(abs(offsets).max(axis=1) > _MISPLACED, self.state.pose, self.state.velocity)

    def close(self) -> None:
        if pybullet.isConnected(**self._world):
            pybullet.disconnect(**self._world)
            self._world["physicsClientId"] = -1  # PyBullet gives the old id to the next world

    def _place(self, mask: np.ndarray, pose: np.ndarray, velocity: np.ndarray) -> None:
        spins, angles = self._joint_targets(self.rig.drive.command_for(velocity))
        for i in np.flatnonzero(mask).tolist():
            self._bodies[i].place(pose[i], velocity[i], spins[i], angles[i])

    def _build(self) -> None:
        """Make the world afresh."""
        spec = self.rig.spec
        wheels = self.rig.drive.wheels
        world = self._world
        pybullet.resetSimulation(**world)
        pybullet.setGravity(0, 0, -GRAVITY, **world)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=self.rig.period / self._substeps,
            numSolverIterations=self._solver.iterations,
            deterministicOverlappingPairs=True,
            # With little side grip both directions of friction are one, which the cone would correct twice.
            enableConeFriction=all(wheel.side_grip == 1 and not wheel.rollers for wheel in wheels),
            **world,
        )
        self.model = Model(spec, self._blueprint, self._origins, self.client)
        copies = zip(self.model.ids, self._origins, strict=True)
        self._bodies = [BulletBody(self.model, copy, origin, world) for copy, origin in copies]
        self.scenery = Scenery(self.client, self._origins, spec.friction)
        self.scenery.arrange(np.arange(self.count), self.obstacles, self.walls)

    def _joint_targets(self, command: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each wheel's spin (rad/s), and each steering joint's angle (rad)."""
        drive = self.rig.drive
        model = self.model
        command = command * np.array(drive.per_channel(1, model.turn_share), np.float32)
        speeds = drive.wheel_speeds(command)
        angles = drive.steering_angles(command)
        speeds[:, drive.steered_wheels] /= np.cos(angles)  # they run on wider circles
        return speeds * model.forwards / self.rig.spec.wheel_radius, angles * model.leftwards

    def _simulate(self, command: np.ndarray) -> None:
        spins, angles = self._joint_targets(self.rig.drive.clamp(command, HEADROOM))
        for body, own_spins, own_angles in zip(self._bodies, spins.tolist(), angles.tolist(), strict=True):
            body.drive(own_spins, own_angles)
        for _ in range(self._substeps):
            pybullet.stepSimulation(**self._world)

    def _arrive(self, contact: np.ndarray) -> RobotState:
        """Sense the state after a step, with the mean velocity since the last."""
        pose = self._poses()
        return self._sense(pose, geometry.velocity_between(self.state.pose, pose, self.rig.period), contact)

    def _poses(self) -> np.ndarray:
        positions, orientations = self.model.base_frames()
        pose = positions - self._origins
        pose[:, 2] = geometry.yaw_of(*orientations.T)
        return pose.astype(np.float32)

    def _contacts(self) -> np.ndarray:
        if not self.rig.has_scenery:
            return np.zeros(self.count, dtype=bool)
        return np.array([body.touches_more_than(self.scenery.floor) for body in self._bodies])

    def _sense(self, pose: np.ndarray, velocity: np.ndarray, contact: np.ndarray) -> RobotState:
        self.state = RobotState(pose, velocity, self._scan(pose), contact)
        return self.state

    def _scan(self, pose: np.ndarray) -> np.ndarray:
        reach = self.rig.spec.lidar.max_range
        if not self.rig.has_scenery:  # there is nothing for a ray to meet
            return np.full((self.count, len(self.rig.ray_angles)), reach, np.float32)
        heights = np.full(self.count, 2 * self.rig.spec.wheel_radius)
        lidars = self._origins + np.column_stack([self.rig.ray_pose(pose)[:, :2], heights])
        return self.scenery.ranges(lidars, pose[:, 2:] + np.array(self.rig.ray_angles), reach)
