"""Four fixed wheels, which scrub sideways to turn.

Scrub makes the track seem wider, by an amount that dimensions give only roughly. A controller is tuned on
its robot, so the estimate is kept near what `robot.track_multiplier` allows for.
"""

import math
from functools import cached_property

from sim2real.wheeled.drives.base import GRAVITY, Wheel
from sim2real.wheeled.drives.differential import Differential

_SCRUB = 1.8  # ideal Coulomb friction gives 1; PyBullet's bases of several shapes give 1.7 to 2
_MOST_UNDERESTIMATE = 1.25  # how far out a controller may be, if it allows for skidding at all
_SIDE_GRIP = 0.15  # of a square base: enough for its arcs, and little enough that scrub costs a few percent


class SkidSteer(Differential):
    needs = ("max_yaw_rate", "wheelbase")

    @cached_property
    def wheels(self) -> list[Wheel]:
        """Four wheels; but where scrub would turn it wrongly, on one axle of the effective track's length.

        The wheels of a user's URDF cannot be moved, so those slide sideways more easily instead.
        """
        if self._scrubs_true:
            return self.four_wheels()
        spec = self.spec
        left = self.effective_half_track
        side_grip = min(_SIDE_GRIP * spec.track / spec.wheelbase, 1) if spec.urdf else 1.0
        return [
            wheel._replace(x=0.0, y=math.copysign(left, wheel.y), side_grip=side_grip)
            for wheel in self.four_wheels()
        ]

    @property
    def casters(self) -> list[float]:
        return [] if self._scrubs_true else super().casters

    @property
    def effective_half_track(self) -> float:
        allowed = self.spec.half_track
        most = allowed * min(_MOST_UNDERESTIMATE, self.spec.track_multiplier)
        return max(allowed, min(self._scrubbed_half_track, most))

    @property
    def _scrubbed_half_track(self) -> float:
        """The effective half track that its dimensions alone suggest (m)."""
        return (self.spec.track + _SCRUB * self.spec.wheelbase**2 / self.spec.track) / 2

    @property
    def _scrubs_true(self) -> bool:
        """Whether the estimate stands, and the motors have the torque to drag the wheels round."""
        spec = self.spec
        drag = spec.friction * GRAVITY * spec.wheelbase / spec.track  # as an acceleration
        return self._scrubbed_half_track == self.effective_half_track and drag <= spec.max_acceleration


DRIVE = SkidSteer
