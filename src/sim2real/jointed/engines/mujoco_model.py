"""The user's `MjSpec`, made ready for a rig and compiled.

Its links, tendons, linkages, springs and contacts stay as they are. Its actuators give way to our actuator
model, which has their gains. What moves nothing, such as looks and sensors, is left out for speed.
"""

import copy
from typing import Any
from weakref import WeakKeyDictionary

import mujoco
import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.engines import mujoco_scene
from sim2real.jointed.model.mjcf import editing, topology
from sim2real.jointed.model.mjcf.source import read_spec
from sim2real.jointed.model.parts import LEAST_INERTIA, LEAST_MASS, Body
from sim2real.jointed.model.places import carried
from sim2real.jointed.rig import JointRig

_ITERATIONS = 100  # MuJoCo's default. Files for MJX give as few as 1, which only suits their own time step
_LINE_SEARCHES = 50

_compiled = WeakKeyDictionary[JointRig, Any]()


def model_of(rig: JointRig, step: float) -> Any:
    """A rig's `MjModel`, with all that the robot touches. It is the caller's own copy."""
    if rig not in _compiled:
        try:
            _compiled[rig] = spec_of(rig).compile()
        except ValueError as error:
            raise InputError(f"MuJoCo cannot simulate {rig.spec.model} under this config: {error}") from error
    model = copy.copy(_compiled[rig])
    model.opt.timestep = step
    return model


def spec_of(rig: JointRig) -> Any:
    """A rig's `MjSpec`, with its joints locked, its scene attached, and no actuators."""
    spec, model = read_spec(rig.spec, with_looks=False)
    tree = rig.tree
    roots = [spec.bodies[root] for root in topology.robot_roots(model)]
    editing.pin_inertials(spec, model)
    configure(spec, model, rig)
    _set_options(spec)
    for joint in spec.joints:
        joint.actgravcomp = False  # no actuator of MuJoCo's is left to apply it
    for name in tree.names:
        spec.joint(name).damping[0] = 0  # the actuator model has it
        harden_friction(spec.joint(name))
    scene = mujoco_scene.SceneEditor(spec, model, rig)

    # From here on, the spec's ids are no longer the model's.
    for each in (*spec.keys, *spec.sensors, *spec.actuators, *spec.tuples):
        spec.delete(each)
    _lock(spec, model, rig)
    scene.clear()
    for root in roots:
        _mount(spec, root, rig)
    scene.furnish()
    for number in np.array(tree.numbers)[tree.ends]:
        body = tree.bodies[number]
        add_payload(spec, payload_name(body.joint.name), body, tree.tips[number], LEAST_MASS)
    spec.discard_visual()
    spec.fuse_static()
    return spec


def with_other_settings(model: Any) -> Any:
    """The same robot, under another integrator and cone of friction, and with joints that cannot creep."""
    model = copy.copy(model)
    options = model.opt
    if options.integrator == mujoco.mjtIntegrator.mjINT_IMPLICIT:
        options.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    else:
        options.integrator = mujoco.mjtIntegrator.mjINT_IMPLICIT
    if options.cone == mujoco.mjtCone.mjCONE_ELLIPTIC:
        options.cone = mujoco.mjtCone.mjCONE_PYRAMIDAL
    else:
        options.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    model.dof_solref[:] = editing.FIRM
    model.dof_solimp[:] = editing.HARD
    return model


def payload_name(joint: str) -> str:
    """The name of the point mass at the end of the limb whose last joint that is."""
    return f"simulated payload of {joint}"


def configure(spec: Any, model: Any, rig: JointRig) -> None:
    """Write into a spec what the config says of its joints' limits and of gravity. `model` is its own."""
    for name in rig.spec.limits:
        joint = rig.tree.joints[name]
        low, high = sorted(joint.sign * end + joint.zero for end in (joint.low, joint.high))
        editing.set_range(spec.joint(name), low, high)
    if rig.spec.gravity_compensated is not None:
        is_robots = topology.robot_bodies(model)
        for body in spec.bodies:
            if is_robots[body.id]:
                body.gravcomp = float(rig.spec.gravity_compensated)


def add_payload(spec: Any, name: str, body: Body, tip: np.ndarray, mass: float) -> None:
    """Fix a point mass to a link. The robot's controller does not know of it, so it keeps its weight."""
    position = carried(np.linalg.inv(body.place), tip)
    link = spec.joint(body.joint.name).parent
    has_fluid = spec.option.density or spec.option.viscosity  # which drags on a box of the same inertia
    moment = 0.0 if has_fluid else LEAST_INERTIA
    editing.add_point_mass(link, name, position, mass, moment)


def harden_friction(joint: Any) -> None:
    """Make a joint's dry friction hold without creeping, unless the model has friction of its own."""
    if not joint.frictionloss:
        joint.solref_friction = editing.FIRM
        joint.solimp_friction = editing.HARD


def _set_options(spec: Any) -> None:
    options = spec.option
    options.iterations = max(options.iterations, _ITERATIONS)
    options.ls_iterations = max(options.ls_iterations, _LINE_SEARCHES)
    options.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    options.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ISLAND)  # one robot is one island in any case
    if options.integrator == mujoco.mjtIntegrator.mjINT_RK4:  # a torque is held through a step in any case
        options.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    if options.disableflags & int(mujoco.mjtDisableBit.mjDSBL_FRICTIONLOSS):  # a grounding may find some
        options.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_FRICTIONLOSS)
        for each in (*spec.joints, *spec.tendons):
            each.frictionloss = 0
    # Our step may be longer than the file's.
    options.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_REFSAFE)


def _mount(spec: Any, root: Any, rig: JointRig) -> None:
    """Fix a root to the world, or set it free. A floating base starts where the tree has it."""
    for joint in root.joints:
        if joint.type == topology.FREE:
            spec.delete(joint)
    if rig.spec.base == "floating":
        editing.set_place(root, rig.tree.root)
    if rig.feet:
        root.add_freejoint()


def _lock(spec: Any, model: Any, rig: JointRig) -> None:
    """Hold each locked joint still. It is taken out of the model, unless something that moves needs it."""
    needed = {name for mechanism in rig.mechanisms for name in mechanism.joints}
    removable = rig.locked.keys() - needed
    removed = {
        name for name in removable if all(each.name in removable for each in spec.joint(name).parent.joints)
    }
    editing.repose(spec, model, {name: rig.locked[name] for name in removed})
    _remove_joints(spec, removed)
    for name, position in rig.locked.items():
        if name not in removed:
            editing.tie(spec, name, position - model.joint(name).qpos0[0])


def _remove_joints(spec: Any, names: set[str]) -> None:
    """Delete those joints, with the fixed tendons and the equalities that name them."""
    tendons = [tendon for tendon in spec.tendons if names & editing.coefficients_of(tendon).keys()]
    gone = {mujoco.mjtEq.mjEQ_JOINT: names, mujoco.mjtEq.mjEQ_TENDON: {tendon.name for tendon in tendons}}
    equalities = [each for each in spec.equalities if {each.name1, each.name2} & gone.get(each.type, set())]
    for each in (*equalities, *tendons, *(spec.joint(name) for name in sorted(names))):
        spec.delete(each)
