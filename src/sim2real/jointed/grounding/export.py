"""The user's own model, with a grounding's values written into it.

Its positions, and the controls of its servos, count as the robot's own do.
"""

from typing import Any, NamedTuple

import numpy as np

from sim2real.jointed.actuator_model import LEARNED
from sim2real.jointed.grounding import findings
from sim2real.jointed.parameters import PARAMETERS, Values
from sim2real.jointed.rig import JointRig

LACKING = ("max_rate", "backlash", "dead_band", "no_load_speed", "load_friction", "stiction", "sag")
"""Parameters that MuJoCo's actuators do not have."""


class ExportedModel(NamedTuple):
    """A grounded robot, for other people's simulators."""

    mjcf: str
    joints: dict[str, dict[str, float | None]]
    """Each one's parameters."""
    units: dict[str, str]
    lacks: list[str]
    """What the grounding has, and the MJCF cannot say."""
    actuators: dict[str, Any]
    """All of it, with the ensemble, as `integrations.mjlab` reads it."""


def exported_model(rig: JointRig, sets: list[Values], trunk: Values) -> ExportedModel:
    """`sets` are the fit and its members. `trunk` is empty, unless the base floats."""
    from sim2real.jointed.engines.mujoco_export import fitted_mjcf

    values = sets[0]
    names = rig.tree.names
    actuators = {
        "joints": names,
        "controls": rig.controls,
        "signs": [rig.spec.signs.get(name, 1) for name in names],
        "zeros": [rig.spec.zeros.get(name, 0.0) for name in names],
        "parameters": {name: [each[name].tolist() for each in sets] for name in values},
    }
    lacks = [name for name in LACKING if (values[name] != PARAMETERS[name].neutral).any()]
    if any(values[name].any() for name in LEARNED):
        lacks.append("the learned part")
    mjcf = fitted_mjcf(rig, exportable(values) | trunk)
    return ExportedModel(mjcf, findings.by_joint(values, rig), findings.units(rig), lacks, actuators)


def exportable(values: Values) -> Values:
    """The values without what MuJoCo lacks. The friction that grows with load is taken at the usual load."""
    friction = values["friction"] + values["load_friction"] * values["load"]
    neutral = {name: np.full_like(friction, PARAMETERS[name].neutral) for name in LACKING}
    return values | neutral | dict.fromkeys(LEARNED, np.zeros_like(friction)) | {"friction": friction}
