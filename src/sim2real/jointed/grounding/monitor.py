"""Notices that a deployed arm, or a robot on legs, is no longer the one that was grounded.

Simulated robots shadow it, under the same commands: the grounded one, and one for each change that is common.
A policy may go where the fit errs more than it did on test signals, so a large error alone says little. A
change is noticed when its shadow has followed the robot clearly better than the grounded one.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim2real.core.robot import State
from sim2real.jointed.parameters import STRENGTHS, Values, stacked
from sim2real.jointed.rig import JointRig
from sim2real.jointed.simulator import EngineRobot

JUDGED = 7.0
"""Seconds of motion."""

_WEAKER = 0.7
_LOAD = 0.15  # of the weight of a limb; or on legs, of the robot
_PLAY = 0.03  # rad
_NAMED = 3  # changes at most, since a load and a weak motor can look alike
_MOVING = 0.05  # rad/s
_PLAIN_ERROR = 0.001  # rad


class Sensitivity(NamedTuple):
    horizon: float
    """How long the shadows run, before they are put back where the robot is (s)."""
    of_a_joint: float
    of_all: float
    """The share of the grounded shadow's error under which another's is clearly less."""


_OF_AN_ARM = Sensitivity(horizon=0.5, of_a_joint=0.5, of_all=0.7)
_ON_LEGS = Sensitivity(horizon=0.2, of_a_joint=0.45, of_all=0.88)


class Monitor:
    def __init__(self, rig: JointRig, values: Values, simulator: Callable[[Values], EngineRobot]) -> None:
        """`simulator` gives a robot for each row of its values."""
        self._rig = rig
        self._sensitivity = _ON_LEGS if rig.feet else _OF_AN_ARM
        changes = _changes(rig, values)
        self._names = list(changes)
        sets = [values, *(values | change for change in changes.values())]
        self._shadows = simulator(stacked(sets, np.arange(len(sets))))
        self._errors = deque[np.ndarray](maxlen=round(JUDGED / rig.period))
        self._steps = 0
        self.change = ""
        """What has changed, in words; or nothing."""

    def restart(self, state: State) -> None:
        """Put the shadows at rest at the robot's state, after it has been at rest or has moved unseen."""
        shadows = self._shadows
        home = self._rig.home(shadows.count, shadows.arrays)
        resting = np.where(self._rig.takes_positions, state.commands, state.positions)
        shadows.start(home._replace(positions=resting + 0 * home.positions))
        shadows.move_to(state)
        self._steps = 0

    def update(self, state: State) -> None:
        """Step the shadows, and compare them with the robot's `state` after its own step."""
        shadows = self._shadows
        simulated = shadows.step(state.commands.repeat(shadows.count, axis=0))
        self._steps += 1
        horizon = max(2, round(self._sensitivity.horizon / self._rig.period))
        is_settled = self._steps > horizon  # commands from before may have been on their way
        if is_settled and abs(state.velocities / self._rig.radian).max() > _MOVING:
            self._errors.append(abs(simulated.positions - state.positions) / self._rig.radian)
        if self._steps % horizon == 0:
            shadows.move_to(state)
            if len(self._errors) == self._errors.maxlen:
                self.change = self._likeliest_change()

    def close(self) -> None:
        self._shadows.close()

    def _likeliest_change(self) -> str:
        # A median over thirds, so that one bump is no change.
        thirds = np.array([each.mean(axis=0) for each in np.array_split(np.array(self._errors), 3)])
        thirds += _PLAIN_ERROR
        by_joint = np.median(thirds[:, 1:] / thirds[:, :1], axis=0)
        overall = np.median(thirds[:, 1:].sum(axis=2) / thirds[:, :1].sum(axis=2), axis=0)
        sensitivity = self._sensitivity
        shares = np.minimum(overall / sensitivity.of_all, by_joint.min(axis=1) / sensitivity.of_a_joint)
        likely = [change for change in np.argsort(shares)[:_NAMED] if shares[change] < 1]
        if not likely:
            return ""
        causes = " or with ".join(self._names[change] for change in likely)
        is_affected = by_joint[likely[0]] < sensitivity.of_all
        joints = ", ".join(np.array(self._rig.tree.names)[is_affected]) or "all joints"
        return f"it moves more as it would with {causes}, as shows at {joints}"


def _changes(rig: JointRig, values: Values) -> dict[str, Values]:
    """The common changes to a robot's `values`, by name.

    Servos hide their joints from each other, so each change is made to all joints at once.
    """
    tree = rig.tree
    limbs = tree.moving_mass
    strengths = ("gain",) if rig.control == "torque" else STRENGTHS
    changes = {
        "a weak or hot motor": {name: _WEAKER * values[name] for name in strengths},
        "more friction": {"friction": 2 * values["friction"] + 0.2 * values["load"]},
    }
    if rig.control == "position":
        changes["a lower gain, or a low battery"] = {"stiffness": _WEAKER * values["stiffness"]}
        changes["a loose joint"] = {"backlash": values["backlash"] + _PLAY * rig.radian}
    if rig.feet:
        load = _LOAD * (limbs + tree.trunk.kilograms)
        changes["a load"] = {"trunk_payload": values["trunk_payload"] + load}
    elif rig.spec.model:
        changes["a load"] = {"payload": values["payload"] + _LOAD * limbs * tree.ends / tree.ends.sum()}
    return changes
