"""The guard's rules for a base: its sensors' timeouts, speed, acceleration, geofence and braking."""

import math
from collections.abc import Sequence

import numpy as np

from sim2real.safety.rules import Command, Rules, overdue
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.live.braking import Brakes, BrakingCheck, Twist, stopping_room
from sim2real.wheeled.live.memory import Memory
from sim2real.wheeled.live.surroundings import Surroundings
from sim2real.wheeled.points import to_world
from sim2real.wheeled.rig import Rig, RobotState

UNMEASURED_RESPONSE = 0.6  # seconds; slower than any robot that we have logs of
_AGAINST = -0.7  # the cosine between a command and the motion that it brakes
_OVER_A_CREEP = 1.5  # of the creep: a robot that is faster still is braked for a contact zone too
_TRIES = 3  # at finding a speed that suits the turn that was asked for
_FREE_TO_TURN = 2  # of its reach: with this much room around it, no turn on the spot is limited
CLOSE_ENOUGH = 0.98
_ON_THE_WAY = (0.2, 0.5)  # shares of a speed, at which a base that is speeding up curls more tightly


class WheeledRules(Rules):
    """Limits one base's commands. A `travel` is their speeds as a complex number, ahead + i · left (m/s)."""

    def __init__(self, rig: Rig, settings: GuardSettings, wary: bool = False) -> None:
        """With `wary`, the robot no longer moves as it was measured to."""
        self._drive = rig.drive
        self._settings = settings
        self.period = rig.period
        self._limits = rig.drive.limits.tolist()
        self._footprint = footprint_of(rig.spec)
        self._speeds = len(rig.channels) - 1  # forward, and perhaps sideways
        response = UNMEASURED_RESPONSE if settings.response_time is None else settings.response_time
        allowance = settings.wary_braking if wary else 1
        self.brakes = Brakes(allowance * response + rig.period, settings.deceleration / allowance)
        self._scale = (settings.speed_scale or 1.0) * (settings.wary_speed if wary else 1)

    @property
    def horizon(self) -> float:
        """How far from the centre an obstacle can matter (m)."""
        speed = math.hypot(*self._limits[:-1])
        return stopping_room(speed * self.brakes.seconds(speed), self._settings) + self._footprint.reach

    def memory(self) -> Memory:
        """Make an empty memory, for the scans that these rules go by."""
        return Memory(self._footprint, self.horizon)

    def safe_command(self, around: Surroundings) -> Command:
        return (0.0,) * len(self._drive.channels)

    def missing(self, around: Surroundings, now: float) -> str:
        settings = self._settings
        return (
            overdue("the pose is silent", now - around.pose_time, settings, "pose_timeout")
            or overdue("the scan is silent", now - around.scan_time, settings, "scan_timeout")
            or overdue("the scan holds no return", now - around.return_time, settings, "blind_timeout")
            or around.lost
        )

    def trespass(self, around: Surroundings) -> str:
        x, y, _ = around.pose
        side = self._settings.geofence
        if side is None or max(abs(x), abs(y)) <= side / 2:
            return ""
        return (
            f"the robot left the geofence, at x = {x:.2f} m, y = {y:.2f} m from its centre "
            f"(real.guard.geofence is {side:g} m across)"
        )

    def is_mishap(self, around: Surroundings) -> bool:
        returns = around.returns[~self._may_be_touched(around)]
        return bool(self._footprint.distance(returns).min(initial=math.inf) < self._settings.clearance)

    def in_the_open(
        self, requests: np.ndarray, last: np.ndarray, state: RobotState, nearest: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sort a batch by what could limit it, without checking any arc.

        Gives the requests within the hardware's limits, the rows that only an obstacle could limit, and those
        in which one is near enough to. `nearest` is each centre's distance to the nearest obstacle (m).
        """
        drive = self._drive
        settings = self._settings
        asked = drive.slowed(drive.clamp(requests), self._scale)
        speeds = np.maximum(_norm(asked[:, : self._speeds]), _norm(state.velocity[:, : self._speeds]))
        yaw_rates = np.maximum(abs(drive.with_yaw_rate(asked)[:, -1]), abs(state.velocity[:, 2]))
        speeds = speeds + self._footprint.swing * yaw_rates
        room = stopping_room(speeds * self.brakes.seconds(speeds), settings)
        reach = self._footprint.reach
        is_fenced = room + abs(state.pose[:, :2]).max(axis=1) >= (settings.geofence or math.inf) / 2
        is_near = nearest <= reach + np.maximum(room, _FREE_TO_TURN * reach)
        most_change = (settings.max_acceleration or math.inf) * self.period
        is_abrupt = _norm((asked - last)[:, : self._speeds]) > most_change
        return asked, ~(is_fenced | is_abrupt), is_near

    def limit(self, request: Command, last: Command, elapsed: float, around: Surroundings) -> Command:
        """Hold a request to every limit. Towards what lies in a contact zone, it may still creep."""
        asked = self._within_hardware(request)
        usual = self._limited(asked, last, elapsed, around)
        if usual == asked or not self._settings.contact_zones:
            return usual
        may_be_touched = self._may_be_touched(around)
        creep = self._settings.creep
        if (
            not may_be_touched.any()
            or self._rim_speed(around.velocity, around.velocity[2]) > _OVER_A_CREEP * creep
        ):
            return usual
        yaw_rate = self._yaw_rate(self._travel(asked), asked[-1])
        share = min(1.0, creep / (self._rim_speed(asked, yaw_rate) or 1))
        slowed = tuple(self._drive.slowed(np.array(asked), share).tolist())
        creeping = self._limited(
            slowed, last, elapsed, around._replace(returns=around.returns[~may_be_touched])
        )
        return min(usual, creeping, key=lambda command: math.dist(command, asked))

    def _may_be_touched(self, around: Surroundings) -> np.ndarray:
        """Which returns lie in a contact zone."""
        x, y, radii = np.reshape(self._settings.contact_zones, (-1, 3)).T
        return (abs(to_world(around.returns, around.pose)[:, None] - (x + 1j * y)) < radii).any(axis=1)

    def _rim_speed(self, motion: Sequence[float], yaw_rate: float) -> float:
        """How fast any part of the body can be closing on something."""
        return abs(self._travel(motion)) + self._footprint.swing * abs(yaw_rate)

    def _limited(self, asked: Command, last: Command, elapsed: float, around: Surroundings) -> Command:
        """Limit the acceleration, a turn on the spot, and then the speed that it can stop from."""
        turn = asked[-1]
        travel = self._travel(asked)
        moving = self._travel(around.velocity)
        acceleration = self._settings.max_acceleration
        if travel and acceleration:
            so_far = max(0.0, (self._travel(last) * abs(travel) / travel).real)
            travel *= min(1.0, (so_far + acceleration * elapsed) / abs(travel))

        check = BrakingCheck(around, self._footprint, self.brakes, self._settings)
        if abs(turn) > check.fastest_turn:
            turn = self._stopped(turn, check.fastest_turn / abs(turn))
        swinging = self._footprint.swing * max(abs(self._yaw_rate(travel, turn)), abs(around.velocity[2]))
        if not check.is_open_for(max(abs(travel), abs(moving)) + swinging):
            travel, turn = self._stoppable(travel, turn, last, check)
        return *(travel.real, travel.imag)[: self._speeds], turn

    def _stoppable(
        self, travel: complex, turn: float, last: Command, check: BrakingCheck
    ) -> tuple[complex, float]:
        """Give the most of `travel`, and the turn, from which the base can stop.

        Speed and turn each take their own time to change, so the arcs between the old and the new count too.
        """
        velocity = check.around.velocity
        creep = self._settings.creep
        moving = self._travel(velocity)
        turning = float(self._drive.command_for(np.array(velocity))[-1])

        def motion(travel: complex, turn: float, creep: float | None = None) -> Twist:
            yaw_rate = self._yaw_rate(travel, turn)
            return Twist(travel + 1j * self._drive.pivot_offset * yaw_rate, yaw_rate, creep)

        # A robot that is already too fast needs all of the braking, not a lower target.
        going_on, swerving = check.shares(motion(moving, turning, 2 * creep), motion(moving, turn))
        reverses = travel and moving and (travel / moving).real < _AGAINST * abs(travel / moving)
        if abs(moving) > creep and swerving < going_on:
            return 0j, self._stopped(last[-1] if last else 0.0)  # so it keeps to its arc
        if min(going_on, swerving) < 1 and not reverses:
            travel = 0j

        for _ in range(_TRIES):  # at a lower speed, the same turn is a tighter arc
            between = [(1.0, motion(travel, turning)), (1.0, motion(travel, (turn + turning) / 2))]
            between += [
                (part, motion(part * travel, turning))
                for part in _ON_THE_WAY
                if part * abs(travel) > abs(moving)
            ]
            parts, motions = zip((1.0, motion(travel, turn, creep)), *between, strict=True)
            allowed = min(
                part * share if share < 1 else 1.0
                for part, share in zip(parts, check.shares(*motions), strict=True)
            )
            if allowed >= CLOSE_ENOUGH:
                return allowed * travel, turn
            travel *= allowed
        return 0j, self._stopped(turn, *check.shares(motion(0j, turn, creep)))

    def _stopped(self, turn: float, share: float = 0.0) -> float:
        """Scale a turn for a base that has no speed. A yaw rate keeps `share`, and a steering angle stays."""
        return float(self._drive.slowed(np.array(self._drive.per_channel(0.0, turn)), share)[-1])

    def _within_hardware(self, request: Command) -> Command:
        """Clamp a request, and apply `speed_scale`. Most need neither, and are spared NumPy's overhead."""
        drive = self._drive
        inside = all(abs(part) <= limit for part, limit in zip(request, self._limits, strict=True))
        if inside and self._scale == 1 and not drive.spec.max_wheel_speed:
            return request
        return tuple(drive.slowed(drive.clamp(np.array(request)), self._scale).tolist())

    def _travel(self, motion: Sequence[float]) -> complex:
        """Give the speeds of a command or of a velocity, as a complex number."""
        return complex(*motion[: self._speeds])

    def _yaw_rate(self, travel: complex, turn: float) -> float:
        command = np.array([*(travel.real, travel.imag)[: self._speeds], turn])
        return float(self._drive.with_yaw_rate(command)[-1])


def _norm(rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows, axis=1)
