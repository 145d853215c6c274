"""What each parameter may be, before a log is fitted."""

import numpy as np

from sim2real.jointed.grounding.descent import Prior
from sim2real.jointed.grounding.windows import LONGEST_DELAY, Windows
from sim2real.jointed.parameters import LEARNED, UNLIMITED, Values, heft
from sim2real.jointed.rig import JointRig


def given_gains(rig: JointRig) -> Values:
    """The config's; NaN where it gives none."""
    return {key: rig.each(f"robot.{key}", getattr(rig.spec, key), np.nan) for key in ("stiffness", "damping")}


def scales(rig: JointRig, values: Values, windows: Windows) -> Values:
    """The size of each joint's motion and of its motor's torque, in a log."""
    positions, commands, velocities = windows.positions, windows.commands[:, -1], windows.velocities
    errors = {
        "position": values["stiffness"] * (commands - positions[:, -1]),
        "velocity": values["damping"] * (commands - velocities),
        "torque": commands,
    }
    load = abs(errors[rig.spec.control]).mean(axis=0)
    return {
        "middle": positions.mean(axis=(0, 1)),
        "span": 1.5 * positions.std(axis=(0, 1)) + 0.2 * rig.radian,
        "pace": 1.5 * velocities.std(axis=0) + 0.1 * rig.radian,
        "load": np.maximum(load, 0.2 * np.median(load) + 0.1 * rig.tree.inertias),
    }


def of_actuators(rig: JointRig, start: Values) -> dict[str, Prior]:
    """`start` has rough gains and limits, and the `scales`. The config's gains are all but trusted."""
    control, load, none = rig.spec.control, start["load"], 0 * start["load"]
    is_driven, gains = start["max_effort"] > 0, given_gains(rig)
    of_command = (
        is_driven
        * {"position": 0.03 * rig.radian, "velocity": 0.1 * start["pace"], "torque": 0.1 * load}[control]
    )
    # A servo whose law is known has one encoder, and no other scale or zero to be wrong by.
    is_loose = np.where(np.isnan(gains["stiffness"]), 1, 0.1)
    # A current loop is fast and true. Left free, its faults would only trade places with the links' masses.
    has_a_servo = is_driven * (control != "torque")
    of_gain = 0.2 if control == "velocity" else 0.03 * (is_loose if control == "position" else 1)
    priors = {
        "delay": Prior(start["delay"], 0.05 * is_driven, least=0, most=LONGEST_DELAY),
        "lag": Prior(none, 0.05 * has_a_servo, least=0),
        "gain": Prior(none + 1, is_driven * of_gain, is_ratio=True),
        "offset": Prior(none, of_command * is_loose),
        "dead_band": Prior(none, has_a_servo * of_command / 2, least=0),
        "armature": Prior(start["armature"], 2 * heft(rig), least=0),
        "viscous": Prior(start["viscous"], load / start["pace"], least=-start["damping"] / 2),
        "friction": Prior(start["friction"], load, least=0),
        "load_friction": Prior(none, 0.3 * has_a_servo, least=0, most=0.95),
    }
    if control == "position":
        priors["backlash"] = Prior(none, of_command, least=0)
        priors["stiffness"] = Prior(start["stiffness"], is_driven * is_loose, is_ratio=True)
    if control != "torque":
        priors["damping"] = Prior(
            start["damping"], 1.0 * is_driven * np.isnan(gains["damping"]), is_ratio=True
        )
    for name in ("max_rate", "max_effort", "no_load_speed"):
        is_met = is_driven & (start[name] < UNLIMITED) & (start[name] != rig.tree.column("max_effort"))
        priors[name] = Prior(start[name], 1.0 * is_met, is_ratio=True)
    return {name: prior._replace(is_shared=control == "torque") for name, prior in priors.items()}


def of_links(rig: JointRig) -> dict[str, Prior]:
    """A servo hides a link's own inertia behind its rotor's."""
    tree = rig.tree
    ones = np.ones(len(rig.tree.names))
    is_bare = rig.spec.control == "torque"
    if not rig.spec.model:
        return {}
    limb_mass = sum(body.mass.kilograms for body in tree.bodies) / tree.ends.sum()
    if rig.spec.base == "floating":  # nothing is fixed to a leg, and its maker has weighed and zeroed it
        return {
            "mass": Prior(ones, 0.03 * ones, is_ratio=True, is_shared=True),
            "zero": Prior(0 * ones, 0.015 * ones, is_shared=True),
        }
    priors = {
        "mass": Prior(ones, 0.25 * ones, is_ratio=True, is_shared=True),
        "payload": Prior(0 * ones, 0.1 * limb_mass * tree.ends, least=0, is_shared=True),
        "zero": Prior(0 * ones, (0.015 if is_bare else 0.15) * ~tree.column("slides"), is_shared=True),
    }
    return priors | ({"inertia": Prior(ones, 1.5 * ones, is_ratio=True, is_shared=True)} if is_bare else {})


def of_learned_part(rig: JointRig, values: Values) -> dict[str, Prior]:
    return dict.fromkeys(
        LEARNED, Prior(0 * values["load"], 0.3 * values["load"], is_shared=rig.spec.control == "torque")
    )
