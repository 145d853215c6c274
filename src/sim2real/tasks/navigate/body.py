"""A base's size, as navigation reckons it."""

import math
from typing import NamedTuple

from sim2real.wheeled.spec import RobotSpec

_MARGIN = 0.06  # metres: the guard's usual clearance, and a little
_TO_TURN = 0.1  # metres to spare, where a trip begins or ends


class Body(NamedTuple):
    """The two sizes of a base that its routes and worlds are scaled by."""

    half_width: float
    reach: float
    """From the centre to its furthest point (m)."""

    @classmethod
    def of(cls, spec: RobotSpec) -> "Body":
        if not spec.footprint:
            return cls(spec.footprint_radius, spec.footprint_radius)
        return cls(max(abs(y) for _, y in spec.footprint), max(math.hypot(*each) for each in spec.footprint))

    @property
    def cell(self) -> float:
        """The side of the cells that its routes pass through (m)."""
        return self.half_width / 2

    @property
    def surface_spacing(self) -> float:
        """The spacing of the points that stand for an obstacle's surface, so that they miss no cell (m)."""
        return self.cell / 3

    @property
    def tightest(self) -> float:
        """The least clearance that a route leaves its centre (m)."""
        return self.half_width + _MARGIN

    @property
    def turning_room(self) -> float:
        """The clearance that its centre has where a trip begins or ends (m)."""
        return self.reach + _TO_TURN

    @property
    def comfortable(self) -> float:
        """The clearance beyond which a route is no better (m)."""
        return self.tightest + 2 * self.reach
