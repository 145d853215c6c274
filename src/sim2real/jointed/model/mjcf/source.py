"""The user's model as an `MjSpec`, whichever kind of file it is."""

from typing import Any

from sim2real.core.errors import InputError
from sim2real.jointed.model.mjcf import from_urdf
from sim2real.jointed.model.mjcf.loading import read_mjcf
from sim2real.jointed.model.stored import is_a_policy
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.spec import JointedSpec
from sim2real.models import files


def read_spec(robot: JointedSpec, with_looks: bool) -> tuple[Any, Any]:
    """A fresh `MjSpec` that the caller may edit, and its `MjModel`. A URDF's looks are slow to read."""
    if robot.model and is_a_policy(robot.model):
        raise InputError(
            "a simulator needs the model's own file, which is not here: give --set robot.model=PATH"
        )
    if robot.model and files.is_mjcf(robot.model):
        return read_mjcf(robot.model)
    if robot.model:
        spec = from_urdf.spec_of(files.read(robot.model, robot.arguments), robot.model, with_looks)
    else:
        spec = from_urdf.spec_of_servos(robot.joints, Tree.of_servos(robot.joints).trunk)
    try:
        return spec, spec.compile()
    except ValueError as error:
        raise InputError(f"MuJoCo cannot simulate {robot.model}: {error}") from error
