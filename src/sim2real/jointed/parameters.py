"""The numbers that say how a joint answers its commands, and their values before any grounding."""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.actuator_model import EFFORT_SHARES, LEARNED
from sim2real.jointed.model.notices import tell
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.rig import JointRig
from sim2real.models.description import Mass

Values: TypeAlias = dict[str, np.ndarray]
"""By name, a number for each joint; or a row of them for each robot."""

UNLIMITED = 1e4
_STIFF = 60.0  # rad/s: the natural frequency of a servo of which nothing is known


class Parameter(NamedTuple):
    unit: str
    """For a joint that turns. That of a command is `command`."""
    meaning: str
    neutral: float = 0.0


PARAMETERS = {
    "delay": Parameter("s", "How long a command takes to reach the motor."),
    "lag": Parameter("s", "The time constant with which commands are smoothed."),
    "max_rate": Parameter("rad/s", "The fastest that the servo moves its target.", UNLIMITED),
    "backlash": Parameter("rad", "The play that a target takes up when it turns back."),
    "gain": Parameter("", "The target, over the command.", 1),
    "offset": Parameter("command", "What is added to the target."),
    "dead_band": Parameter("command", "A smaller error than this gives no torque."),
    "stiffness": Parameter("N·m/rad", "The servo's gain on position."),
    "damping": Parameter("N·m·s", "The servo's gain on speed."),
    "max_effort": Parameter("N·m", "The motor's torque at a stall.", UNLIMITED),
    "no_load_speed": Parameter("rad/s", "The speed at which it has no torque left.", UNLIMITED),
    "armature": Parameter("kg·m²", "The rotor's inertia, at the joint."),
    "viscous": Parameter("N·m·s", "Torque that is lost for each rad/s."),
    "friction": Parameter("N·m", "Dry friction."),
    "load_friction": Parameter("", "More friction, as a share of the motor's torque."),
    "stiction": Parameter("", "The share by which friction is greater at rest."),
    "sag": Parameter(
        "1/N·m", "The share of its torque that is lost for each N·m of all the motors together."
    ),
    "mass": Parameter("", "The link's mass, over the model's.", 1),
    "inertia": Parameter("", "The link's inertia for its mass, over the model's.", 1),
    "payload": Parameter("kg", "Extra mass at the end of the limb."),
    "sign": Parameter("", "-1 where the robot counts the other way from the model.", 1),
    "zero": Parameter("rad", "The model's position where the robot's is zero."),
}

STRENGTHS = ("stiffness", "damping", "max_effort")
"""Those that a weak motor lowers, all by the same share."""

STANDING = {
    "trunk_payload": Parameter("kg", "The trunk's mass, less the model's."),
    "trunk_ahead": Parameter("m", "How far its centre of mass lies ahead of the model's."),
    "trunk_left": Parameter("m", "The same, to the left."),
    "floor_friction": Parameter("", "Between the feet and the floor.", 0.8),
}
"""Those that a robot on legs has once, and that only show when it is on its feet."""

OBJECTS = {
    "object_friction": Parameter("", "The objects' friction, over that which the task gives them.", 1),
    "object_mass": Parameter("", "The same, of their mass.", 1),
    "object_lag": Parameter("s", "How old an object's pose is when it arrives."),
    "object_noise": Parameter("m", "The scatter of its position."),
    "object_turn_noise": Parameter("rad", "The scatter of its orientation."),
    "object_dropouts": Parameter("", "The share of the time for which it is out of sight."),
    "object_gap": Parameter("s", "How long that lasts, on average."),
}
"""Those that an arm with objects has once."""


def with_objects(values: Values) -> Values:
    """Robots' `values`, with faultless ones for any of `OBJECTS` that they lack."""
    return {name: np.full(len(values["sign"]), row.neutral) for name, row in OBJECTS.items()} | values


def trunk_changes(tree: Tree, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """For each robot: its trunk's mass and inertia over the model's, and the shift of its centre."""
    scale = 1 + values["trunk_payload"] / tree.trunk.kilograms
    shift = np.stack([values["trunk_ahead"], values["trunk_left"], np.zeros_like(scale)], axis=-1)
    return scale, shift


def with_fitted_trunk(tree: Tree, values: Values) -> Tree:
    """The tree with one robot's trunk."""
    scale, shift = trunk_changes(tree, values)
    kilograms, centre, inertia = tree.trunk
    return replace(tree, trunk=Mass(float(scale * kilograms), centre + shift, scale * inertia))


def nominal(rig: JointRig) -> Values:
    """The model's values, with a stiff and geared servo wherever neither it nor the config gives gains."""
    tree = rig.tree
    neutral = {name: row.neutral for name, row in PARAMETERS.items()}
    neutral |= dict.fromkeys((*LEARNED, "middle"), 0.0) | dict.fromkeys(("span", "pace", "load"), 1.0)
    values = {name: np.full(len(tree.names), float(value)) for name, value in neutral.items()}
    values |= {name: tree.column(name) for name in ("viscous", "friction", "armature", "delay", "lag")}
    values["max_effort"] = tree.column("max_effort").clip(max=UNLIMITED)
    is_as_modelled = tree.column("actuator") == rig.controls
    values["gain"] = np.where(is_as_modelled, tree.column("gain"), 1.0)
    values["offset"] = np.where(is_as_modelled, tree.column("bias"), 0.0)
    values |= {name: tree.column(name) for name in EFFORT_SHARES if (tree.column(name) != 1).any()}
    if rig.control == "torque":
        return values
    return values | _nominal_servos(rig)


def _nominal_servos(rig: JointRig) -> Values:
    """The stiffness, damping and armature of each joint, under position or velocity control."""
    tree = rig.tree
    stiffness = np.where(rig.takes_positions, tree.column("stiffness"), 0)
    damping = tree.column("damping")
    armature = tree.column("armature")
    has_motor = tree.column("max_effort") > 0
    has_gain = np.where(rig.takes_positions, stiffness, damping) > 0
    is_guessed = has_motor & ~has_gain
    _report_guesses(rig, is_guessed)

    armature = np.where(is_guessed & (armature == 0), typical_inertias(rig), armature)
    guessed = servo(rig, armature, _STIFF)
    critical = 2 * np.sqrt(stiffness * (tree.inertias + armature)) - tree.column("viscous")
    usual_damping = np.where(is_guessed, guessed["damping"], critical.clip(min=0))
    has_damping = (damping > 0) | (has_gain & (tree.column("actuator") == "position"))  # its kv may be 0
    return {
        "armature": armature,
        "stiffness": np.where(is_guessed, guessed["stiffness"], stiffness),
        "damping": rig.each("robot.damping", rig.spec.damping, np.where(has_damping, damping, usual_damping)),
    }


def _report_guesses(rig: JointRig, is_guessed: np.ndarray) -> None:
    """Say which of an MJCF's joints get a servo that it does not give them. A URDF never gives any."""
    names = np.array(rig.tree.names)
    unknown = names[is_guessed & (rig.tree.column("actuator") == "other")]
    if len(unknown):
        raise InputError(
            f"the model drives {', '.join(unknown)} by something other than a motor or a PD servo of one "
            "joint. Give robot.stiffness and robot.damping, for a servo that stands in for it"
        )
    if rig.tree.timestep and is_guessed.any():
        tell(
            f"the model has no {rig.control} servo for {', '.join(names[is_guessed])}, so a stiff one "
            "is assumed until it is grounded. See robot.control, robot.stiffness and robot.damping"
        )


def servo(rig: JointRig, armature: np.ndarray, frequency: float) -> Values:
    """The gains of a servo that is critically damped, at that natural frequency (rad/s)."""
    inertia = rig.tree.inertias + armature
    stiffness = np.where(rig.takes_positions, frequency**2 * inertia, 0)
    return {"stiffness": stiffness, "damping": 2 * frequency * inertia}


def typical_inertias(rig: JointRig) -> np.ndarray:
    """The likely size of each rotor's inertia (kg·m²).

    A wrist's motor is much like an elbow's, though it carries far less.
    """
    inertias = rig.tree.inertias * rig.radian**2
    return np.maximum(inertias, np.median(inertias)) / rig.radian**2


def stacked(sets: list[Values], rows: np.ndarray) -> Values:
    """Values with a row for each robot, which has the one of the `sets` whose number is in `rows`."""
    return {name: np.array([each[name] for each in sets])[rows] for name in sets[0]}
