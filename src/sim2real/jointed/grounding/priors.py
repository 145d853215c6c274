"""What each of the joints' parameters may be, before a log is fitted."""

import numpy as np

from sim2real.grounding.priors import Prior
from sim2real.jointed.grounding.windows import LONGEST_DELAY, Windows
from sim2real.jointed.parameters import LEARNED, UNLIMITED, Values, heft
from sim2real.jointed.rig import JointRig

LIMITS = ("max_rate", "max_effort", "no_load_speed")
"""The parameters that a log shows only if it drives a joint up against them."""


def given_gains(rig: JointRig) -> Values:
    """The config's stiffness and damping for each joint, or NaN where it gives none."""
    return {key: rig.each(f"robot.{key}", getattr(rig.spec, key), np.nan) for key in ("stiffness", "damping")}


def scales(rig: JointRig, values: Values, windows: Windows) -> Values:
    """The size of each joint's motion (`middle`, `span`, `pace`) and of its motor's torque (`load`)."""
    commands = windows.commands[:, -1]
    if rig.spec.control == "position":
        torques = values["stiffness"] * (commands - windows.positions[:, -1])
    elif rig.spec.control == "velocity":
        torques = values["damping"] * (commands - windows.velocities)
    else:
        torques = commands
    load = abs(torques).mean(axis=0)
    return {
        "middle": windows.positions.mean(axis=(0, 1)),
        "span": 1.5 * windows.positions.std(axis=(0, 1)) + 0.2 * rig.radian,
        "pace": 1.5 * windows.velocities.std(axis=0) + 0.1 * rig.radian,
        "load": np.maximum(load, 0.2 * np.median(load) + 0.1 * rig.tree.inertias),
    }


def of_actuators(rig: JointRig, start: Values) -> dict[str, Prior]:
    """The priors of the motors and their servos. `start` has rough gains and limits, and the `scales`."""
    load = start["load"]
    is_driven = start["max_effort"] > 0
    priors = {
        "delay": Prior(start["delay"], 0.05 * is_driven, low=0, high=LONGEST_DELAY),
        "armature": Prior(start["armature"], 2 * heft(rig), low=0),
        "viscous": Prior(start["viscous"], load / start["pace"], low=-start["damping"] / 2),
        "friction": Prior(start["friction"], load, low=0),
    }
    for name in LIMITS:
        is_guessed = (start[name] < UNLIMITED) & (start[name] != rig.tree.column("max_effort"))
        priors[name] = Prior(start[name], 1.0 * (is_driven & is_guessed), is_log=True)
    return priors | _of_servos(rig, start, is_driven)


def _of_servos(rig: JointRig, start: Values, is_driven: np.ndarray) -> dict[str, Prior]:
    """The priors of what lies between a command and a torque. The config's gains are all but trusted."""
    control = rig.spec.control
    gains = given_gains(rig)
    zeros = np.zeros(len(is_driven))
    # A servo whose law is known has one encoder, and no other scale or zero to be wrong by.
    looseness = np.where(np.isnan(gains["stiffness"]), 1, 0.1)
    if control == "position":
        command_std = 0.03 * rig.radian * is_driven
        gain_std = 0.03 * looseness * is_driven
    elif control == "velocity":
        command_std = 0.1 * start["pace"] * is_driven
        gain_std = 0.2 * is_driven
    else:
        command_std = 0.1 * start["load"] * is_driven
        gain_std = 0.03 * is_driven
    priors = {
        "gain": Prior(start["gain"], gain_std, is_log=True),
        "offset": Prior(start["offset"], command_std * looseness),
    }
    if control == "torque":
        # A current loop is fast and true. Left free, its faults would only trade places with the masses.
        return priors
    fits_damping = np.isnan(gains["damping"]) & (start["damping"] > 0)  # `viscous` stands in for a kv of 0
    priors |= {
        "lag": Prior(start["lag"], 0.05 * is_driven, low=0),
        "dead_band": Prior(zeros, command_std / 2, low=0),
        "load_friction": Prior(zeros, 0.3 * is_driven, low=0, high=0.95),
        "damping": Prior(start["damping"], 1.0 * (is_driven & fits_damping), is_log=True),
    }
    if control == "position":
        priors["backlash"] = Prior(zeros, command_std, low=0)
        priors["stiffness"] = Prior(start["stiffness"], looseness * is_driven, is_log=True)
    return priors


def of_links(rig: JointRig) -> dict[str, Prior]:
    """The priors of the links' masses and of the joints' zeros. A robot with no model has none."""
    if not rig.spec.model:
        return {}
    tree = rig.tree
    ones = np.ones(len(tree.names))
    zeros = np.zeros(len(tree.names))
    if rig.spec.base == "floating":  # nothing is fixed to a leg, and its maker has weighed and zeroed it
        return {"mass": Prior(ones, 0.03, is_log=True), "zero": Prior(zeros, 0.015)}

    limb_mass = sum(body.mass.kilograms for body in tree.bodies) / tree.ends.sum()
    zero_std = 0.015 if rig.spec.control == "torque" else 0.15
    priors = {
        "mass": Prior(ones, 0.25, is_log=True),
        "payload": Prior(zeros, 0.1 * limb_mass * tree.ends, low=0),
        "zero": Prior(zeros, zero_std * ~tree.column("slides")),
    }
    if rig.spec.control == "torque":  # a servo hides a link's own inertia behind its rotor's
        priors["inertia"] = Prior(ones, 1.5, is_log=True)
    return priors


def of_learned_part(values: Values) -> dict[str, Prior]:
    """The priors of the learned torque's weights. `values` has the `scales`."""
    return dict.fromkeys(LEARNED, Prior(np.zeros_like(values["load"]), 0.3 * values["load"]))
