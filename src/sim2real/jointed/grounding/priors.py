"""What each of the joints' parameters may be, before a log is fitted."""

import numpy as np

from sim2real.grounding.priors import Prior
from sim2real.jointed.actuator_model import LEARNED
from sim2real.jointed.grounding.windows import LONGEST_DELAY, Windows
from sim2real.jointed.parameters import UNLIMITED, Values, nominal, typical_inertias
from sim2real.jointed.rig import JointRig
from sim2real.jointed.servos import SERVOS, Servo

LIMITS = ("max_rate", "max_effort", "no_load_speed")
"""The parameters that a log shows only if it drives a joint up against them."""

ROUGH = ("delay", "stiffness", "damping", "armature", "friction")
"""Those that no model is trusted for. With them alone, a fit is roughly right."""

_ALIKE = 0.1  # the share by which like servos differ in what their maker sets
_WORN = 0.3  # the same, in what wear and assembly do
_ONE_BUS = 0.002  # seconds, by which the joints' delays differ


def given_gains(rig: JointRig) -> Values:
    """The config's stiffness and damping for each joint, or NaN where it gives none."""
    gains = {
        key: rig.each(f"robot.{key}", getattr(rig.spec, key), np.nan) for key in ("stiffness", "damping")
    }
    return gains | {"stiffness": np.where(rig.wheels, 0, gains["stiffness"])}


def bench_figures(rig: JointRig) -> Values:
    """Those of the servo that the config names for each joint, or NaN."""
    given = rig.spec.servo or {}
    makes = given if isinstance(given, dict) else dict.fromkeys(rig.tree.names, given)
    return {
        key: rig.each(
            "robot.servo", {joint: getattr(SERVOS[make], key) for joint, make in makes.items()}, np.nan
        )
        for key in Servo._fields
    }


def like_servos(rig: JointRig) -> np.ndarray:
    """A number for each joint, the same for those whose motors the model and the config describe alike."""
    fields = ("slides", "max_effort", "max_speed", "armature", "stiffness", "damping")
    described = [*map(rig.tree.column, fields), np.nan_to_num(bench_figures(rig)["armature"])]
    return np.unique(np.column_stack(described), axis=0, return_inverse=True)[1].ravel()


def shared(numbers: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each joint, the median over its group."""
    return np.array([np.median(numbers[groups == group]) for group in groups])


def scales(rig: JointRig, values: Values, windows: Windows) -> Values:
    """The size of each joint's motion (`middle`, `span`, `pace`) and of its motor's torque (`load`)."""
    commands = windows.commands[:, -1]
    by_control = {
        "position": values["stiffness"] * (commands - windows.positions[:, -1]),
        "velocity": values["damping"] * (commands - windows.velocities),
        "torque": commands,
    }
    torques = _for_each_joints_control(rig, by_control)
    load = abs(torques).mean(axis=0)
    return {
        "middle": windows.positions.mean(axis=(0, 1)),
        "span": 1.5 * windows.positions.std(axis=(0, 1)) + 0.2 * rig.radian,
        "pace": 1.5 * windows.velocities.std(axis=0) + 0.1 * rig.radian,
        "load": np.maximum(load, 0.2 * np.median(load) + 0.1 * rig.tree.inertias),
    }


def of_actuators(rig: JointRig, start: Values) -> dict[str, Prior]:
    """The priors of the motors and their servos. `start` has rough values of `ROUGH`, and the `scales`.

    Each of the others is centred on the model's value.
    """
    model = nominal(rig)
    groups = like_servos(rig)
    is_driven = start["max_effort"] > 0
    load = shared(start["load"], groups)
    drag = load / shared(start["pace"], groups)
    armature = shared(start["armature"], groups)
    friction = shared(start["friction"], groups)
    inertia = shared(typical_inertias(rig), groups) + armature
    delay = shared(start["delay"], is_driven)
    priors = {
        "delay": Prior(delay, 0.05 * is_driven, 0, LONGEST_DELAY, groups=is_driven, spread=_ONE_BUS),
        "armature": Prior(armature, 2 * inertia, 0, groups=groups, spread=_ALIKE * (armature + inertia / 20)),
        "viscous": Prior(model["viscous"], drag, 0, groups=groups, spread=_ALIKE * drag / 2),
        "friction": Prior(friction, load, 0, groups=groups, spread=_WORN * (friction + load / 50)),
        "stiction": Prior(model["stiction"], 0.5, 0, groups=groups, spread=0.1),
    }
    priors |= _of_commands(rig, start, model, groups)
    if rig.control != "torque":  # a current loop's faults would only trade places with the masses
        priors |= _of_servos(rig, start, model, groups)
    return _with_bench_figures(priors, rig)


def of_limits(rig: JointRig, start: Values) -> dict[str, Prior]:
    """The priors of the `LIMITS` of which `start` has a guess."""
    model = nominal(rig)
    return {
        name: Prior(
            start[name], 1.0 * ((start[name] < UNLIMITED) & (start[name] != model[name])), is_log=True
        )
        for name in LIMITS
    }


def _of_commands(rig: JointRig, start: Values, model: Values, groups: np.ndarray) -> dict[str, Prior]:
    """The priors of a command's scale and offset."""
    is_driven = start["max_effort"] > 0
    # A servo whose law is known has one encoder, and no other scale or zero to be wrong by.
    looseness = np.where(np.isnan(given_gains(rig)["stiffness"]), 1, 0.1) * is_driven
    gain_std = {"position": 0.03 * looseness, "velocity": 0.2 * is_driven, "torque": 0.03 * is_driven}
    return {
        "gain": Prior(model["gain"], _for_each_joints_control(rig, gain_std), is_log=True),
        "offset": Prior(model["offset"], _command_error(rig, start, groups) * looseness),
    }


def _command_error(rig: JointRig, start: Values, groups: np.ndarray) -> np.ndarray:
    """The size of a small error in a command."""
    size = {"position": 0.03 * rig.radian, "velocity": 0.1 * start["pace"], "torque": 0.1 * start["load"]}
    return shared(_for_each_joints_control(rig, size), groups)


def _for_each_joints_control(rig: JointRig, by_control: Values) -> np.ndarray:
    return np.select([np.array(rig.controls) == control for control in by_control], list(by_control.values()))


def _of_servos(rig: JointRig, start: Values, model: Values, groups: np.ndarray) -> dict[str, Prior]:
    """The priors of what lies between a command and a torque."""
    is_driven = start["max_effort"] > 0
    error = _command_error(rig, start, groups) * is_driven
    priors = {
        "lag": Prior(model["lag"], 0.05 * is_driven, 0, groups=groups, spread=_ONE_BUS),
        "dead_band": Prior(model["dead_band"], error / 2, 0, groups=groups, spread=error / 30),
        "load_friction": Prior(model["load_friction"], 0.3 * is_driven, 0, 0.95, groups=groups, spread=0.03),
    }
    total = start["load"].sum()
    priors["sag"] = Prior(model["sag"], 0.1 / total * is_driven, 0, groups=is_driven, spread=0.005 / total)
    gains = given_gains(rig)
    if rig.control == "position":
        priors["backlash"] = Prior(
            model["backlash"], error * ~rig.wheels, 0, groups=groups, spread=error / 15
        )
        # Light fingers show nothing of how hard they would squeeze, unless another joint has a like servo.
        is_unshown = rig.grips & (np.bincount(groups)[groups] == 1) & (rig.tree.column("stiffness") > 0)
        gains["stiffness"] = np.where(is_unshown, rig.tree.column("stiffness"), gains["stiffness"])
    else:
        del gains["stiffness"]
    for name, given in gains.items():  # the config's are off only by the motor's strength
        is_unknown = np.isnan(given)
        mean = np.where(is_unknown, shared(start[name], groups), given)
        std = np.where(is_unknown, 1.5, 0.15) * is_driven
        spread = np.where(is_unknown, _ALIKE, _ALIKE / 2)
        priors[name] = Prior(mean, std, is_log=True, groups=groups, spread=spread)
    return priors


def _with_bench_figures(priors: dict[str, Prior], rig: JointRig) -> dict[str, Prior]:
    """The priors, centred on the figures of any servos that the config names.

    Those also give the scale of all torques, which otherwise only the model's masses do.
    """
    priors = dict(priors)
    for name, figure in bench_figures(rig).items():
        if name in priors and not (name == "damping" and rig.spec.damping is not None):
            prior = priors[name]
            share = {"friction": 1.0, "viscous": 1.0}.get(name, 0.2)
            std = share if prior.is_log else share * figure
            is_known = ~np.isnan(figure)
            priors[name] = prior._replace(
                mean=np.where(is_known, figure, prior.mean), std=np.where(is_known, std, prior.std)
            )
    return priors


def of_links(rig: JointRig, start: Values) -> dict[str, Prior]:
    """The priors of the links' masses and of the joints' zeros. A robot with no model has none."""
    if not rig.spec.model:
        return {}
    tree = rig.tree
    ones = np.ones(len(tree.names))
    zero = Prior(start["zero"], 0.15 * ~(tree.column("slides") | rig.wheels))
    if rig.spec.base == "floating":  # nothing is fixed to a leg, and its maker has weighed it
        return {"mass": Prior(ones, 0.05, is_log=True), "zero": zero}

    limb_mass = tree.moving_mass / tree.ends.sum()
    priors = {
        "mass": Prior(ones, 0.2, is_log=True),
        "payload": Prior(0 * ones, 0.1 * limb_mass * tree.ends, low=0),
        "zero": zero,
    }
    if rig.control == "torque":  # a servo hides a link's own inertia behind its rotor's
        priors["inertia"] = Prior(ones, 1.5, is_log=True)
    return priors


def of_learned_part(values: Values) -> dict[str, Prior]:
    """The priors of the learned torque's weights. `values` has the `scales`."""
    return dict.fromkeys(LEARNED, Prior(np.zeros_like(values["load"]), 0.3 * values["load"]))
