"""A tree of bodies, a joint to each. All is given in the base's frame, with every joint at zero.

A place is a 4 × 4 matrix. A body's motion is the place that takes it from there to where it now is.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sim2real.models.description import Mass

BASE = -1
"""The number of the body that carries the rest."""


class Solid(NamedTuple):
    kind: str
    """box, cylinder, capsule, sphere or mesh."""
    size: np.ndarray
    """A box's half sides; a radius and any half length along z; or the corners of a convex mesh."""
    place: np.ndarray


class Joint(NamedTuple):
    """Its units are radians and N·m, or for one that slides, metres and newtons."""

    name: str
    slides: bool = False
    low: float = -math.inf
    high: float = math.inf
    """Its end stops."""
    soft_low: float = -math.inf
    soft_high: float = math.inf
    """Between which it may be commanded, where the model gives less than those."""
    max_effort: float = math.inf
    max_speed: float = math.inf
    viscous: float = 0.0
    friction: float = 0.0
    armature: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    """Its servo's gains, or 0 where the model gives none."""
    leader: str = ""
    multiplier: float = 1.0
    offset: float = 0.0
    """A mimic joint stands at its leader's position times the one, plus the other."""


class Body(NamedTuple):
    joint: Joint
    parent: int
    origin: np.ndarray
    axis: np.ndarray
    mass: Mass
    solids: tuple[Solid, ...] = ()

    def moved(self, by: np.ndarray) -> "Body":
        turn, (kilograms, centre, inertia) = by[:3, :3], self.mass
        return self._replace(
            origin=carried(by, self.origin),
            axis=turn @ self.axis,
            mass=Mass(kilograms, carried(by, centre), turn @ inertia @ turn.T),
            solids=tuple(solid._replace(place=by @ solid.place) for solid in self.solids),
        )


class Frame(NamedTuple):
    body: int
    place: np.ndarray


@dataclass(frozen=True, eq=False)
class Tree:
    bodies: tuple[Body, ...]
    """Parents first."""
    frames: Mapping[str, Frame]
    """Each link's and site's."""
    base: tuple[Solid, ...]
    names: tuple[str, ...]
    """Of the joints that positions are given for, in order. The rest mimic them."""
    trunk: Mass
    """The base's, which matters once it floats."""

    @classmethod
    def of(
        cls, bodies: Sequence[Body], frames: Mapping[str, Frame], base: Sequence[Solid], trunk: Mass
    ) -> "Tree":
        """Its joints are named limb by limb, as MuJoCo and PyBullet number them."""
        tree = cls(tuple(bodies), frames, tuple(base), (), trunk)
        order = sorted(range(len(bodies)), key=lambda number: tree.lineage(number)[::-1])
        joints = (bodies[number].joint for number in order)
        return replace(tree, names=tuple(joint.name for joint in joints if not joint.leader))

    @classmethod
    def of_servos(cls, names: Sequence[str]) -> "Tree":
        """Flywheels, on which neither gravity nor each other has any hold."""
        wheel = Mass(1.0, np.zeros(3), 0.01 * np.eye(3))
        return cls.of(
            [Body(Joint(name), BASE, np.zeros(3), np.eye(3)[2], wheel) for name in names], {}, (), wheel
        )

    @cached_property
    def numbers(self) -> list[int]:
        """The body of each of `names`."""
        return [[body.joint.name for body in self.bodies].index(name) for name in self.names]

    def column(self, field: str) -> np.ndarray:
        """One field of the joints in `names`."""
        return np.array([getattr(self.bodies[number].joint, field) for number in self.numbers])

    @cached_property
    def coupling(self) -> np.ndarray:
        """How far each body's joint moves with each of `names`."""
        joints = [body.joint for body in self.bodies]
        rows = [
            [each.multiplier * (name == (each.leader or each.name)) for each in joints] for name in self.names
        ]
        return np.array(rows)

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
        """Of all that each of `names` carries, about or along its axis."""
        found = []
        for number in self.numbers:
            body, others = self.bodies[number], enumerate(self.bodies)
            load = Mass.of_all([each.mass for other, each in others if number in self.lineage(other)])
            arm = np.cross(body.axis, load.centre - body.origin)
            turning = body.axis @ load.inertia @ body.axis + load.kilograms * arm @ arm
            found.append(load.kilograms if body.joint.slides else turning)
        return np.maximum(found, 1e-6)

    @cached_property
    def tips(self) -> np.ndarray:
        """Each body's furthest point from its joint: a frame, a child, or its centre of mass."""
        points = [[body.mass.centre if body.mass.kilograms else body.origin] for body in self.bodies]
        placed = [(number, place[:3, 3]) for number, place in self.frames.values()]
        for number, point in [*placed, *((body.parent, body.origin) for body in self.bodies)]:
            if number != BASE:
                points[number].append(point)
        pairs = zip(map(np.array, points), self.bodies, strict=True)
        return np.array([own[np.linalg.norm(own - body.origin, axis=1).argmax()] for own, body in pairs])

    @cached_property
    def ends(self) -> np.ndarray:
        """Which of `names` carry none of the others."""
        carriers = {each for number in self.numbers for each in self.lineage(number)[1:]}
        return np.array([number not in carriers for number in self.numbers])

    def motions(self, positions: np.ndarray) -> np.ndarray:
        """(batch, body, 4, 4), from (batch, joint). The base's comes last."""
        return self._motions(positions @ self.coupling)

    def _motions(self, angles: np.ndarray) -> np.ndarray:
        """By the product of exponentials."""
        twists, angles = self._twists, angles[..., None, None]
        slides = np.array([body.joint.slides for body in self.bodies])[:, None, None]
        own = (
            np.eye(4)
            + np.where(slides, angles, np.sin(angles)) * twists
            + (1 - np.cos(angles)) * (twists @ twists)
        )
        motions = np.tile(np.eye(4), (len(angles), len(self.bodies) + 1, 1, 1))
        for number, body in enumerate(self.bodies):
            motions[:, number] = motions[:, body.parent] @ own[:, number]
        return motions

    @cached_property
    def _twists(self) -> np.ndarray:
        twists = np.zeros((len(self.bodies), 4, 4))
        for twist, body in zip(twists, self.bodies, strict=True):
            twist[:3, :3] = 0 if body.joint.slides else np.cross(np.eye(3), body.axis)
            twist[:3, 3] = body.axis if body.joint.slides else np.cross(body.origin, body.axis)
        return twists

    def jacobian(self, motions: np.ndarray, number: int, point: np.ndarray) -> np.ndarray:
        """(batch, joint, 3): how fast a (batch, 3) point on that body moves with each joint."""
        speeds = np.zeros((len(point), len(self.bodies), 3))
        for each in self.lineage(number):
            body, motion = self.bodies[each], motions[:, each]
            axis = motion[:, :3, :3] @ body.axis
            speeds[:, each] = (
                axis if body.joint.slides else np.cross(axis, point - carried(motion, body.origin))
            )
        return self.coupling @ speeds

    def calibrated(self, signs: np.ndarray, zeros: np.ndarray) -> "Tree":
        """For a robot whose position q is this tree's sign · q + zero. Mimics lose their offsets."""
        angles = zeros @ self.coupling + [body.joint.offset for body in self.bodies]
        (motions,), bodies = self._motions(angles[None]), []
        for body, motion, angle, shares in zip(self.bodies, motions, angles, self.coupling.T, strict=False):
            sign, joint = signs[abs(shares).argmax()], body.joint
            low, high = sorted(float(sign * (end - angle)) for end in (joint.low, joint.high))
            soft_low, soft_high = sorted(
                float(sign * (end - angle)) for end in (joint.soft_low, joint.soft_high)
            )
            joint = joint._replace(low=low, high=high, soft_low=soft_low, soft_high=soft_high, offset=0.0)
            bodies.append(body._replace(joint=joint, axis=sign * body.axis).moved(motion))
        frames = {
            name: Frame(number, motions[number] @ place) for name, (number, place) in self.frames.items()
        }
        return replace(self, bodies=tuple(bodies), frames=frames)

    def narrowed(self, names: Sequence[str]) -> "Tree":
        """With every joint locked at zero, but those and their mimics."""
        bodies, base, trunk, numbers = list[Body](), self.base, self.trunk, {BASE: BASE}
        for number, body in enumerate(self.bodies):
            parent = numbers[number] = numbers[body.parent]
            if (body.joint.leader or body.joint.name) in names:
                numbers[number] = len(bodies)
                bodies.append(body._replace(parent=parent))
            elif parent == BASE:
                base, trunk = base + body.solids, Mass.of_all([trunk, body.mass])
            else:
                host = bodies[parent]
                mass = Mass.of_all([host.mass, body.mass])
                solids = host.solids + body.solids
                bodies[parent] = host._replace(mass=mass, solids=solids)
        frames = {name: Frame(numbers[number], place) for name, (number, place) in self.frames.items()}
        return Tree(tuple(bodies), frames, base, tuple(names), trunk)

    def seen_from(self, origin: np.ndarray) -> "Tree":
        """With the base's frame moved to that point."""
        by = np.eye(4)
        by[:3, 3] = -origin
        return replace(
            self,
            bodies=tuple(body.moved(by) for body in self.bodies),
            frames={name: Frame(number, by @ place) for name, (number, place) in self.frames.items()},
            base=tuple(solid._replace(place=by @ solid.place) for solid in self.base),
            trunk=self.trunk._replace(centre=self.trunk.centre - origin),
        )

    def with_joints(self, **fields: np.ndarray) -> "Tree":
        """With those fields of the joints in `names` replaced."""
        bodies = list(self.bodies)
        for column, number in enumerate(self.numbers):
            joint = bodies[number].joint._replace(
                **{name: each[column].item() for name, each in fields.items()}
            )
            bodies[number] = bodies[number]._replace(joint=joint)
        return replace(self, bodies=tuple(bodies))

    def with_bones(self) -> "Tree":
        """A body with no shape, as when its mesh is missing, gets a capsule from its joint to its tip."""
        spans = self.tips - [body.origin for body in self.bodies]
        bodies = list(self.bodies)
        radius = 0.15 * np.linalg.norm(spans, axis=1).max()
        for number, (body, span) in enumerate(zip(self.bodies, spans, strict=True)):
            if not body.solids and (length := np.linalg.norm(span)) > radius:
                place = np.eye(4)
                across = np.linalg.svd(span[None])[2][1]
                place[:3] = np.column_stack(
                    [across, np.cross(span / length, across), span / length, body.origin + span / 2]
                )
                bodies[number] = body._replace(
                    solids=(Solid("capsule", np.array([radius, (length - radius) / 2]), place),)
                )
        return replace(self, bodies=tuple(bodies))


def carried(motion: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Where any number of motions take one point, or each a point of its own."""
    return (motion[..., :3, :3] @ point[..., None])[..., 0] + motion[..., :3, 3]
