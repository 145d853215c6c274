"""The joints' least-squares problem: what their residuals cost, and which joints feel which parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sim2real.grounding.losses import Laplace
from sim2real.grounding.priors import Prior
from sim2real.grounding.solver import Problem, Solution, solve
from sim2real.jointed.grounding.windows import Replayer, Windows
from sim2real.jointed.parameters import Values
from sim2real.jointed.rig import JointRig

LOSS = Laplace(samples_per_row=2, floor=1e-4)
"""A window holds about two independent samples of a joint, and no encoder shows less than 0.1 mrad."""

CLEAR_GAIN = 0.03
"""The fall in a joint's log error that is worth a further part of the model."""

DECISIVE_GAIN = 0.25
"""The same, summed over the joints, that overrules the model on a sign or a zero."""

_MOST_SAMPLES = 100  # of a joint. Most of a replay's error is the model's, and repeats in a longer log
_DIFFERENCE_STEP = 0.03  # wide enough to see past a joint's sticking and slipping
_TORQUES: dict[str, dict[str, tuple[str, ...]]] = {
    "position": {"stiffness": ("damping", "viscous", "armature", "friction")},
    "velocity": {"damping": ("viscous", "armature", "friction")},
    "torque": {},
}
"""Only the weight and inertia of its links tell a servo from one that has twice as much of each of these."""
_OF_LINKS = ("mass", "inertia", "payload", "zero")


@dataclass(frozen=True)
class Replays:
    """Some windows of a log, which values are fitted to and judged on."""

    replayer: Replayer
    windows: Windows

    def at_most(self, count: int) -> "Replays":
        return replace(self, windows=self.windows.at_most(count))

    def problem(self, priors: Mapping[str, Prior]) -> Problem:
        """To fit the parameters that have `priors`, so that the simulator replays the windows."""
        rows = len(self.windows.starts)
        samples = 1 / (1 / (LOSS.samples_per_row * rows) + 1 / _MOST_SAMPLES)
        return Problem(
            priors=priors,
            residuals=partial(self.replayer.errors, windows=self.windows),
            loss=replace(LOSS, samples_per_row=samples / rows),
            difference_step=_DIFFERENCE_STEP,
            patience=2,
            sparsity={name: _joints_affected(name, self.replayer.rig) for name in priors},
            scaled_with=_TORQUES[self.replayer.rig.control],
        )

    def solve(self, priors: Mapping[str, Prior], start: Values, iterations: int) -> Solution:
        return solve(self.problem(priors), start, iterations)

    def log_errors(self, sets: list[Values]) -> np.ndarray:
        """(set, joint) logarithms of the mean replay errors."""
        return LOSS.log_scales(self.replayer.errors(sets, self.windows))


def is_decisively_better(solution: Solution, other: Solution) -> bool:
    gain = LOSS.log_scales(other.residuals).sum() - LOSS.log_scales(solution.residuals).sum()
    return bool(gain > DECISIVE_GAIN)


def _joints_affected(parameter: str, rig: JointRig) -> np.ndarray:
    """(joint, joint): whether the first one's parameter moves the second by much.

    A link weighs on its whole limb. A servo hides its neighbours' actuators, and torque control does not.
    """
    tree = rig.tree
    if parameter in _OF_LINKS or rig.control == "torque":
        limbs = np.array([tree.lineage(number)[-1] for number in tree.numbers])
        return limbs[:, None] == limbs
    return np.eye(len(tree.names), dtype=bool)
