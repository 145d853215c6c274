"""Move a jointed robot with test signals, for a log."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import SafetyStop
from sim2real.core.robot import Robot
from sim2real.jointed.clearances import Clearances
from sim2real.jointed.inverse_kinematics import InverseKinematics
from sim2real.jointed.live.robot import LiveArm
from sim2real.jointed.parameters import Values
from sim2real.jointed.rig import JointRig
from sim2real.jointed.signals import PathFollower, Signals, stretches_of
from sim2real.jointed.state import JointState

_STILL = 0.005  # rad
_HIGHER = 0.2  # arm's lengths
_LONG_ENOUGH = 8.0  # seconds


class Envelope(NamedTuple):
    """How far and how hard test signals move a robot."""

    spread: float
    """From home (rad)."""
    speed: float
    """In rad/s."""
    effort: float | None
    clearance: float
    """Between its links, and from the table (m)."""

    def for_hung_legs(self) -> "Envelope":
        """A gentler envelope. A leg in the air needs less than a walk does, and would shake its harness."""
        return self._replace(spread=0.75 * self.spread, speed=self.speed / 2)


def signals_for(
    rig: JointRig, envelope: Envelope, seed: int, members: Sequence[Values] = ()
) -> tuple[Signals, PathFollower]:
    is_torque = rig.control == "torque"
    speeds = rig.top_speeds(envelope.speed)
    follower = PathFollower(rig, rig.top_efforts(envelope.effort) if is_torque else speeds)
    generator = np.random.default_rng(seed)
    pace = speeds / 2 if is_torque else speeds
    return Signals(rig, envelope.spread, pace, follower, generator, members), follower


def _clear_of_its_objects(rig: JointRig) -> JointRig:
    """The rig with its home raised above any objects, since a task's home leaves signals no room."""
    if not rig.objects:
        return rig
    solver = InverseKinematics(rig)
    (home,) = solver.solved(
        solver.of(rig.home_positions[None]).point + np.array([0, 0, _HIGHER * rig.length])
    )
    spec = rig.over_its_objects.spec
    homes = spec.home | dict(zip(rig.tree.names, home.tolist(), strict=True))
    return replace(rig.over_its_objects, spec=spec.model_copy(update={"home": homes}))


def with_signals(
    robot: Robot,
    rig: JointRig,
    state: JointState,
    envelope: Envelope,
    steps: int,
    seed: int,
    members: Sequence[Values] = (),
) -> Iterator[None]:
    """Plan `steps` steps from `state`, and follow them, a step for each item."""
    rig = _clear_of_its_objects(rig)
    start = np.where(rig.takes_positions, state.commands, state.positions)[0].astype(float)
    turned = rig.wheels * start  # a wheel's signals are about wherever it stands
    start -= turned
    signals, follower = signals_for(rig, envelope, seed, members)
    suspects = robot.suspects if isinstance(robot, LiveArm) else None
    path = turned + signals.path(start, steps, Clearances(rig, envelope.clearance, start, suspects))
    state = robot.unpause() or state
    first = state.positions
    furthest = 0.0
    for step, three in enumerate(stretches_of(path[None])):
        state = robot.step(follower.command(state, three))
        furthest = max(furthest, abs((state.positions - first) / rig.radian).max())
        if step * rig.period > _LONG_ENOUGH and furthest < _STILL:
            raise SafetyStop(f"no joint moved in {_LONG_ENOUGH:g} s of commands. See that the motors are on")
        yield
