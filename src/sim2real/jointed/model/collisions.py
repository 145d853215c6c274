"""How far a robot's links are from each other, the table and any keep-out zone, with no simulator."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from sim2real.jointed.model.parts import BASE
from sim2real.jointed.model.spheres import spheres_of
from sim2real.jointed.model.tree import Tree

_TABLE = -2
_ZONES = -3
_PARTS = {BASE: "the base", _TABLE: "the table", _ZONES: "a zone of robot.keep_out"}
_FAR = 0.1  # metres
_POSES = 64  # random ones, which show how near a pair usually is
_AT_ONCE = 512  # poses


class Pair(NamedTuple):
    """Two bodies by their numbers. The second may be the base, the table or the zones."""

    link: int
    other: int


class Zone(NamedTuple):
    """The points within `radius` of a box that is square to the base's axes."""

    centre: np.ndarray
    half_sides: np.ndarray
    radius: float

    @classmethod
    def of(cls, given: Sequence[Any]) -> "Zone":
        """From a sphere's x, y, z and radius, or from a box's two corners."""
        if len(given) == 2:
            return cls(np.mean(given, axis=0), np.diff(given, axis=0)[0] / 2, 0.0)
        return cls(np.array(given[:3]), np.zeros(3), given[3])

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Of (…, 3) points. Negative inside."""
        beyond = abs(points - self.centre) - self.half_sides
        return np.linalg.norm(beyond.clip(min=0), axis=-1) + beyond.max(axis=-1).clip(max=0) - self.radius


class Collisions:
    """The pairs that can meet. Neighbours are no pair, and nor are links whose shapes mostly overlap."""

    def __init__(
        self,
        tree: Tree,
        table: float,
        tolerance: float,
        zones: Sequence[Zone] = (),
        hand: Collection[int] = (),
    ) -> None:
        """`table` is its height, or minus infinity. Gaps are right to within `tolerance` (m).

        The bodies of a `hand` are made to touch each other.
        """
        self.zones = zones
        self._tree = tree
        self._table = table
        solids = dict(enumerate(body.solids for body in tree.bodies)) | {BASE: tree.base}
        self._spheres = {
            number: np.vstack([spheres_of(solid, tolerance) for solid in own])
            for number, own in solids.items()
            if own
        }
        self._bounds = np.zeros((len(solids), 4))
        for number, spheres in self._spheres.items():
            self._bounds[number] = _enclosing(spheres)

        others = [*self._spheres, *([_TABLE] if math.isfinite(table) else [])]
        self.pairs = [
            Pair(link, other)
            for other, link in itertools.combinations(sorted(others), 2)
            if link >= 0 and tree.bodies[link].parent != other and not (link in hand and other in hand)
        ]
        low = tree.column("low").clip(min=-math.pi)
        high = tree.column("high").clip(max=math.pi)
        poses = low + (high - low) * np.random.default_rng(0).random((_POSES, len(low)))
        usual = np.quantile(self.gaps(poses), 0.75, axis=0)
        self.pairs = list(itertools.compress(self.pairs, usual > tolerance))
        self._usual = usual[usual > tolerance]
        if zones:  # however much of the arm's reach they take up
            links = [Pair(link, _ZONES) for link in self._spheres if link >= 0]
            self.pairs += links
            self._usual = np.append(self._usual, [np.inf] * len(links))

    def gaps(self, poses: np.ndarray, exact_within: float | np.ndarray = _FAR) -> np.ndarray:
        """(pose, pair) distances, from (pose, joint) positions. Negative where shapes overlap (m).

        Beyond `exact_within`, which may differ by pair, a gap may be too low, but is still beyond.
        """
        starts = range(0, len(poses), _AT_ONCE)
        return np.vstack([self._gaps(poses[at : at + _AT_ONCE], exact_within, self.pairs) for at in starts])

    def room(self, poses: np.ndarray, exact_within: float = _FAR) -> np.ndarray:
        """For each pose, the least gap from any link to the table or a zone; or infinity."""
        pairs = [pair for pair in self.pairs if pair.other < BASE]
        return self._gaps(poses, exact_within, pairs).min(axis=1, initial=np.inf)

    def margins(self, clearance: float | np.ndarray) -> np.ndarray:
        """The gap that each pair should keep: `clearance`, or less for links that are never far apart."""
        return np.minimum(clearance, self._usual / 3)

    @property
    def of_the_table(self) -> np.ndarray:
        """Which pairs are of a link and the table."""
        return np.array([pair.other == _TABLE for pair in self.pairs], bool)

    def in_words(self, index: int) -> tuple[str, str]:
        """The two parts of one pair."""
        link, other = (self._name(number) for number in self.pairs[index])
        return link, other

    def _name(self, number: int) -> str:
        if number < 0:
            return _PARTS[number]
        return f"the link of {self._tree.bodies[number].joint.name}"

    def _gaps(self, poses: np.ndarray, exact_within: float | np.ndarray, pairs: list[Pair]) -> np.ndarray:
        motions = self._tree.motions(poses)
        links, others = np.array(pairs, int).reshape(-1, 2).T
        middles = (motions[..., :3, :3] @ self._bounds[:, :3, None])[..., 0] + motions[..., :3, 3]
        radii = self._bounds[:, 3]
        partners = others.clip(min=BASE)
        apart = np.linalg.norm(middles[:, links] - middles[:, partners], axis=2) - radii[partners]
        if self.zones:
            apart = np.where(others == _ZONES, self._to_the_zones(middles[:, links]), apart)
        gaps = np.where(others == _TABLE, middles[:, links, 2] - self._table, apart) - radii[links]
        within = np.broadcast_to(exact_within, len(pairs))
        is_near = gaps < within
        for index in np.flatnonzero(is_near.any(axis=0)):
            near = is_near[:, index]
            gaps[near, index] = self._exact(pairs[index], motions[near], within[index])
        return gaps

    def _exact(self, pair: Pair, motions: np.ndarray, within: float) -> np.ndarray:
        if pair.other >= BASE:
            return self._between_bodies(pair, motions, within)
        own = self._spheres[pair.link]
        centres = _placed(own, motions[:, pair.link])
        if pair.other == _TABLE:
            return (centres[..., 2] - own[:, 3]).min(axis=1) - self._table
        return (self._to_the_zones(centres) - own[:, 3]).min(axis=1)

    def _between_bodies(self, pair: Pair, motions: np.ndarray, within: float) -> np.ndarray:
        """It works in the other body's frame, and on only the spheres that come near that body's bound."""
        own = self._spheres[pair.link]
        theirs = self._spheres[pair.other]
        bound = self._bounds[pair.other]
        frame = motions[:, pair.other]
        centres = (_placed(own, motions[:, pair.link]) - frame[:, None, :3, 3]) @ frame[:, :3, :3]
        gaps = np.linalg.norm(centres - bound[:3], axis=2) - bound[3]
        is_near = gaps - own[:, 3] < within
        gaps[is_near] = (cdist(centres[is_near], theirs[:, :3]) - theirs[:, 3]).min(axis=1)
        return (gaps - own[:, 3]).min(axis=1)

    def _to_the_zones(self, points: np.ndarray) -> np.ndarray:
        return np.min([zone.distances(points) for zone in self.zones], axis=0)


def _placed(spheres: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """(pose, sphere, 3) centres."""
    return (spheres[:, :3] @ motions[:, :3, :3].swapaxes(1, 2) + motions[:, None, :3, 3]).astype(np.float32)


def _enclosing(spheres: np.ndarray) -> np.ndarray:
    """One sphere around them all."""
    centres = spheres[:, :3]
    middle = (centres.min(axis=0) + centres.max(axis=0)) / 2
    return np.append(middle, (np.linalg.norm(centres - middle, axis=1) + spheres[:, 3]).max())
