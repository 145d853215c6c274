"""A robot's kinematic tree in NumPy, which is all that the guard and the tasks know of its model.

Each body has one joint. Everything is given in the base's frame, with every joint at zero. A place is a
4 × 4 transform, and a body's motion is the transform that takes it from there to where it now is.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sim2real.jointed.rotations import cross
from sim2real.models.description import Mass

BASE = -1
"""The number of the body that carries the rest."""

EARTH_GRAVITY = (0.0, 0.0, -9.81)

NO_MASS = Mass.of_all([])

LEAST_MASS = 1e-6
LEAST_INERTIA = 1e-10
"""A link with none at all cannot be simulated."""


class Solid(NamedTuple):
    """A convex collision shape."""

    kind: str
    """box, cylinder, capsule, sphere or mesh."""
    size: np.ndarray
    """A box's half sides; a radius and any half length along z; or the corners of a convex mesh."""
    place: np.ndarray

    def moved(self, by: np.ndarray) -> "Solid":
        return self._replace(place=by @ self.place)


class Joint(NamedTuple):
    """A hinge or a slide. Its units are radians and N·m, or for one that slides, metres and newtons."""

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
    actuator: str = ""
    """The kind that the model gives it: position, velocity, torque, other, or none at all."""
    delay: float = 0.0
    lag: float = 0.0
    """That actuator's, in seconds."""
    gain: float = 1.0
    bias: float = 0.0
    """Its target is its command times the one, plus the other."""
    backward_share: float = 1.0
    forward_share: float = 1.0
    """How much of `max_effort` it has each way."""
    is_passive: bool = False
    """Whether the model leaves it to move by itself."""
    spring: float = 0.0
    spring_rest: float = 0.0
    """Its spring's stiffness, and the position at which that exerts nothing."""
    sign: float = 1.0
    zero: float = 0.0
    """The model's file has it at its position times the one, plus the other."""

    def counted_from(self, sign: float, zero: float) -> "Joint":
        """The same joint, for a robot whose position q is this one's sign · q + zero."""
        low, high = sorted(sign * (end - zero) for end in (self.low, self.high))
        soft_low, soft_high = sorted(sign * (end - zero) for end in (self.soft_low, self.soft_high))
        bias = self.bias + (self.gain - 1) * zero if self.actuator == "position" else self.bias
        shares = (self.backward_share, self.forward_share)
        backward_share, forward_share = shares if sign > 0 else shares[::-1]
        return self._replace(
            bias=sign * bias,
            backward_share=backward_share,
            forward_share=forward_share,
            low=low,
            high=high,
            soft_low=soft_low,
            soft_high=soft_high,
            offset=0.0,
            spring_rest=sign * (self.spring_rest - zero),
            sign=self.sign * sign,
            zero=self.zero + self.sign * zero,
        )


class Body(NamedTuple):
    """All that is rigid with one joint's link."""

    joint: Joint
    parent: int
    origin: np.ndarray
    axis: np.ndarray
    mass: Mass
    solids: tuple[Solid, ...] = ()
    place: np.ndarray = np.eye(4)
    """Of that link's own frame."""
    compensated: Mass = NO_MASS
    """The part of its mass whose weight the model bears, by MuJoCo's `gravcomp`."""
    has_bone: bool = False
    """Whether its one solid is a guess, because the model gives it none."""

    def moved(self, by: np.ndarray) -> "Body":
        return self._replace(
            origin=carried(by, self.origin),
            axis=by[:3, :3] @ self.axis,
            mass=_moved_mass(self.mass, by),
            solids=tuple(solid.moved(by) for solid in self.solids),
            place=by @ self.place,
            compensated=_moved_mass(self.compensated, by),
        )

    def carrying(self, mass: Mass, solids: tuple[Solid, ...], compensated: Mass) -> "Body":
        """This body, with another link fixed to it."""
        return self._replace(
            mass=Mass.of_all([self.mass, mass]),
            solids=self.solids + solids,
            compensated=Mass.of_all([self.compensated, compensated]),
        )


class Frame(NamedTuple):
    """A link's or a site's, and the number of the body that carries it."""

    body: int
    place: np.ndarray


class Mechanism(NamedTuple):
    """Something in a model that a tree cannot hold, and that only MuJoCo simulates."""

    kind: str
    """In words, such as "a tendon"."""
    joints: tuple[str, ...]
    """Those that it acts on."""


CLOSED_CHAIN = "a closed chain"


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
        """(batch, body, 4, 4), from (batch, joint). The base's comes last."""
        return self._motions(positions @ self.coupling)

    def _motions(self, angles: np.ndarray) -> np.ndarray:
        """The product of exponentials, from (batch, body) angles."""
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
        """Each body's, as a matrix; and its square."""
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

    def calibrated(self, signs: np.ndarray, zeros: np.ndarray) -> "Tree":
        """The tree of a robot whose position q is this tree's sign · q + zero. Mimics lose their offsets."""
        angles = zeros @ self.coupling + self.body_column("offset")
        (motions,) = self._motions(angles[None])
        bodies = []
        for number, body in enumerate(self.bodies):
            sign = float(signs[self.names.index(body.joint.leader or body.joint.name)])
            joint = body.joint.counted_from(sign, float(angles[number]))
            bodies.append(body._replace(joint=joint, axis=sign * body.axis).moved(motions[number]))
        frames = {name: Frame(body, motions[body] @ place) for name, (body, place) in self.frames.items()}
        return replace(self, bodies=tuple(bodies), frames=frames)

    def narrowed(self, names: Sequence[str]) -> "Tree":
        """The tree with every joint locked at zero, but those and their mimics."""
        bodies = list[Body]()
        base = self.base
        trunk = self.trunk
        numbers = {BASE: BASE}
        for number, body in enumerate(self.bodies):
            parent = numbers[body.parent]
            numbers[number] = parent
            if (body.joint.leader or body.joint.name) in names:
                numbers[number] = len(bodies)
                bodies.append(body._replace(parent=parent))
            elif parent == BASE:
                base += body.solids
                trunk = Mass.of_all([trunk, body.mass])
            else:
                bodies[parent] = bodies[parent].carrying(body.mass, body.solids, body.compensated)
        frames = {name: Frame(numbers[body], place) for name, (body, place) in self.frames.items()}
        return replace(self, bodies=tuple(bodies), frames=frames, base=base, names=tuple(names), trunk=trunk)

    def seen_from(self, origin: np.ndarray) -> "Tree":
        """The tree with the base's frame moved to that point."""
        by = np.eye(4)
        by[:3, 3] = -origin
        return replace(
            self,
            bodies=tuple(body.moved(by) for body in self.bodies),
            frames={name: Frame(body, by @ place) for name, (body, place) in self.frames.items()},
            base=tuple(solid.moved(by) for solid in self.base),
            trunk=_moved_mass(self.trunk, by),
            root=by @ self.root,
        )

    def with_joints(self, **fields: np.ndarray) -> "Tree":
        """The tree with those fields of the joints in `names` replaced."""
        bodies = list(self.bodies)
        for column, number in enumerate(self.numbers):
            own = {name: values[column].item() for name, values in fields.items()}
            bodies[number] = bodies[number]._replace(joint=bodies[number].joint._replace(**own))
        return replace(self, bodies=tuple(bodies))

    def uncompensated(self) -> "Tree":
        """The tree with every link bearing its own weight."""
        return replace(self, bodies=tuple(body._replace(compensated=NO_MASS) for body in self.bodies))

    def with_bones(self) -> "Tree":
        """The tree with a capsule from joint to tip on each body that has no shape, such as a lost mesh."""
        spans = self.tips - [body.origin for body in self.bodies]
        lengths = np.linalg.norm(spans, axis=1)
        radius = 0.15 * lengths.max()
        bodies = []
        for body, span, length in zip(self.bodies, spans, lengths, strict=True):
            if body.solids or length <= radius:
                bodies.append(body)
            else:
                bodies.append(body._replace(solids=(_bone(body.origin, span, radius),), has_bone=True))
        return replace(self, bodies=tuple(bodies))


def carried(motion: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Where any number of motions take one point, or each a point of its own."""
    return (motion[..., :3, :3] @ point[..., None])[..., 0] + motion[..., :3, 3]


def place_of(position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """The transform with that translation, and the nine numbers of that rotation matrix."""
    place = np.eye(4)
    place[:3, :3] = rotation.reshape(3, 3)
    place[:3, 3] = position
    return place


def _moved_mass(mass: Mass, by: np.ndarray) -> Mass:
    turn = by[:3, :3]
    return Mass(mass.kilograms, carried(by, mass.centre), turn @ mass.inertia @ turn.T)


def _bone(start: np.ndarray, span: np.ndarray, radius: float) -> Solid:
    length = np.linalg.norm(span)
    along = span / length
    across = np.linalg.svd(span[None])[2][1]
    axes = np.column_stack([across, np.cross(along, across), along])
    return Solid("capsule", np.array([radius, (length - radius) / 2]), place_of(start + span / 2, axes))
