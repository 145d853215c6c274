"""The grounded model as an MJCF, with MuJoCo's own actuators."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sim2real.jointed.grounding import findings
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.parameters import LEARNED, PARAMETERS, UNLIMITED, Values, laden
from sim2real.jointed.rig import JointRig
from sim2real.models.description import Mass

LACKING = ("max_rate", "backlash", "dead_band", "no_load_speed", "load_friction")
"""Parameters that MuJoCo's actuators do not have."""

_STEP = 0.002  # seconds


class ExportedModel(NamedTuple):
    """A grounded robot, for other people's simulators."""

    mjcf: str
    joints: dict[str, dict[str, float | None]]
    """Each one's parameters."""
    units: dict[str, str]
    lacks: list[str]
    """What the grounding has, and the MJCF cannot say."""


def exported_model(rig: JointRig, values: Values, trunk: Values) -> ExportedModel:
    lacks = [name for name in LACKING if (values[name] != PARAMETERS[name].neutral).any()]
    if any(values[name].any() for name in LEARNED):
        lacks.append("the learned part")
    mjcf = mjcf_of(rig, values, trunk or None)
    return ExportedModel(mjcf, findings.by_joint(values, rig), findings.units(rig), lacks)


def exportable(values: Values) -> Values:
    """Without those, or the learned part. The friction that grows with load is taken at the usual load."""
    friction = values["friction"] + values["load_friction"] * values["load"]
    neutral = {name: np.full_like(friction, PARAMETERS[name].neutral) for name in LACKING}
    return values | neutral | dict.fromkeys(LEARNED, 0 * friction) | {"friction": friction}


def mjcf_of(rig: JointRig, fitted: Values, trunk: Values | None = None) -> str:
    """Its positions and its controls are the robot's own. With a `trunk`, its base floats."""
    import mujoco

    from sim2real.jointed.engines import mujoco_model

    values = exportable(fitted)
    tree = _weighed(rig.tree, values).calibrated(values["sign"], values["zero"])
    spec = mujoco_model.spec_of(tree, _STEP, solid=True)
    spec.modelname, spec.option.integrator = rig.spec.name, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    if rig.spec.gravity_compensated:
        mujoco_model.compensate_gravity(spec, tree)
    if trunk:
        mujoco_model.set_free(spec, laden(tree, trunk))
        spec.body(mujoco_model.BASE_NAME).pos[2] = -rig.points(rig.home_positions[None])[..., 2].min()
    for geom in spec.geoms:  # it touches the world, and not itself: its shapes may be mere guesses
        geom.contype = 0
    for name, (number, place) in tree.frames.items():
        link, origin = (
            (spec.body(tree.bodies[number].joint.name), tree.bodies[number].origin)
            if number >= 0
            else (spec.body(mujoco_model.BASE_NAME), 0)
        )
        link.add_site(
            name=name, pos=place[:3, 3] - origin, quat=mujoco_model.quaternion_of(place[:3, :3]), group=4
        )
    for column, name in enumerate(tree.names):
        own = {key: float(each[column]) for key, each in values.items()}
        joint = spec.joint(name)
        joint.armature = own["armature"]
        joint.frictionloss = own["friction"]
        joint.damping[0] = max(0, own["viscous"])
        if own["max_effort"]:
            _set(
                spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT),
                own,
                rig.spec.control,
            )
    spec.compile()
    return str(spec.to_xml())


def _set(actuator: Any, own: dict[str, float], control: str) -> None:
    import mujoco

    strength = {"position": own["stiffness"], "velocity": own["damping"], "torque": 1.0}[control]
    actuator.gainprm[0], actuator.biastype = strength * own["gain"], mujoco.mjtBias.mjBIAS_AFFINE
    actuator.biasprm[:3] = (
        strength * own["offset"],
        -own["stiffness"],
        -own["damping"] - min(0, own["viscous"]),
    )
    if own["max_effort"] < UNLIMITED:
        actuator.forcerange = -own["max_effort"], own["max_effort"]
    if own["delay"]:
        actuator.delay = own["delay"]
        actuator.nsample = 2 + math.ceil(own["delay"] / _STEP)
        actuator.interp = 1
    if own["lag"]:
        actuator.dyntype = mujoco.mjtDyn.mjDYN_FILTEREXACT
        actuator.dynprm[0] = own["lag"]
        actuator.actearly = True


def _weighed(tree: Tree, values: Values) -> Tree:
    bodies = list(tree.bodies)
    for column, number in enumerate(tree.numbers):
        (kilograms, centre, inertia), scale = bodies[number].mass, values["mass"][column]
        link = Mass(scale * kilograms, centre, scale * values["inertia"][column] * inertia)
        payload = Mass(values["payload"][column], tree.tips[number], np.zeros((3, 3)))
        bodies[number] = bodies[number]._replace(mass=Mass.of_all([link, payload]))
    return replace(tree, bodies=tuple(bodies))
