"""A gripper's jaws, found from its links' shapes."""

from dataclasses import dataclass

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.model.parts import BASE
from sim2real.jointed.model.places import carried
from sim2real.jointed.model.spheres import corners_of
from sim2real.jointed.model.tree import Tree

_SAMPLES = 17  # of its joint's travel
_PAD = 0.012  # metres of a fingertip that hold an object
_ALONG = np.cos(np.radians(30))


@dataclass(frozen=True, eq=False)
class Gripper:
    """Two jaws that the last of a tree's joints moves, whether by slides, a hinge or a linkage.

    Directions and points are in the base's frame, with every other joint at zero.
    """

    palm: int
    """The body that carries it."""
    fingers: tuple[int, ...]
    """The bodies that its joint moves."""
    across: np.ndarray
    """The direction in which it closes."""
    positions: np.ndarray
    """Of its joint, from shut to wide open."""
    gaps: np.ndarray
    middles: np.ndarray
    """At each of those: the room between the fingertips (m), and the point half-way between them."""

    @classmethod
    def of(cls, tree: Tree) -> "Gripper":
        fingers = tuple(np.flatnonzero(tree.coupling[-1]).tolist())
        palm = next(each for each in [*tree.lineage(tree.numbers[-1]), BASE] if each not in fingers)
        joint = tree.joints[tree.names[-1]]
        if palm == BASE or not np.isfinite(joint.limits).all():
            raise InputError(f"robot.gripper: {joint.name} must have limits, and be carried by the arm")
        positions = np.linspace(*joint.limits, _SAMPLES)
        motions = tree.motions(np.outer(positions, np.eye(len(tree.names))[-1]))
        hand = {number: tree.bodies[number] for number in (*fingers, palm)}
        corners = {
            number: carried(motions[:, None, number], np.vstack(list(map(corners_of, body.solids))))
            for number, body in hand.items()
            if body.solids
        }
        if len(corners) < 2:
            raise InputError(f"robot.gripper: the model gives the links of {joint.name} no collision shapes")
        first, second, across = _fingertips(corners, tree, palm)
        inner = (first @ across).max(axis=1)
        gaps = (second @ across).min(axis=1) - inner
        middles = (first.mean(axis=1) + second.mean(axis=1)) / 2
        middles += np.outer(inner + gaps / 2 - middles @ across, across)
        opening = np.arange(_SAMPLES)[:: 1 if gaps[-1] > gaps[0] else -1]
        opening = opening[: 1 + gaps[opening].argmax()]  # a hinged jaw swings on past its widest
        return cls(palm, fingers, across, positions[opening], gaps[opening], middles[opening])

    def gap(self, position: np.ndarray) -> np.ndarray:
        """Between its fingertips, at positions of its joint (m)."""
        order = self.positions.argsort()
        return np.interp(position, self.positions[order], self.gaps[order])

    def position(self, gap: float | np.ndarray) -> np.ndarray:
        """Of its joint, at which it has that gap, or comes nearest to it."""
        return np.interp(gap, self.gaps, self.positions)

    def middle(self, gap: float) -> np.ndarray:
        """Where it holds something of that width."""
        return np.array([np.interp(gap, self.gaps, coordinate) for coordinate in self.middles.T])


def pointing(tree: Tree, body: int, tip: np.ndarray) -> np.ndarray:
    """The direction from a body's joint to a point that it carries; or that joint's axis, if it is near."""
    way = tip - tree.bodies[body].origin
    axis = tree.bodies[body].axis
    if abs(way @ axis) >= _ALONG * np.linalg.norm(way):
        return np.copysign(1, way @ axis) * axis
    return way / np.linalg.norm(way)


def _fingertips(
    corners: dict[int, np.ndarray], tree: Tree, palm: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (sample, corner, 3) tips of the two links that reach furthest, and the way from one to the other.

    Where only one finger moves, the other is part of the palm.
    """
    everything = np.concatenate(list(corners.values()), axis=1)
    ahead = pointing(tree, palm, everything.mean(axis=(0, 1)))
    tips = []
    for each in sorted(corners.values(), key=lambda each: -(each @ ahead).max())[:2]:
        depths = (each @ ahead)[(each @ ahead).max(axis=1).argmax()]
        tips.append(each[:, depths > depths.max() - _PAD])
    apart = tips[1].mean(axis=1) - tips[0].mean(axis=1)
    apart -= np.outer(apart @ ahead, ahead)
    widest = apart[np.linalg.norm(apart, axis=1).argmax()]
    return tips[0], tips[1], widest / np.linalg.norm(widest)
