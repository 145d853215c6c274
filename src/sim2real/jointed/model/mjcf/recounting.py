"""Make a joint of an `MjSpec` count as the robot does, and leave the mechanism as it is."""

import copy
from typing import Any

import mujoco
import numpy as np

from sim2real.jointed.model.mjcf import editing
from sim2real.jointed.model.mjcf.mechanisms import closed_chains

_TENDON_FIELDS = (
    "name",
    "stiffness",
    "springlength",
    "springyield",
    "tensionref",
    "damping",
    "frictionloss",
    "solref_friction",
    "solimp_friction",
    "armature",
    "limited",
    "range",
    "margin",
    "solref_limit",
    "solimp_limit",
    "actfrclimited",
    "actfrcrange",
    "group",
)


def recount(spec: Any, model: Any, name: str, sign: float, zero: float) -> None:
    """Give a joint the position q, where it had sign · q + zero. `model` is the spec's, as it was compiled.

    Its actuators are the caller's to mend.
    """
    joint = spec.joint(name)
    shift = zero / editing.unit_of(joint)
    joint.axis = sign * joint.axis
    if zero and _may_be_redrawn(model, name):  # so that the model starts at the robot's zero
        editing.repose(spec, model, {name: model.joint(name).qpos0[0] + zero})
        joint.ref = sign * joint.ref
    else:
        joint.ref = sign * (joint.ref - shift)
    joint.springref = sign * (joint.springref - shift)
    if joint.range.any():
        joint.range = np.sort(sign * (joint.range - shift))
    for key in spec.keys:
        key.qpos = _recounted(key.qpos, model.joint(name).qposadr[0], sign, zero)
        key.qvel = _recounted(key.qvel, model.joint(name).dofadr[0], sign, 0.0)
    for equality in spec.equalities:  # whose polynomials are of distances from `ref`
        if equality.type == mujoco.mjtEq.mjEQ_JOINT:
            if equality.name1 == name:
                equality.data[:5] *= sign
            if equality.name2 == name:
                equality.data[:5] *= sign ** np.arange(5)
    for tendon in spec.tendons:
        if name in editing.coefficients_of(tendon):
            _recount_tendon(spec, tendon, name, sign, zero)


def _may_be_redrawn(model: Any, name: str) -> bool:
    """Whether a joint is alone on its body, and in no equality, which would be taken from the new pose."""
    joint = model.joint(name)
    geared = model.eq_type == mujoco.mjtEq.mjEQ_JOINT
    tied = {*model.eq_obj1id[geared], *model.eq_obj2id[geared]}.union(*closed_chains(model))
    return model.body_jntnum[joint.bodyid[0]] == 1 and joint.id not in tied


def _recounted(values: Any, address: int, sign: float, zero: float) -> np.ndarray:
    """A keyframe's, which may stop short of the address."""
    values = np.array(values)
    if address < len(values):
        values[address] = sign * (values[address] - zero)
    return values


def _recount_tendon(spec: Any, tendon: Any, name: str, sign: float, zero: float) -> None:
    coefficients = editing.coefficients_of(tendon)
    shortening = coefficients[name] * zero
    if tendon.range.any():
        tendon.range -= shortening
    # -1 stands for the length with every joint at its `springref`.
    tendon.springlength = np.where(tendon.springlength == -1, -1, tendon.springlength - shortening)
    if sign < 0:  # a coefficient cannot be edited, so the tendon is made anew
        coefficients[name] *= sign
        fields = {field: copy.copy(getattr(tendon, field)) for field in _TENDON_FIELDS}
        spec.delete(tendon)
        remade = spec.add_tendon()
        for field, value in fields.items():
            setattr(remade, field, value)
        for joint, coefficient in coefficients.items():
            remade.wrap_joint(joint, coefficient)
