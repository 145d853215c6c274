"""Read a compiled model's actuators in the units of the joints that they drive."""

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np

from sim2real.jointed.model.mjcf import topology
from sim2real.jointed.model.mjcf.mechanisms import Lead
from sim2real.jointed.model.parts import Joint

_ON_A_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
_FILTERS = (int(mujoco.mjtDyn.mjDYN_FILTER), int(mujoco.mjtDyn.mjDYN_FILTEREXACT))


class JointDrive(NamedTuple):
    """An actuator that is a motor or a PD servo of one joint, directly or through a fixed tendon."""

    actuator: int
    joint: int
    kind: str
    """position, velocity or torque."""
    gear: float
    length: float
    """The actuator's length is the joint's position times the one, plus the other."""
    stiffness: float
    damping: float
    """At the joint."""
    scale: float
    shift: float
    """The joint's command is the actuator's control times the one, plus the other."""
    gain: float = 1.0
    bias: float = 0.0
    """Its target is that command times the one, plus the other."""

    def command(self, control: np.ndarray) -> np.ndarray:
        return self.scale * control + self.shift

    def control(self, command: np.ndarray) -> np.ndarray:
        return (command - self.shift) / self.scale


def enabled_actuators(model: Any) -> list[int]:
    """Those whose group is not disabled."""
    groups = model.actuator_group.tolist()
    return [each for each, group in enumerate(groups) if not model.opt.disableactuator >> max(group, 0) & 1]


def joints_moved_by(model: Any, actuator: int) -> set[int]:
    """The joints that an actuator exerts anything on."""
    kind = model.actuator_trntype[actuator]
    target, reference = model.actuator_trnid[actuator].tolist()
    if kind in _ON_A_JOINT:
        return {target}
    if kind == mujoco.mjtTrn.mjTRN_TENDON:
        return topology.tendon_joints(model, target)
    if kind == mujoco.mjtTrn.mjTRN_BODY:  # adhesion
        return set()
    anchor = model.site_bodyid[reference] if reference >= 0 else 0
    return topology.joints_between(model, [model.site_bodyid[target], anchor])


def drives_of(model: Any, leads: dict[int, Lead]) -> list[JointDrive]:
    """The enabled actuators that our actuator model can stand for."""
    drives = (_drive(model, actuator, leads) for actuator in enabled_actuators(model))
    return [drive for drive in drives if drive]


def actuated(joint: Joint, model: Any, drives: list[JointDrive]) -> Joint:
    """A joint with the gains, limits and delays of its `drives`, which add up."""
    main = main_drive(drives)
    actuator = main.actuator
    viscous = joint.viscous
    armature = joint.armature
    damping = 0.0
    for drive in drives:
        viscous += drive.gear**2 * model.actuator_damping[drive.actuator]
        armature += drive.gear**2 * model.actuator_armature[drive.actuator]
        if drive.kind == "torque":  # a motor's back-EMF
            viscous += drive.damping
        else:
            damping += drive.damping
    is_filtered = model.actuator_dyntype[actuator] in _FILTERS
    joint = joint._replace(
        actuator=main.kind,
        stiffness=sum(drive.stiffness for drive in drives),
        damping=damping,
        viscous=float(viscous),
        armature=float(armature),
        gain=main.gain,
        bias=main.bias,
        delay=float(model.actuator_delay[actuator]),
        lag=float(model.actuator_dynprm[actuator, 0]) if is_filtered else 0.0,
    )
    least, most = np.sum([_effort_range(model, drive) for drive in drives], axis=0)
    joint = with_efforts_within(joint, least, most)
    low, high = _command_range(model, main)
    if main.kind == "position":
        return joint._replace(soft_low=low, soft_high=high)
    if main.kind == "velocity":
        return joint._replace(max_speed=max(-low, high))
    return joint


def main_drive(drives: list[JointDrive]) -> JointDrive:
    """Of one joint's drives, the one that takes its commands."""
    return min(drives, key=lambda drive: ("position", "velocity", "torque").index(drive.kind))


def with_efforts_within(joint: Joint, low: float, high: float) -> Joint:
    """A joint whose effort is held to that range too."""
    backward = float(min(-low, joint.max_effort * joint.backward_share))
    forward = float(min(high, joint.max_effort * joint.forward_share))
    most = max(backward, forward)
    if not 0 < most < math.inf:
        return joint._replace(max_effort=most)
    return joint._replace(max_effort=most, backward_share=backward / most, forward_share=forward / most)


def _drive(model: Any, actuator: int, leads: dict[int, Lead]) -> JointDrive | None:
    coefficients = _coefficients(model, actuator)
    law = _law(model, actuator)
    if law is None or not coefficients or not coefficients.keys() <= leads.keys():
        return None
    leaders = {leads[joint].leader for joint in coefficients}
    gear = sum(share * leads[joint].multiplier for joint, share in coefficients.items())
    length = sum(share * leads[joint].offset for joint, share in coefficients.items())
    if len(leaders) > 1 or not gear:
        return None
    gain, bias, kp, kv = law
    if kp > 0:
        kind = "position"
        scale = gain / kp / gear
        shift = (bias / kp - length) / gear
    elif kv > 0 and _is_near_one(gain / kv):
        kind = "velocity"
        scale = gain / kv / gear
        shift = bias / kv / gear
    else:
        kind = "torque"
        scale = gain * gear
        shift = bias * gear
    drive = JointDrive(actuator, leaders.pop(), kind, gear, length, gear**2 * kp, gear**2 * kv, scale, shift)
    if gear == 1 and _is_near_one(scale):
        return drive._replace(scale=1.0, shift=0.0, gain=scale, bias=shift)
    return drive


def _is_near_one(ratio: float) -> bool:
    """Whether it is a fault of a servo, such as a grounding finds, and not a change of units."""
    return 0.5 < ratio < 2


def _coefficients(model: Any, actuator: int) -> dict[int, float]:
    """How much each joint adds to an actuator's length, if that is linear in them."""
    target = int(model.actuator_trnid[actuator, 0])
    gear = float(model.actuator_gear[model.actuator_outadr[actuator], 0])
    if model.actuator_trntype[actuator] in _ON_A_JOINT:
        return {target: gear}
    if model.actuator_trntype[actuator] == mujoco.mjtTrn.mjTRN_TENDON:
        return {joint: gear * share for joint, share in topology.fixed_tendon(model, target).items()}
    return {}


def _law(model: Any, actuator: int) -> tuple[float, float, float, float] | None:
    """The gain, bias, kp and kv of a force of gain · control + bias - kp · length - kv · speed."""
    dynamics = model.actuator_dyntype[actuator]
    is_stateless = dynamics == mujoco.mjtDyn.mjDYN_NONE or dynamics in _FILTERS
    if not is_stateless or model.actuator_plugin[actuator] >= 0:
        return None
    if model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE:
        bias, kp, kv = (model.actuator_biasprm[actuator, :3] * [1, -1, -1] + 0.0).tolist()
    elif model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_NONE:
        bias = kp = kv = 0.0
    else:
        return None
    gain = float(model.actuator_gainprm[actuator, 0])
    if model.actuator_gaintype[actuator] == mujoco.mjtGain.mjGAIN_PID and not gain:  # no integral action
        return kp or kv or 1.0, bias, kp, kv
    if model.actuator_gaintype[actuator] == mujoco.mjtGain.mjGAIN_FIXED and gain and min(kp, kv) >= 0:
        return gain, bias, kp, kv
    return None


def _command_range(model: Any, drive: JointDrive) -> tuple[float, float]:
    control = model.actuator_ctrladr[drive.actuator]
    if not model.actuator_ctrllimited[control]:
        return -math.inf, math.inf
    low, high = np.sort(drive.command(model.actuator_ctrlrange[control])).tolist()
    return low, high


def _effort_range(model: Any, drive: JointDrive) -> tuple[float, float]:
    low, high = _command_range(model, drive) if drive.kind == "torque" else (-math.inf, math.inf)
    if model.actuator_forcelimited[drive.actuator]:
        least, most = np.sort(drive.gear * model.actuator_forcerange[drive.actuator])
        low = max(low, least)
        high = min(high, most)
    return low, high
