"""A robot on legs, set up for a task. Its base's frame lies midway between its hips."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.model.tree import BASE, Solid, Tree, carried
from sim2real.jointed.rig import Foot, JointRig, JointStart, JointState
from sim2real.jointed.rotations import UPRIGHT, cross, in_world, orientation_of, rotation, up_in

POSITION, ORIENTATION, VELOCITY, SPIN = np.s_[:, :3], np.s_[:, 3:7], np.s_[:, 7:10], np.s_[:, 10:]
"""The parts of a `trunk`."""

TOUCHING = 0.004  # metres over the floor
ON_ITS_FEET = 0.35  # the least `support` of a robot that is
_REACHES = 0.85  # of the robot's height: a limb that ends higher up is an arm, a neck or a tail
_DEEPEST = 0.72  # of the robot's height, by which it crouches at most
_FOLD = 0.02  # rad that a crouch keeps from any limit
_NEARLY_DOWN = 0.008  # metres over the lowest foot, within which odometry trusts another


class LegState(NamedTuple):
    """A `JointState`, and more. Of that, sensors give only the trunk's orientation and spin."""

    positions: Array
    velocities: Array
    commands: Array
    objects: Array
    trunk: Array
    """As `Bodies.trunk`."""
    feet: Array
    """(batch, foot, 3): where each is in the world, and how far over the floor."""
    efforts: Array
    """The mean over the last period."""


@dataclass(frozen=True, eq=False)
class HungRig(JointRig):
    """The robot with its trunk held still, and its feet in the air."""

    @cached_property
    def tree(self) -> Tree:
        tree = super().tree
        if not tree.trunk.kilograms:
            raise InputError(f"the base of {self.spec.model} has no mass, and so cannot float")
        slack = np.array(tree.names)[(tree.column("stiffness") == 0) & (tree.column("max_effort") > 0)]
        if len(slack):
            raise InputError(
                f"a robot on legs needs the gains of its servos, and {slack[0]} has none: "
                "set robot.stiffness and robot.damping"
            )
        hips = [body.origin for body in tree.bodies if body.parent == BASE]
        return tree.seen_from(np.mean(hips, axis=0))

    @cached_property
    def home_positions(self) -> np.ndarray:
        tree = self.tree
        stance = self.spec.stance
        depths = [len(tree.lineage(number)) - 1 for number in tree.numbers]
        standing = [
            stance[depth] if depth < len(stance) and name not in self.spec.home else usual
            for name, depth, usual in zip(tree.names, depths, super().home_positions, strict=True)
        ]
        beyond = standing != np.clip(standing, *self.limits)
        if beyond.any():
            raise InputError(f"{tree.names[beyond.argmax()]} would stand beyond its limits; see robot.stance")
        return np.array(standing)

    @cached_property
    def table(self) -> float:
        return -math.inf

    @cached_property
    def imu(self) -> Rotation:
        """From the IMU's frame to the trunk's."""
        body, place = self.frame(self.spec.imu) if self.spec.imu else (BASE, np.eye(4))
        if body != BASE:
            raise InputError(f"robot.imu: {self.spec.imu} is not on the trunk")
        return Rotation.from_matrix(place[:3, :3])


@dataclass(frozen=True, eq=False)
class LeggedRig(HungRig):
    """The robot on its feet."""

    @cached_property
    def hung(self) -> HungRig:
        return HungRig(self.spec, self.period, known_tree=self.model_tree)

    @cached_property
    def feet(self) -> tuple[Foot, ...]:
        """The feet that reach the floor, from the front to the back."""
        tree = self.tree
        (motions,) = tree.motions(self.home_positions[None])
        named = [self.frame(name).body for name in self.spec.feet]
        ends = named or np.array(tree.numbers)[tree.ends].tolist()
        feet = [_foot_of(tree, number, motions[number]) for number in ends if number != BASE]
        soles = np.array([carried(motions[body], centre) - [0, 0, radius] for body, centre, radius in feet])
        is_down = soles[:, 2] < _REACHES * soles[:, 2].min() if feet else np.zeros(0)
        if is_down.sum() < max(2, len(self.spec.feet)):
            raise InputError("too few of its feet reach the floor under it; see robot.stance and robot.feet")
        return tuple(feet[each] for each in np.argsort(-soles[:, 0], kind="stable") if is_down[each])

    @cached_property
    def height(self) -> float:
        """The height of the hips, as it stands (m)."""
        return float(self.heights(self.home_positions[None], UPRIGHT[None])[0])

    @cached_property
    def crouch(self) -> np.ndarray:
        """The lowest pose that keeps each foot where it stands. On two feet, it would lose its balance."""
        pose = self.home_positions
        low, high = self.limits + _FOLD * np.outer([1, -1], self.radian)
        for lowering in np.linspace(0, _DEEPEST * self.height, 40)[1:] if len(self.feet) > 2 else []:
            lower = self.with_feet_moved(np.array([0, 0, lowering]), near=pose)
            if ((lower < np.minimum(low, pose) - 1e-6) | (lower > np.maximum(high, pose) + 1e-6)).any():
                break
            pose = lower
        return pose

    @cached_property
    def folding(self) -> np.ndarray:
        """From its stance to its crouch."""
        return self.crouch - self.home_positions

    def foldedness(self, pose: np.ndarray) -> float:
        """How far a pose is from its stance, at 0, to its crouch, at 1."""
        folding = self.folding
        return float(np.clip((pose - self.home_positions) @ folding / (folding @ folding + 1e-9), 0, 1))

    def with_feet_moved(self, shifts: np.ndarray, near: np.ndarray) -> np.ndarray:
        """The pose, close to `near`, whose feet lie at (foot, 3) `shifts` from where they stand at home."""
        wanted = self.foot_centres(self.home_positions[None])[0] + shifts
        pose = near
        for _ in range(8):  # damped least squares
            jacobian = np.hstack(list(self.foot_jacobians(pose[None])[:, 0]))
            miss = (wanted - self.foot_centres(pose[None])[0]).ravel()
            damping = (0.03 * self.height) ** 2 * np.eye(len(pose))
            pose = pose + np.linalg.solve(jacobian @ jacobian.T + damping, jacobian @ miss)
        return pose

    def foot_jacobians(self, positions: np.ndarray) -> np.ndarray:
        """(foot, batch, joint, 3): how fast each foot moves with each joint, in the trunk's frame."""
        tree = self.tree
        motions = tree.motions(positions)
        return np.array(
            [tree.jacobian(motions, body, carried(motions[:, body], centre)) for body, centre, _ in self.feet]
        )

    @cached_property
    def weight(self) -> float:
        """The robot's weight, by its model (N)."""
        return GRAVITY * (self.tree.trunk.kilograms + sum(body.mass.kilograms for body in self.tree.bodies))

    def foot_centres(self, positions: np.ndarray) -> np.ndarray:
        """(batch, foot, 3), in the trunk's frame."""
        bodies, centres, _ = zip(*self.feet, strict=True)
        return carried(self.tree.motions(positions)[:, bodies], np.array(centres))

    def soles(self, positions: np.ndarray, orientation: np.ndarray) -> np.ndarray:
        """(batch, foot, 3): the lowest point of each, from the trunk and in the world's axes."""
        centres = in_world(orientation[:, None], self.foot_centres(positions))
        return centres - np.outer([foot.radius for foot in self.feet], [0, 0, 1])

    def heights(self, positions: np.ndarray, orientation: np.ndarray) -> np.ndarray:
        """The height of each trunk, if its lowest foot is on the floor."""
        return -self.soles(positions, orientation)[..., 2].min(axis=1)

    def odometry(self, positions: np.ndarray, velocities: np.ndarray, imu: np.ndarray) -> np.ndarray:
        """The `trunk`, over the origin, if its lowest feet are planted. `imu` is its orientation and spin."""
        orientation = imu[:, :4]
        spin = imu[:, 4:]
        moment = 1e-3  # seconds, over which the feet's velocities are taken
        centres = self.foot_centres(positions)
        soles = self.soles(positions, orientation)[..., 2]
        swings = (self.foot_centres(positions + moment * velocities) - centres) / moment
        weights = np.exp(-(((soles - soles.min(axis=1, keepdims=True)) / _NEARLY_DOWN) ** 2))[..., None]
        velocity = -(weights * (swings + cross(spin[:, None], centres))).sum(axis=1) / weights.sum(axis=1)
        position = np.outer(-soles.min(axis=1), [0, 0, 1])
        return np.hstack([position, orientation, in_world(orientation, velocity), spin])

    def estimated(self, joints: JointState | LegState, imu: np.ndarray, last_places: np.ndarray) -> LegState:
        """All of a state, from the encoders and the IMU. `last_places` has the trunks' x and y a step ago."""
        positions, velocities, commands, objects, *_ = joints
        trunk = self.odometry(positions, velocities, imu)
        trunk[:, :2] = last_places + self.period * trunk[VELOCITY][:, :2]
        feet = trunk[POSITION][:, None] + self.soles(positions, trunk[ORIENTATION])
        stiffness = self.tree.column("stiffness")
        efforts = stiffness * (commands - positions) - self.tree.column("damping") * velocities
        return LegState._make(
            map(np.float32, (positions, velocities, commands, objects, trunk, feet, efforts))
        )

    def support(self, positions: np.ndarray, commands: np.ndarray) -> np.ndarray:
        """The share of its weight that rests on its feet, by how far its servos yield."""
        efforts = self.tree.column("stiffness") * (commands - positions)
        levers = self.foot_jacobians(positions)[..., 2]
        forces = -(levers * efforts).sum(axis=2) / ((levers**2).sum(axis=2) + 1e-6)
        return np.sum(forces, axis=0) / self.weight

    def in_trunks_axes(self, imu: np.ndarray) -> np.ndarray:
        """Rows of an orientation and a spin, from the IMU's own."""
        return np.hstack([orientation_of(rotation(imu[:, :4]) * self.imu.inv()), self.imu.apply(imu[:, 4:])])

    def safe_command(self, state: LegState) -> Array:
        """In a simulator, to stand."""
        return self.home_positions + 0 * state.commands

    def blank_state(self, count: int, arrays: Arrays) -> LegState:
        joints = super().blank_state(count, arrays)
        feet = arrays.zeros(count, len(self.feet), 3)
        return LegState._make([*joints, self.home(count, arrays).trunk, feet, 0 * joints.positions])

    def state_near(self, start: JointStart, arrays: Arrays) -> LegState:
        """The trunk leans and moves too, at times by as much as in a fall."""
        state = super().state_near(start, arrays)
        count = len(state.trunk)
        trunk = state.trunk.copy()
        trunk[ORIENTATION] = orientation_of(Rotation.from_rotvec(0.6 * arrays.uniform(count, 3)))
        trunk[VELOCITY] = arrays.uniform(count, 3)
        trunk[SPIN] = arrays.uniform(count, 3)
        return state._replace(trunk=trunk)

    def home(self, count: int, arrays: Arrays) -> JointStart:
        trunk = np.concatenate([[0, 0, self.height], UPRIGHT, np.zeros(6)])
        return super().home(count, arrays)._replace(trunk=arrays.asarray(np.tile(trunk, (count, 1))))


def tilt_of(orientation: np.ndarray) -> np.ndarray:
    """The angle of each orientation from upright (rad)."""
    return np.arccos(up_in(orientation)[..., 2].clip(-1, 1))


def _foot_of(tree: Tree, number: int, motion: np.ndarray) -> Foot:
    """The middle of whatever is lowest on a body, as it stands."""
    balls = np.vstack([[*tree.tips[number], 0], *map(_balls, tree.bodies[number].solids)])
    heights = carried(motion, balls[:, :3])[:, 2] - balls[:, 3]
    *centre, radius = balls[heights < heights.min() + TOUCHING / 2].mean(axis=0)
    return Foot(number, np.array(centre), float(radius))


def _balls(solid: Solid) -> np.ndarray:
    """Rows of a centre and a radius, whose hull is about that solid."""
    kind, size, place = solid
    if kind in ("mesh", "box"):
        points = size if kind == "mesh" else size * [*itertools.product((-1, 1), repeat=3)]
        radius = 0.0
    else:
        half_length = 0.0 if kind == "sphere" else size[1]
        points = np.outer([-1, 1], [0, 0, half_length])
        radius = size[0]
    return np.column_stack([carried(place, points), np.full(len(points), radius)])
