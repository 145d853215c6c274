"""The `real.guard` section."""

import cmath

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat
from typing_extensions import Self

from sim2real.core.section import Section


class BaseGuardSettings(Section):
    """Those of any kind of robot."""

    command_grace: PositiveFloat = 0.06
    """How long after it is due a command may come, while the robot is moving (s)."""
    guard_timeout: PositiveFloat = 0.15
    """The longest silence of the guard itself, before the node that it guards sends a stop and exits (s)."""
    dead_man_button: NonNegativeInt | None = None
    """A button that must be held, on `real.topics.joy` or among a driver's `buttons`. The joystick's
    node must repeat its messages."""
    dead_man_timeout: PositiveFloat = 0.15
    """The longest silence of the joystick (s)."""
    speed_scale: float | None = Field(default=None, gt=0, le=1)
    """Scales all motion and keeps its path. Unset, 1; but `wary_speed` on a live robot, for a policy that was
    forced or has no forecast. Legs and swing-ups are never slowed."""
    wary_speed: float = Field(default=0.6, gt=0, le=1)
    """That scale. A base is also slowed by it once it no longer moves as its grounding says."""


class Handling(Section):
    """What the guard counts on in a car that races. The defaults suit one of which nothing is known."""

    top_speed: PositiveFloat = 3.4
    """The car is held to this (m/s)."""
    cornering: PositiveFloat = 3.0
    """The sideways acceleration that its tyres hold (m/s²)."""
    braking: PositiveFloat = 3.0
    """Its deceleration on a straight, up to `real.guard.deceleration` (m/s²)."""
    curvature: PositiveFloat = 0.6
    """That of its tightest turn (1/m)."""
    delay: NonNegativeFloat = 0.15
    """How long a command takes to reach the motors (s)."""
    speed_lag: PositiveFloat = 0.5
    """How long the speed takes to make 63% of a change (s)."""
    turn_lag: PositiveFloat = 0.1
    """The same for the steering (s)."""
    stiffness: PositiveFloat = 40.0
    """Its cornering for each radian that the tyres slip (m/s²)."""
    load_transfer: PositiveFloat = 0.2
    """The share of its weight that braking at 1 g moves onto the front tyres."""
    speed_gain: PositiveFloat = 1.0
    """Its speed, over that asked for."""
    steering_gain: PositiveFloat = 1.0
    """Its steering angle, over that asked for."""
    steering_bias: float = 0.0
    """How far left it steers when asked to go straight (rad)."""

    @property
    def top_command(self) -> float:
        return self.top_speed / self.speed_gain


class GuardSettings(BaseGuardSettings):
    """When the guard stops a live robot, and how far it lets it go."""

    pose_timeout: PositiveFloat = 0.6
    """The longest silence of the pose, and the longest call of a real-time driver (s)."""
    scan_timeout: PositiveFloat = 0.6
    """The longest silence of the scan (s)."""
    blind_timeout: PositiveFloat | None = 3.0
    """The longest time for which scans may hold no return (s); null for open ground."""
    max_acceleration: PositiveFloat | None = None
    """How fast the commanded speed may rise (m/s²). Slowing is never limited."""
    geofence: PositiveFloat | None = None
    """Side of the square that the robot's centre stays in, centred where it was first enabled, or for
    a fleet on its frame's origin (m)."""
    response_time: NonNegativeFloat | None = None
    """The robot's delay plus lag, which braking allows for (s). Unset, it is what the policy's
    grounding measured, or else 0.6."""
    scan_lag: NonNegativeFloat | None = None
    """How much older a scan is than the pose that arrives with it, where no stamps say (s). Unset, it is
    what the policy's grounding measured, or else 0."""
    deceleration: PositiveFloat = 2.0
    """What braking counts on, once the robot has responded (m/s²)."""
    clearance: NonNegativeFloat = 0.05
    """Braking leaves this between the footprint and an obstacle, or the centre and the geofence (m)."""
    creep: NonNegativeFloat = 0.1
    """The speed that is allowed into space that the lidar has not seen lately (m/s). 0 forbids it."""
    contact_zones: tuple[tuple[float, float, PositiveFloat], ...] = ()
    """The x, y and radius of discs in the task's frame, such as one around a charger (m). The robot may touch
    what lies in them, at no more than `creep`."""
    localiser_distance: PositiveFloat = 2.0
    """How far the robot may go on odometry alone, where a localiser's tf gives `task.frame` (m)."""
    wary_braking: float = Field(default=2.0, ge=1)
    """Once it no longer moves as its grounding says, a stop is taken to need this many times the distance."""
    handling: Handling | None = None
    """For `race`. Unset, it is what the policy's grounding measured, or else the defaults."""

    def with_zones_seen_from(self, pose: tuple[float, float, float]) -> Self:
        """The guard's rules measure from the geofence's centre, which has that pose in the task's frame."""
        seen = [
            (complex(x - pose[0], y - pose[1]) * cmath.rect(1, -pose[2]), radius)
            for x, y, radius in self.contact_zones
        ]
        return self.model_copy(
            update={"contact_zones": tuple((at.real, at.imag, radius) for at, radius in seen)}
        )
