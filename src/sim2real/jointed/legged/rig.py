"""A robot on legs, set up for a task. Its base's frame lies midway between its hips."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.jointed.legged.feet import foot_of
from sim2real.jointed.model import edits
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.model.parts import BASE, Foot
from sim2real.jointed.model.places import carried
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import UPRIGHT, in_world, orientation_of, rotation, up_in
from sim2real.jointed.state import JointStart
from sim2real.models.description import Mass

# The parts of a `trunk`, which is the root state of a floating base.
POSITION = np.s_[:, :3]
ORIENTATION = np.s_[:, 3:7]
VELOCITY = np.s_[:, 7:10]
SPIN = np.s_[:, 10:]

TOUCHING = 0.004  # metres over the floor
ON_ITS_FEET = 0.35  # the least `support` of a robot that is
_REACHES = 0.85  # of the robot's height: a limb that ends higher up is an arm, a neck or a tail
_DEEPEST = 0.72  # of the robot's height, by which it crouches at most
_FOLD = 0.02  # rad that a crouch keeps from any limit
_BRISK = {"feet": 0.6, "wheels": 0.3, "two feet": 0.18}  # speeds, over √(g · height). An A1's is 1 m/s
_MOST_YIELD = 0.7  # of a lean, that servos may add by yielding to it
_LEAST_LEVER = 0.08  # of the robot's height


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


class Contacts(NamedTuple):
    """The points of its feet that may touch the floor, each as the centre of a ball."""

    feet: np.ndarray
    bodies: list[int]
    """The number of each one's foot, and of that foot's body."""
    points: np.ndarray
    radii: np.ndarray


@dataclass(frozen=True, eq=False)
class HungRig(JointRig):
    """The robot with its trunk held still, and its feet in the air."""

    @cached_property
    def tree(self) -> Tree:
        tree = super().tree
        if not tree.trunk.kilograms:
            raise InputError(f"the base of {self.spec.model} has no mass, and so cannot float")
        gains = np.where(self.wheels, tree.column("damping"), tree.column("stiffness"))
        slack = np.array(tree.names)[(gains == 0) & (tree.column("max_effort") > 0)]
        if len(slack):
            raise InputError(
                f"a robot on legs needs the gains of its servos, and {slack[0]} has none: "
                "set robot.stiffness and robot.damping"
            )
        is_free = np.isinf([tree.column("low"), tree.column("high")]).all(axis=0)
        no_wheels = np.array(tree.names)[self.wheels & ~(is_free & tree.ends)]
        if len(no_wheels):
            name = no_wheels[0]
            raise InputError(
                f"robot.control: only a wheel at the end of a leg takes a velocity. If {name} is one, set "
                f"robot.limits.{name} to null"
            )
        hips = [body.origin for body in tree.bodies if body.parent == BASE]
        return edits.seen_from(tree, np.mean(hips, axis=0))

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
        return np.where(self.wheels, 0, standing)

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

    def imu_reading(self, trunk: np.ndarray) -> np.ndarray:
        """Rows of an orientation and an angular velocity in the IMU's own axes, from (batch, 13) trunks."""
        orientation = orientation_of(rotation(trunk[ORIENTATION]) * self.imu)
        return np.hstack([orientation, self.imu.apply(trunk[SPIN], inverse=True)])

    def in_trunks_axes(self, imu: np.ndarray) -> np.ndarray:
        """Rows of the trunk's orientation and angular velocity, from those of `imu_reading`."""
        return np.hstack([orientation_of(rotation(imu[:, :4]) * self.imu.inv()), self.imu.apply(imu[:, 4:])])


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
        wheels = np.array(tree.numbers)[self.wheels]
        feet = [foot_of(tree, number, motions[number], number in wheels) for number in ends if number != BASE]
        soles = np.array([carried(motions[foot.body], foot.centre) - [0, 0, foot.radius] for foot in feet])
        is_down = soles[:, 2] < _REACHES * soles[:, 2].min() if feet else np.zeros(0)
        if is_down.sum() < max(2, len(self.spec.feet)):
            raise InputError("too few of its feet reach the floor under it; see robot.stance and robot.feet")
        return tuple(feet[each] for each in np.argsort(-soles[:, 0], kind="stable") if is_down[each])

    @cached_property
    def height(self) -> float:
        """The height of the hips, as it stands (m)."""
        (centres,) = self.foot_centres(self.home_positions[None])
        return float(np.max([foot.radius for foot in self.feet] - centres[:, 2]))

    @cached_property
    def is_biped(self) -> bool:
        return len(self.feet) == 2

    @cached_property
    def has_soles(self) -> bool:
        return all(len(foot.sole) for foot in self.feet)

    @cached_property
    def speed(self) -> float:
        """A brisk speed for its size, by Froude's scaling (m/s)."""
        kind = "wheels" if self.wheels.any() else "two feet" if self.is_biped else "feet"
        return round(_BRISK[kind] * math.sqrt(GRAVITY * self.height), 2)

    @cached_property
    def in_legs(self) -> np.ndarray:
        """Which joints move a foot."""
        return self.tree.carries[np.ix_([foot.body for foot in self.feet], self.tree.numbers)].sum(axis=0) > 0

    @cached_property
    def legs(self) -> list[tuple[str, ...]]:
        """For each foot, the joints that move only that one, from the trunk outwards."""
        tree = self.tree
        moves = tree.carries[np.ix_([foot.body for foot in self.feet], tree.numbers)] > 0
        outwards = np.argsort([len(tree.lineage(number)) for number in tree.numbers], kind="stable")
        is_own = moves & (moves.sum(axis=0) == 1)
        return [tuple(tree.names[joint] for joint in outwards if leg[joint]) for leg in is_own]

    @cached_property
    def centre_of_mass(self) -> np.ndarray:
        """In the trunk's frame, as it stands."""
        (motions,) = self.tree.motions(self.home_positions[None])
        links = [body.moved(motion).mass for body, motion in zip(self.tree.bodies, motions, strict=False)]
        return Mass.of_all([self.tree.trunk, *links]).centre

    @cached_property
    def can_stand(self) -> bool:
        """Whether it stays up with its servos only holding the stance.

        A biped must have its centre of mass over its soles, and servos stiff enough not to topple with it.
        """
        if not (self.is_biped and self.has_soles):
            return not self.is_biped
        centre = self.centre_of_mass
        (corners,) = self.contact_points(self.home_positions[None])
        slope, _ = np.polyfit(corners[:, 0], corners[:, 2], 1)
        ahead = (corners - centre) @ [1, 0, slope]
        (motions,) = self.tree.motions(self.home_positions[None])
        joints = [
            self.tree.bodies[each].moved(motions[each]) for each in np.array(self.tree.numbers)[self.in_legs]
        ]
        yields = sum(
            max(0, centre[2] - each.origin[2]) * each.axis[1] ** 2 / max(each.joint.stiffness, 1e-9)
            for each in joints
        )
        return bool(ahead.min() < 0 < ahead.max() and self.weight / 4 * yields < _MOST_YIELD)

    @cached_property
    def shows_its_load(self) -> bool:
        """Whether its legs are bent enough for `support` to mean anything."""
        levers = self.foot_jacobians(self.home_positions[None])[..., 2]
        return bool(np.linalg.norm(levers, axis=2).min() > _LEAST_LEVER * self.height)

    @cached_property
    def crouch(self) -> np.ndarray:
        """The lowest pose that keeps each foot where it stands. A biped that can stand has no need of one."""
        pose = self.home_positions
        low, high = self.limits + _FOLD * np.outer([1, -1], self.radian)
        if self.is_biped and self.can_stand:
            return pose
        for lowering in np.linspace(0, _DEEPEST * self.height, 40)[1:]:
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
        (standing,) = self.contact_points(self.home_positions[None])
        wanted = standing + np.broadcast_to(shifts, (len(self.feet), 3))[self.contacts.feet]
        pose = near
        for _ in range(8):  # damped least squares
            jacobian = np.hstack(list(self.contact_jacobians(pose[None])[:, 0]))
            miss = (wanted - self.contact_points(pose[None])[0]).ravel()
            damping = (0.03 * self.height) ** 2 * np.eye(len(pose))
            pose = pose + np.linalg.solve(jacobian @ jacobian.T + damping, jacobian @ miss)
        return pose

    def foot_jacobians(self, positions: np.ndarray) -> np.ndarray:
        """(foot, batch, joint, 3): how fast each foot moves with each joint, in the trunk's frame."""
        return self.jacobians(positions, *self._centres)

    def contact_jacobians(self, positions: np.ndarray) -> np.ndarray:
        """The same, of each of `contact_points`."""
        return self.jacobians(positions, self.contacts.bodies, self.contacts.points)

    def jacobians(self, positions: np.ndarray, bodies: list[int], points: np.ndarray) -> np.ndarray:
        """(point, batch, joint, 3), of a point on each of those bodies."""
        motions = self.tree.motions(positions)
        pairs = zip(bodies, points, strict=True)
        return np.array(
            [self.tree.jacobian(motions, body, carried(motions[:, body], at)) for body, at in pairs]
        )

    @cached_property
    def weight(self) -> float:
        """The robot's weight, by its model (N)."""
        return GRAVITY * (self.tree.trunk.kilograms + self.tree.moving_mass)

    def foot_centres(self, positions: np.ndarray) -> np.ndarray:
        """(batch, foot, 3), in the trunk's frame."""
        bodies, centres = self._centres
        return carried(self.tree.motions(positions)[:, bodies], centres)

    @cached_property
    def _centres(self) -> tuple[list[int], np.ndarray]:
        return [foot.body for foot in self.feet], np.array([foot.centre for foot in self.feet])

    @cached_property
    def contacts(self) -> Contacts:
        """The corners of its soles; or without soles, its feet's centres."""
        feet = self.feet
        if not self.has_soles:
            return Contacts(np.arange(len(feet)), *self._centres, np.array([foot.radius for foot in feet]))
        numbers = np.arange(len(feet)).repeat(4)
        corners = np.vstack([foot.sole for foot in feet])
        return Contacts(numbers, [feet[each].body for each in numbers], corners, np.zeros(len(corners)))

    def contact_points(self, positions: np.ndarray) -> np.ndarray:
        """(batch, point, 3): the `contacts`, in the trunk's frame."""
        return carried(self.tree.motions(positions)[:, self.contacts.bodies], self.contacts.points)

    def soles(self, positions: np.ndarray, orientation: np.ndarray) -> np.ndarray:
        """(batch, foot, 3): each one's middle and least height, from the trunk and in the world's axes."""
        bottoms = self.contact_bottoms(positions, orientation)
        if not self.has_soles:
            return bottoms
        a, b, c, d = (bottoms[:, corner::4] for corner in range(4))
        lowest = np.minimum(np.minimum(a, b), np.minimum(c, d))
        return np.concatenate([(a + b + c + d)[..., :2] / 4, lowest[..., 2:]], axis=2)

    def contact_bottoms(self, positions: np.ndarray, orientation: np.ndarray) -> np.ndarray:
        """(batch, point, 3): the lowest point of each contact, from the trunk and in the world's axes."""
        points = in_world(orientation[:, None], self.contact_points(positions))
        return points - np.outer(self.contacts.radii, [0, 0, 1])

    def heights(self, positions: np.ndarray, orientation: np.ndarray) -> np.ndarray:
        """The height of each trunk, if its lowest foot is on the floor."""
        return -self.soles(positions, orientation)[..., 2].min(axis=1)

    def support(self, positions: np.ndarray, commands: np.ndarray) -> np.ndarray:
        """The share of its weight that rests on its feet, by how far its servos yield."""
        efforts = self.tree.column("stiffness") * (commands - positions)
        levers = self.foot_jacobians(positions)[..., 2]
        forces = -(levers * efforts).sum(axis=2) / ((levers**2).sum(axis=2) + 1e-6)
        return np.sum(forces, axis=0) / self.weight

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
