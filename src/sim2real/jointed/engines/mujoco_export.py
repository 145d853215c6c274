"""Write one robot's fitted values into the user's `MjSpec`, and give it back as an MJCF."""

import math
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.actuator_model import effort_range
from sim2real.jointed.engines import mujoco_model
from sim2real.jointed.engines.mujoco_links import fitted_inertials
from sim2real.jointed.model.mjcf import actuators, editing, topology
from sim2real.jointed.model.mjcf.actuators import JointDrive
from sim2real.jointed.model.mjcf.joints import leads_of
from sim2real.jointed.model.mjcf.recounting import recount
from sim2real.jointed.model.mjcf.source import read_spec
from sim2real.jointed.model.notices import tell
from sim2real.jointed.model.parts import Joint
from sim2real.jointed.parameters import UNLIMITED, Values
from sim2real.jointed.rig import JointRig

_Parameters = dict[str, float]
"""One joint's."""

_DIRECT = JointDrive(
    actuator=-1, joint=-1, kind="", gear=1, length=0, stiffness=0, damping=0, scale=1, shift=0
)


def fitted_mjcf(rig: JointRig, values: Values) -> str:
    """The text of the model. Its assets are named by absolute folders, so it may be written anywhere."""
    spec, model = read_spec(rig.spec, with_looks=True)
    tree = rig.tree
    by_joint = {
        name: {key: float(each[column]) for key, each in values.items() if np.ndim(each)}
        for column, name in enumerate(tree.names)
    }
    original = _drives_by_joint(model, rig)
    _pin_control_ranges(spec, model)
    _write_masses(spec, model, rig, values)
    mujoco_model.configure(spec, model, rig)
    for name, own in by_joint.items():
        joint = tree.joints[name]
        _write_joint(spec.joint(name), own)
        recount(spec, model, name, joint.sign * own["sign"], joint.zero + joint.sign * own["zero"])
    _hold_locked_joints(spec, model, rig)
    if rig.feet:
        _set_free(spec, model, rig)
    for column in np.flatnonzero(tree.ends & (values["payload"] > 0)):
        number = tree.numbers[column]
        name = f"{tree.names[column]} payload"
        name = "" if spec.body(name) else name  # a model that was exported before may have one
        mujoco_model.add_payload(
            spec, name, tree.bodies[number], tree.tips[number], values["payload"][column]
        )
    _write_actuators(spec, rig, by_joint, original)
    _choose_integrator(spec, rig, values)
    return _text_of(spec, rig)


def _pin_control_ranges(spec: Any, model: Any) -> None:
    """Write down each `ctrlrange` that is inherited from a joint, whose range is about to change."""
    for actuator in spec.actuators:
        if actuator.inheritrange and actuator.dyntype != mujoco.mjtDyn.mjDYN_INTEGRATOR:
            actuator.inheritrange = 0
            actuator.ctrlrange = model.actuator_ctrlrange[model.actuator_ctrladr[actuator.id]]


def _write_masses(spec: Any, model: Any, rig: JointRig, values: Values) -> None:
    editing.pin_inertials(spec, model)
    batch = {name: np.asarray(each)[None] for name, each in values.items()}
    masses, moments, centres = fitted_inertials(model, rig.tree, batch, with_trunk=bool(rig.feet))
    for body in spec.bodies[1:]:
        body.mass = masses[0, body.id]
        body.inertia = moments[0, body.id]
        body.ipos = centres[0, body.id]


def _write_joint(joint: Any, own: _Parameters) -> None:
    if own["friction"]:
        mujoco_model.harden_friction(joint)
    joint.armature = own["armature"]
    joint.frictionloss = own["friction"]
    joint.damping[0] = max(0, own["viscous"])
    if joint.actfrcrange.any() and 0 < own["max_effort"] < UNLIMITED:
        joint.actfrcrange = _efforts(own)


def _efforts(own: _Parameters) -> np.ndarray:
    return np.array(effort_range({name: np.array(value) for name, value in own.items()}))


def _hold_locked_joints(spec: Any, model: Any, rig: JointRig) -> None:
    """Hold by an equality each locked joint that has neither an actuator of its own nor a leader."""
    for name, position in rig.locked.items():
        joint = rig.model_tree.joints[name]
        if not (joint.actuator or joint.leader):
            editing.tie(spec, name, position - model.joint(name).qpos0[0])


def _set_free(spec: Any, model: Any, rig: JointRig) -> None:
    """Give a free joint to a trunk that has none, high enough for its stance."""
    root = spec.bodies[topology.robot_roots(model)[0]]
    if root.joints:
        return
    place = rig.tree.root.copy()
    place[2, 3] -= rig.points(rig.home_positions[None])[..., 2].min() - max(foot.radius for foot in rig.feet)
    editing.set_place(root, place)
    root.add_freejoint()
    start = [*root.pos, *root.quat]
    for key in spec.keys:
        key.qpos = [*start, *key.qpos]
        key.qvel = [*np.zeros(6), *key.qvel]


def _drives_by_joint(model: Any, rig: JointRig) -> dict[str, list[JointDrive]]:
    drives = actuators.drives_of(model, leads_of(model, rig.spec.joints))
    return {name: [each for each in drives if each.joint == model.joint(name).id] for name in rig.tree.names}


def _write_actuators(
    spec: Any, rig: JointRig, by_joint: dict[str, _Parameters], original: dict[str, list[JointDrive]]
) -> None:
    """Give the fitted law to each joint's own actuator, or to a new one where it has none."""
    model = spec.compile()
    recounted = _drives_by_joint(model, rig)
    superseded = _other_actuators(spec, model, rig, recounted)
    controls = dict(zip(rig.tree.names, rig.controls, strict=True))
    for name, own in by_joint.items():
        control = controls[name]
        if original[name]:
            _silence(spec, original[name], name)
            before = actuators.main_drive(original[name])
            now = next(each for each in recounted[name] if each.actuator == before.actuator)
            # Its gear is as the joint now counts. Its controls keep their units, such as 0 to 255.
            drive = now._replace(kind=before.kind, scale=before.scale, shift=before.shift)
            actuator = spec.actuators[drive.actuator]
            if drive.kind == control:
                _recount_controls(spec, model, drive, rig.tree.joints[name], name in rig.spec.limits)
            else:
                tell(f"the model's {drive.kind} actuators are exported under {control} control")
                drive = drive._replace(kind=control, scale=1.0, shift=0.0)
                actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_FALSE
            _write_law(actuator, drive, own, spec.option.timestep)
        elif own["max_effort"]:
            drive = _DIRECT._replace(kind=control)
            _write_law(_add_actuator(spec, name), drive, own, spec.option.timestep)
    for actuator in superseded:
        tell(f"the actuator '{actuator.name}' gives way to a fitted servo, and keyframes lose their controls")
        spec.delete(actuator)
        for key in spec.keys:
            key.ctrl = []
            key.act = []


def _other_actuators(spec: Any, model: Any, rig: JointRig, drives: dict[str, list[JointDrive]]) -> list[Any]:
    """The actuators that are all that drives a commanded joint, and cannot take its fitted law."""
    undriven = {model.joint(name).id for name in rig.tree.names if not drives[name]}
    return [
        spec.actuators[each]
        for each in actuators.enabled_actuators(model)
        if actuators.joints_moved_by(model, each) & undriven
    ]


def _silence(spec: Any, drives: list[JointDrive], joint: str) -> None:
    """Take from a joint's actuators all that its fitted values include."""
    if len(drives) > 1:
        tell(f"one of the actuators of {joint} is exported with the gains of them all")
    for drive in drives:
        actuator = spec.actuators[drive.actuator]
        if drive.kind != "torque":
            actuator.gainprm[0] = 0
        actuator.biasprm[:3] = 0
        actuator.damping[0] = 0
        actuator.armature = 0


def _add_actuator(spec: Any, joint: str) -> Any:
    is_taken = any(actuator.name == joint for actuator in spec.actuators)
    actuator = spec.add_actuator(name="" if is_taken else joint, target=joint)
    actuator.trntype = mujoco.mjtTrn.mjTRN_JOINT
    actuator.gear[0] = 1
    actuator.inheritrange = 0
    actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_FALSE
    return actuator


def _recount_controls(spec: Any, model: Any, drive: JointDrive, joint: Joint, has_new_limits: bool) -> None:
    """Put an actuator's `ctrlrange` and its keyframes' controls in the config's signs, zeros and limits."""
    actuator = spec.actuators[drive.actuator]
    address = model.actuator_ctrladr[drive.actuator]
    zero = joint.zero if drive.kind == "position" else 0.0
    if has_new_limits and drive.kind == "position":
        _limit_controls(actuator, drive.control(np.array([joint.low, joint.high])))
    elif model.actuator_ctrllimited[address]:
        _limit_controls(actuator, drive.control(joint.sign * (drive.command(actuator.ctrlrange) - zero)))
    for key in spec.keys:
        controls = np.array(key.ctrl)
        if address < len(controls):
            controls[address] = drive.control(joint.sign * (drive.command(controls[address]) - zero))
            key.ctrl = controls


def _limit_controls(actuator: Any, ends: np.ndarray) -> None:
    if np.isfinite(ends).all():
        actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_TRUE
        actuator.ctrlrange = np.sort(ends)
    else:
        actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_FALSE


def _write_law(actuator: Any, drive: JointDrive, own: _Parameters, timestep: float) -> None:
    """Make an actuator exert the fitted torque at its joint, through the drive's gear and units."""
    strength = {"position": own["stiffness"], "velocity": own["damping"], "torque": 1.0}[drive.kind]
    damping = own["damping"] + min(0, own["viscous"])  # a joint's own damping cannot be negative
    at_rest = (
        strength * (own["gain"] * drive.shift + own["offset"]) + own["stiffness"] * drive.length / drive.gear
    )
    if actuator.gaintype == mujoco.mjtGain.mjGAIN_PID:  # of its inputs, only the command is left
        actuator.ctrlspec = 0
    actuator.gaintype = mujoco.mjtGain.mjGAIN_FIXED
    actuator.gainprm[:3] = (strength * own["gain"] * drive.scale / drive.gear, 0, 0)
    actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
    actuator.biasprm[:3] = (at_rest / drive.gear, -own["stiffness"] / drive.gear**2, -damping / drive.gear**2)
    actuator.forcelimited = mujoco.mjtLimited.mjLIMITED_FALSE
    if not own["max_effort"]:
        actuator.gainprm[0] = 0
        actuator.biasprm[:3] = 0
    elif own["max_effort"] < UNLIMITED:
        actuator.forcelimited = mujoco.mjtLimited.mjLIMITED_TRUE
        actuator.forcerange = np.sort(_efforts(own) / drive.gear)
    actuator.delay = own["delay"]
    if own["delay"]:
        actuator.nsample = 2 + math.ceil(own["delay"] / timestep)
        actuator.interp = 1
    if own["lag"] or actuator.dyntype != mujoco.mjtDyn.mjDYN_NONE:
        actuator.dyntype = mujoco.mjtDyn.mjDYN_FILTEREXACT
        actuator.dynprm[0] = max(own["lag"], mujoco.mjMINVAL)
        actuator.actearly = True
        actuator.actdim = -1


def _choose_integrator(spec: Any, rig: JointRig, values: Values) -> None:
    """Keep the file's, unless it takes a servo's damping explicitly and would not be stable at that."""
    model = spec.compile()
    mobilities = np.array([model.joint(name).invweight0[0] for name in rig.tree.names])
    is_stiff = (spec.option.timestep * values["damping"] * mobilities > 1).any()
    is_explicit = spec.option.integrator in (mujoco.mjtIntegrator.mjINT_EULER, mujoco.mjtIntegrator.mjINT_RK4)
    if not rig.tree.timestep:
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    elif is_stiff and is_explicit:
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        tell("the exported model has the integrator implicitfast, as its own is unstable at these gains")


def _text_of(spec: Any, rig: JointRig) -> str:
    """The spec as XML, which is first shown to load from any folder."""
    try:
        editing.anchor_assets(spec, rig.spec.model.parent if rig.spec.model else Path())
        spec.compile()
        text = f"<!-- Exported by sim2real, with the values that it fitted. -->\n{spec.to_xml()}"
        mujoco.MjModel.from_xml_string(text)
    except ValueError as error:
        raise InputError(f"MuJoCo cannot write {rig.spec.model} with its fitted values: {error}") from error
    return text
