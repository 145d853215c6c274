"""A robot's kinematic tree in NumPy, which is all that the guard and the tasks know of its model.

Each body has one joint. Everything is given in the base's frame, with every joint at zero. A place is a
4 × 4 transform, and a body's motion is the transform that takes it from there to where it now is.

A policy stores the tree, so the robot needs no simulator.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sim2real.jointed.model.parts import BASE, Body, Frame, Joint, Mechanism, Solid
from sim2real.jointed.model.places import carried
from sim2real.jointed.rotations import cross
from sim2real.models.description import Mass

EARTH_GRAVITY = (0.0, 0.0, -9.81)


@dataclass(frozen=True, eq=False)
class Tree:
    """Bodies on a base, with their kinematics for a batch of robots."""

    bodies: tuple[Body, ...]
    """Parents first."""
    frames: Mapping[str, Frame]
    """Each link's and site's."""
    base: tuple[Solid, ...]
    names: tuple[str, ...]
    """Of the joints that positions are given for, in order. The rest mimic them."""
    trunk: Mass
    """The base's, which matters once it floats."""
    root: np.ndarray = field(default_factory=lambda: np.eye(4))
    """The place of the model's first link."""
    gravity: np.ndarray = field(default_factory=lambda: np.array(EARTH_GRAVITY))
    timestep: float = 0.0
    """An MJCF's (s). No other kind of model has one."""
    mechanisms: tuple[Mechanism, ...] = ()
    keyframes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """An MJCF's, by name: each joint's position, in the file's own count."""

    @classmethod
    def of(
        cls, bodies: Sequence[Body], frames: Mapping[str, Frame], base: Sequence[Solid], trunk: Mass
    ) -> "Tree":
        """A tree whose joints are named limb by limb, as MuJoCo and PyBullet number them."""
        tree = cls(tuple(bodies), frames, tuple(base), (), trunk)
        order = sorted(range(len(bodies)), key=lambda number: tree.lineage(number)[::-1])
        joints = (bodies[number].joint for number in order)
        return replace(tree, names=tuple(joint.name for joint in joints if not joint.leader))

    @classmethod
    def of_servos(cls, names: Sequence[str]) -> "Tree":
        """Flywheels, on which neither gravity nor each other has any hold."""
        wheel = Mass(1.0, np.zeros(3), 0.01 * np.eye(3))
        bodies = [Body(Joint(name), BASE, np.zeros(3), np.eye(3)[2], wheel) for name in names]
        return cls.of(bodies, {}, (), wheel)

    @cached_property
    def joints(self) -> dict[str, Joint]:
        """Every body's, by name."""
        return {body.joint.name: body.joint for body in self.bodies}

    @cached_property
    def numbers(self) -> list[int]:
        """The body of each of `names`."""
        return [list(self.joints).index(name) for name in self.names]

    def column(self, field: str) -> np.ndarray:
        """One field of the joints in `names`."""
        return np.array([getattr(self.joints[name], field) for name in self.names])

    def body_column(self, field: str) -> np.ndarray:
        """One field of every body's joint, mimics included."""
        return np.array([getattr(body.joint, field) for body in self.bodies])

    @cached_property
    def moving_mass(self) -> float:
        """The mass of all that its joints move (kg)."""
        return sum(body.mass.kilograms for body in self.bodies)

    @cached_property
    def coupling(self) -> np.ndarray:
        """(joint, body): how far each body's joint moves with each of `names`."""
        coupling = np.zeros((len(self.names), len(self.bodies)))
        for number, joint in enumerate(self.joints.values()):
            coupling[self.names.index(joint.leader or joint.name), number] = joint.multiplier
        return coupling

    def lineage(self, number: int) -> list[int]:
        """A body, its parent, and so on."""
        return [] if number == BASE else [number, *self.lineage(self.bodies[number].parent)]

    @cached_property
    def carries(self) -> np.ndarray:
        """(body, body): whether the second one's joint moves the first."""
        bodies = range(len(self.bodies))
        return np.array([np.isin(bodies, self.lineage(number)) for number in bodies])

    @cached_property
    def inertias(self) -> np.ndarray:
        """The inertia of all that each of `names` carries, about or along its axis."""
        inertias = []
        for number in self.numbers:
            body = self.bodies[number]
            load = Mass.of_all([self.bodies[each].mass for each in np.flatnonzero(self.carries[:, number])])
            arm = np.cross(body.axis, load.centre - body.origin)
            turning = body.axis @ load.inertia @ body.axis + load.kilograms * arm @ arm
            inertias.append(load.kilograms if body.joint.slides else turning)
        return np.maximum(inertias, 1e-6)

    @cached_property
    def tips(self) -> np.ndarray:
        """(body, 3): each one's furthest point from its joint: a frame, a child, or its centre of mass."""
        tips = []
        for number, body in enumerate(self.bodies):
            centre = body.mass.centre if body.mass.kilograms else body.origin
            frames = [frame.place[:3, 3] for frame in self.frames.values() if frame.body == number]
            children = [child.origin for child in self.bodies if child.parent == number]
            points = np.array([centre, *frames, *children])
            tips.append(points[np.linalg.norm(points - body.origin, axis=1).argmax()])
        return np.array(tips)

    @cached_property
    def ends(self) -> np.ndarray:
        """Which of `names` carry none of the others."""
        carriers = {each for number in self.numbers for each in self.lineage(number)[1:]}
        return np.array([number not in carriers for number in self.numbers])

    def motions(self, positions: np.ndarray) -> np.ndarray:
        """Each body's motion, as (batch, body, 4, 4), at (batch, joint) positions. The base's is last."""
        return self.motions_by_body(positions @ self.coupling)

    def motions_by_body(self, angles: np.ndarray) -> np.ndarray:
        """The `motions` at (batch, body) angles, mimics included, by the product of exponentials."""
        twists, squares = self._twists
        angles = angles[..., None, None]
        sines = np.where(self._slides[:, None, None], angles, np.sin(angles))
        own = np.eye(4) + sines * twists + (1 - np.cos(angles)) * squares
        motions: list[np.ndarray] = []
        for number, body in enumerate(self.bodies):
            motions.append(own[:, number] if body.parent == BASE else motions[body.parent] @ own[:, number])
        return np.stack([*motions, np.eye(4) + np.zeros_like(own[:, 0])], axis=1)

    @cached_property
    def _slides(self) -> np.ndarray:
        return self.body_column("slides")

    @cached_property
    def _twists(self) -> tuple[np.ndarray, np.ndarray]:
        """Each body's unit twist as a 4 × 4 matrix, and the squares of those."""
        twists = np.zeros((len(self.bodies), 4, 4))
        for twist, body in zip(twists, self.bodies, strict=True):
            if body.joint.slides:
                twist[:3, 3] = body.axis
            else:
                twist[:3, :3] = np.cross(np.eye(3), body.axis)
                twist[:3, 3] = np.cross(body.origin, body.axis)
        return twists, twists @ twists

    def jacobian(self, motions: np.ndarray, number: int, point: np.ndarray) -> np.ndarray:
        """(batch, joint, 3): how fast a (batch, 3) point on that body moves with each joint."""
        speeds = [np.zeros_like(point)] * len(self.bodies)
        for each in self.lineage(number):
            body = self.bodies[each]
            motion = motions[:, each]
            axis = motion[:, :3, :3] @ body.axis
            speeds[each] = axis if body.joint.slides else cross(axis, point - carried(motion, body.origin))
        return self.coupling @ np.stack(speeds, axis=1)

    def angular_jacobian(self, motions: np.ndarray, number: int) -> np.ndarray:
        """(batch, joint, 3): how fast that body turns with each joint."""
        spins = [np.zeros_like(motions[:, 0, :3, 3])] * len(self.bodies)
        for each in self.lineage(number):
            if not self.bodies[each].joint.slides:
                spins[each] = motions[:, each, :3, :3] @ self.bodies[each].axis
        return self.coupling @ np.stack(spins, axis=1)
