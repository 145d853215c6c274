"""The user's own model, with a grounding's values written into it.

Its positions, and the controls of its servos, count as the robot's own do.
"""

from typing import NamedTuple

import numpy as np

from sim2real.jointed.grounding import findings
from sim2real.jointed.parameters import LEARNED, PARAMETERS, Values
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


def exported_model(rig: JointRig, values: Values, trunk: Values) -> ExportedModel:
    """The model with one robot's `values`. `trunk` is empty, unless its base floats."""
    from sim2real.jointed.engines.mujoco_export import fitted_mjcf

    lacks = [name for name in LACKING if (values[name] != PARAMETERS[name].neutral).any()]
    if any(values[name].any() for name in LEARNED):
        lacks.append("the learned part")
    mjcf = fitted_mjcf(rig, exportable(values) | trunk)
    return ExportedModel(mjcf, findings.by_joint(values, rig), findings.units(rig), lacks)


def exportable(values: Values) -> Values:
    """The values without what MuJoCo lacks. The friction that grows with load is taken at the usual load."""
    friction = values["friction"] + values["load_friction"] * values["load"]
    neutral = {name: np.full_like(friction, PARAMETERS[name].neutral) for name in LACKING}
    return values | neutral | dict.fromkeys(LEARNED, np.zeros_like(friction)) | {"friction": friction}
