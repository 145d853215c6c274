"""Test signals for joints: smooth paths that start small, and are tried in the simulator first."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TypeAlias

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.clearances import Clearances
from sim2real.jointed.parameters import Values, nominal, stacked
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.simulator import JointSimulator
from sim2real.jointed.state import JointState

_STRETCH = 4.0  # seconds of one kind of signal
_GROWING = 16.0  # seconds until the signals have their full size
_SHRINKING = 0.85 ** np.arange(16)  # the sizes of the candidates for a stretch
_SPREAD = 1e-4  # rad; no encoder shows a smaller one
_FOLLOWING = 5.0  # rad/s: how briskly a robot with no position servo is brought to its path

_Kind: TypeAlias = Callable[[np.ndarray, float], np.ndarray]
"""From a pose and a size, to the (step, joint) changes of a stretch."""


class PathFollower:
    """The command that keeps a robot to a path, under any control."""

    def __init__(self, rig: JointRig, most: np.ndarray) -> None:
        """`most` bounds a velocity or a torque."""
        from sim2real.jointed.engines.inverse_dynamics import InverseDynamics  # `deploy` needs no MuJoCo

        self._rig = rig
        self._most = most
        self._dynamics = InverseDynamics(rig)

    def command(self, state: JointState, path: np.ndarray) -> np.ndarray:
        """`path` is (batch, 3, joint): where each should be now, and after one and two periods."""
        rig = self._rig
        now, then, later = path.transpose(1, 0, 2)
        error = now - state.positions
        speed = (then - now) / rig.period
        if rig.control != "torque":
            return np.where(
                rig.takes_positions, then, (speed + _FOLLOWING * error).clip(-self._most, self._most)
            )
        correction = _FOLLOWING * (_FOLLOWING * error + speed - state.velocities)
        wanted = (later - 2 * then + now) / rig.period**2 + correction
        torques = np.array([*map(self._dynamics.torques, state.positions, state.velocities, wanted)])
        return torques.clip(-self._most, self._most)


class Signals:
    """Quick moves with rests, sweeps of frequency, and creeping, in turn."""

    def __init__(
        self,
        rig: JointRig,
        spread: float,
        speeds: np.ndarray,
        follower: PathFollower,
        generator: np.random.Generator,
        members: Sequence[Values] = (),
    ) -> None:
        """With a grounding's `members`, each stretch is the one of several on which they disagree most."""
        self._rig = rig
        self._members = list(members)
        self._learnt = np.ones(len(rig.channels))
        self._box = rig.box(spread)
        self._speeds = speeds
        self._follower = follower
        self._random = generator
        self._briefest = rig.period if rig.control == "position" else _STRETCH / 6  # seconds, of a move
        self._times = np.arange(1, 1 + round(_STRETCH / rig.period))[:, None] * rig.period

    def path(self, start: np.ndarray, steps: int, clearances: Clearances) -> np.ndarray:
        """(step, joint) positions, for at least that long."""
        rig = self._rig.without_limits_passed(start[None])  # as a folded arm may rest
        path = [start[None]]
        with closing(_simulator(rig, [nominal(rig)] * len(_SHRINKING))) as simulator:
            for number in range(math.ceil((steps + 2) / len(self._times))):
                size = min(1.0, 0.15 + number * _STRETCH / _GROWING)
                here = path[-1][-1]
                kinds = self._kinds if self._members else [self._kinds[number % len(self._kinds)]]
                found = [self._largest_safe(kind, here, size, simulator, clearances) for kind in kinds]
                safe = np.array([stretch for stretch, breach in found if not breach])
                if not (len(safe) or number):
                    raise InputError(
                        f"nothing moved: from this pose, even the smallest test signal {found[0][1]}. Move "
                        "the robot clear, or see robot.limits, robot.signs, robot.zeros, robot.table and "
                        "record.clearance"
                    )
                path.append(self._most_telling(here, safe) if len(safe) else here + 0 * self._times)
        return np.vstack(path)

    def disagreement(self) -> np.ndarray:
        """For each joint, the most that the members' positions spread in a stretch of any kind, from home."""
        home = self._rig.home_positions
        self._pace = self._speeds
        stretches = np.array([home + self._slowed(kind(home, 1.0)) for kind in self._kinds])
        return self._spreads(home, stretches).max(axis=0)

    @property
    def _kinds(self) -> list[_Kind]:
        return [self._moves, self._sweep, self._moves, self._creep]

    def _largest_safe(
        self, kind: _Kind, here: np.ndarray, size: float, simulator: JointSimulator, clearances: Clearances
    ) -> tuple[np.ndarray, str]:
        """A stretch of that kind; and if even the smallest is not safe, what is wrong with it."""
        self._pace = size * self._speeds  # a smaller move need be no slower
        candidates = np.array([here + self._slowed(kind(here, size * share)) for share in _SHRINKING])
        poses = np.concatenate([candidates, self._played(simulator, here, candidates)], axis=1)
        for candidate, its_poses in zip(candidates, poses, strict=True):
            breach = clearances.breach(its_poses)
            if not breach:
                return candidate, ""
        return candidates[-1], breach

    def _most_telling(self, here: np.ndarray, stretches: np.ndarray) -> np.ndarray:
        """The stretch on which the members disagree most, as in query by committee.

        Each choice counts as data, so that the next goes to other joints.
        """
        if len(stretches) == 1:
            return stretches[0]
        information = (self._spreads(here, stretches) / self._rig.radian / _SPREAD) ** 2
        best = np.log(self._learnt + information).sum(axis=1).argmax()
        self._learnt = self._learnt + information[best]
        return stretches[best]

    def _spreads(self, here: np.ndarray, stretches: np.ndarray) -> np.ndarray:
        """(stretch, joint) mean standard deviations of the members' positions."""
        rig = self._rig.without_limits_passed(here[None])
        with closing(_simulator(rig, self._members * len(stretches))) as simulator:
            played = self._played(simulator, here, stretches.repeat(len(self._members), axis=0))
        return played.reshape(len(stretches), len(self._members), *played.shape[1:]).std(axis=1).mean(axis=1)

    def _played(self, simulator: JointSimulator, here: np.ndarray, paths: np.ndarray) -> np.ndarray:
        home = self._rig.home(len(paths), simulator.arrays)
        played = []
        state = simulator.start(home._replace(positions=here + 0 * home.positions))
        for three in stretches_of(np.concatenate([state.positions[:, None], paths, paths[:, -1:]], axis=1)):
            state = simulator.step(self._follower.command(state, three))
            played.append(state.positions)
        return np.stack(played, axis=1)

    def _slowed(self, changes: np.ndarray) -> np.ndarray:
        """The (step, joint) changes, made smaller on any joint that would be too fast."""
        fastest = abs(np.diff(changes, axis=0, prepend=0)).max(axis=0) / self._rig.period
        return changes * np.minimum(1, self._pace / (fastest + 1e-9))

    def _moves(self, here: np.ndarray, size: float) -> np.ndarray:
        """Three quick moves. Each joint has its own timing, so that the log tells their effects apart."""
        changes = 0 * self._times * here
        at = here
        for begins in np.arange(3) * _STRETCH / 3:
            way = size * (self._random.uniform(*self._box) - at)
            seconds = (abs(way) / self._pace).clip(self._briefest, _STRETCH / 4)
            since = self._times - begins - self._random.uniform(0, _STRETCH / 12, len(here))
            changes = changes + way * self._eased(since / seconds)
            at = at + way
        return changes

    def _sweep(self, here: np.ndarray, size: float) -> np.ndarray:
        low = self._random.uniform(0.3, 0.7, len(here))
        high = self._random.uniform(1.5, 3, len(here))
        frequency = low + (high - low) * self._times / _STRETCH
        room = np.minimum(here - self._box[0], self._box[1] - here).clip(min=0)
        amplitude = np.minimum(self._pace / (math.tau * frequency), size * room)
        if self._rig.control == "torque":  # so that the torque does not grow with the frequency
            amplitude = amplitude * np.minimum(1, frequency**-2)
        fading = (np.minimum(self._times, _STRETCH - self._times) / 0.5).clip(0, 1)
        return amplitude * fading * np.sin(math.tau * self._rig.period * frequency.cumsum(axis=0))

    def _creep(self, here: np.ndarray, size: float) -> np.ndarray:
        """One slow move there and back, which shows friction, dead band and backlash."""
        way = 0.25 * size * (self._random.uniform(*self._box) - here)
        return way * np.sin(np.pi * self._times / _STRETCH) ** 2

    def _eased(self, share: np.ndarray) -> np.ndarray:
        """The share of a move's way, at a share of its time.

        A position servo gets a sudden start, which shows it best, and which nothing else could follow.
        """
        share = share.clip(0, 1)
        return share if self._rig.control == "position" else share * share * (3 - 2 * share)


def _simulator(rig: JointRig, sets: list[Values]) -> JointSimulator:
    return JointSimulator(rig, stacked(sets, np.arange(len(sets))), SimSettings())


def stretches_of(paths: np.ndarray) -> Iterator[np.ndarray]:
    """Each three steps in a row of (batch, step, joint) paths, as a `PathFollower` takes them."""
    return (paths[:, step : step + 3] for step in range(paths.shape[1] - 2))
