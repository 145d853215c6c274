"""What a tree is made of: joints, bodies, solids and frames.

Everything is given in the base's frame, with every joint at zero.
"""

import math
from typing import NamedTuple

import numpy as np

from sim2real.jointed.model.places import carried, moved_mass
from sim2real.models.description import Mass

BASE = -1
"""The number of the body that carries the rest."""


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

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest position that it may be sent to."""
        return max(self.low, self.soft_low), min(self.high, self.soft_high)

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
            mass=moved_mass(self.mass, by),
            solids=tuple(solid.moved(by) for solid in self.solids),
            place=by @ self.place,
            compensated=moved_mass(self.compensated, by),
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


class Foot(NamedTuple):
    """What a leg stands on, in the base's frame with every joint at zero."""

    body: int
    centre: np.ndarray
    radius: float
    """Of the ball or the wheel that is lowest. A corner has none."""
    sole: np.ndarray
    """(4, 3) corners, if it is flat underneath; otherwise (0, 3)."""
    rolls: bool
