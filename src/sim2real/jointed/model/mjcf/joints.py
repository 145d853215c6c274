"""Read a compiled model's hinges and slides, with what drives each and what it follows."""

import math
from collections.abc import Sequence
from typing import Any

import mujoco

from sim2real.core.errors import InputError
from sim2real.jointed.model.mjcf import actuators, mechanisms, topology
from sim2real.jointed.model.notices import tell
from sim2real.jointed.model.parts import Joint


def joints_of(model: Any, commanded: Sequence[str]) -> dict[int, Joint]:
    """Each hinge and slide, by its id. `commanded` is `robot.joints`, which may be empty."""
    listed = _ids(model, commanded)
    leads = leads_of(model, commanded)
    drives = actuators.drives_of(model, leads)
    others = _other_actuators(model, leads, drives)
    driven = {drive.joint for drive in drives} | others.keys()
    chained = set[int]().union(*mechanisms.closed_chains(model)) & leads.keys()
    if chained and not (driven or listed):
        raise InputError("the model has a closed chain and no actuators, so list its motors in robot.joints")

    joints = {}
    for number, lead in mechanisms.with_chain_leads(model, leads, driven | set(listed)).items():
        joint = _joint(model, number)
        own = [drive for drive in drives if drive.joint == number]
        if own:
            joint = actuators.actuated(joint, model, own)
            if number in others:
                tell(f"{joint.name} is simulated without its further actuator '{others[number]}'")
        elif number in others:
            joint = joint._replace(actuator="other")
        if lead.leader != number:
            leader = model.joint(lead.leader).name
            joint = joint._replace(leader=leader, multiplier=lead.multiplier, offset=lead.offset)
        first = leads[number].leader
        if driven:
            is_passive = first not in driven
        else:  # such a model does not say where its motors are
            is_passive = bool(listed) and first not in listed and (number in chained or joint.spring > 0)
        joints[number] = joint._replace(is_passive=is_passive)
    return joints


def leads_of(model: Any, commanded: Sequence[str]) -> dict[int, mechanisms.Lead]:
    """The leads of the joint equalities. A commanded joint leads, or else one with an actuator of its own."""
    moved = [actuators.joints_moved_by(model, each) for each in actuators.enabled_actuators(model)]
    motorised = [min(joints) for joints in moved if len(joints) == 1]
    return mechanisms.equality_leads(model, [*_ids(model, commanded), *motorised])


def _ids(model: Any, names: Sequence[str]) -> list[int]:
    """Of those that are hinges or slides. The rig refuses any other name."""
    ids = {model.joint(joint).name: joint for joint in topology.scalar_joints(model)}
    return [ids[name] for name in names if name in ids]


def _other_actuators(
    model: Any, leads: dict[int, mechanisms.Lead], drives: list[actuators.JointDrive]
) -> dict[int, str]:
    """By joint, the name of an actuator on it that is none of `drives`, such as a muscle."""
    understood = {drive.actuator for drive in drives}
    return {
        leads[joint].leader: model.actuator(actuator).name or str(actuator)
        for actuator in actuators.enabled_actuators(model)
        if actuator not in understood
        for joint in actuators.joints_moved_by(model, actuator) & leads.keys()
    }


def _joint(model: Any, number: int) -> Joint:
    def unless_disabled(flag: Any, value: float) -> float:
        return 0.0 if model.opt.disableflags & int(flag) else float(value)

    flags = mujoco.mjtDisableBit
    name = model.joint(number).name
    dof = model.jnt_dofadr[number]
    low, high = model.jnt_range[number].tolist() if model.jnt_limited[number] else (-math.inf, math.inf)
    joint = Joint(
        name=name,
        slides=bool(model.jnt_type[number] == topology.SLIDE),
        low=low,
        high=high,
        viscous=unless_disabled(flags.mjDSBL_DAMPER, model.dof_damping[dof]),
        friction=unless_disabled(flags.mjDSBL_FRICTIONLOSS, model.dof_frictionloss[dof]),
        armature=float(model.dof_armature[dof]),
        spring=unless_disabled(flags.mjDSBL_SPRING, model.jnt_stiffness[number]),
        spring_rest=float(model.qpos_spring[model.jnt_qposadr[number]]),
    )
    if model.jnt_actfrclimited[number]:
        return actuators.with_efforts_within(joint, *model.jnt_actfrcrange[number])
    return joint
