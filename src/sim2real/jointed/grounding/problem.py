"""The joints' least-squares problem: what their residuals cost, and which joints feel which parameters."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from sim2real.grounding.losses import Laplace
from sim2real.grounding.priors import Prior
from sim2real.grounding.solver import Problem
from sim2real.jointed.grounding.windows import Replayer, Windows
from sim2real.jointed.rig import JointRig

LOSS = Laplace(samples_per_row=2, floor=1e-4)
"""A window holds about two independent samples of a joint, and no encoder shows less than 0.1 mrad."""

_DIFFERENCE_STEP = 0.03  # wide enough to see past a joint's sticking and slipping
_OF_LINKS = ("mass", "inertia", "payload", "zero")


def replay_problem(replayer: Replayer, windows: Windows, priors: Mapping[str, Prior]) -> Problem:
    """To fit the parameters that have `priors`, so that the simulator replays the `windows`."""
    return Problem(
        priors=priors,
        residuals=partial(replayer.errors, windows=windows),
        loss=LOSS,
        difference_step=_DIFFERENCE_STEP,
        patience=2,
        sparsity={name: _joints_affected(name, replayer.rig) for name in priors},
    )


def _joints_affected(parameter: str, rig: JointRig) -> np.ndarray:
    """(joint, joint): whether the first one's parameter moves the second by much.

    A link weighs on its whole limb. A servo hides its neighbours' actuators, and torque control does not.
    """
    tree = rig.tree
    if parameter in _OF_LINKS or rig.spec.control == "torque":
        limbs = np.array([tree.lineage(number)[-1] for number in tree.numbers])
        return limbs[:, None] == limbs
    return np.eye(len(tree.names), dtype=bool)
