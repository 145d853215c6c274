"""What each tool says of its policies, as one description: a layout, with the gains and the rate."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.yaml_text import parse_yaml

Description = dict[str, Any]
"""The keys of `task.layout`, with `rate`, `stiffness` and `damping`. Lists go by its `joints`."""

Read = TypeVar("Read")

NAMES = {
    "base_velocity": ("base_lin_vel", "lin_vel"),
    "angular_velocity": ("base_ang_vel", "ang_vel", "ang_vel_body", "imu_ang_vel"),
    "projected_gravity": ("projected_gravity", "gravity_vec", "imu_projected_gravity"),
    "twist": ("command", "commands", "velocity_commands", "generated_commands", "keyboard_velocity_commands"),
    "joint_positions": ("joint_pos", "joint_pos_rel", "dof_pos"),
    "joint_velocities": ("joint_vel", "joint_vel_rel", "dof_vel"),
    "last_action": ("actions", "last_action"),
}
"""What other tools call our terms. The first is mjlab's."""
_OURS = {theirs: ours for ours, names in NAMES.items() for theirs in names}
_UNITREES_LEGS = ("FR_", "FL_", "RR_", "RL_")
_LARGEST_FILE = 2**20


class Context(NamedTuple):
    """What a file may leave unsaid."""

    joints: tuple[str, ...]
    """The robot's, in its own order."""
    legs: tuple[str, ...]
    """Those of them that are in its legs, in the model's order."""
    path: Path


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is not a layout: a YAML file of up to 1 MB")
    tree = parse_yaml(path.read_bytes(), str(path), ignores_python=True)
    if not isinstance(tree, dict):
        raise InputError(f"{path}: expected keys and values, such as `observation` and `action_scale`")
    return tree


def of_file(context: Context) -> Description:
    """The description in a layout's file, whose tool is told by its keys."""
    tree = read_yaml(context.path)
    only = next(iter(tree.values()), None)
    if len(tree) == 1 and isinstance(only, dict) and "rl_kp" in only:  # rl_sar's is under the robot's name
        tree = only
    for key, reader in _READERS.items():
        if key in tree:
            return parsed(context.path, partial(reader, tree, context))
    raise InputError(
        f"{context.path} is no layout that is known here. One of your own has `observation`, a list of terms"
    )


def parsed(path: Path, read: Callable[[], Read]) -> Read:
    """What `read` gives, with whatever it stumbles on told as a fault of that file."""
    try:
        return read()
    except KeyError as error:
        raise InputError(f"{path} lacks {error}") from error
    except (AttributeError, IndexError, TypeError, ValueError, StopIteration, ZeroDivisionError) as error:
        raise InputError(f"{path} is not as its tool writes it: {error!r}") from error


def _term(name: str, scale: Any = None, clip: Any = None, history: Any = 1, **more: Any) -> dict[str, Any]:
    scales = np.ravel(1.0 if scale is None else scale).astype(float)
    term = {
        "term": _OURS.get(name, name),
        "scale": scales.item(0) if np.ptp(scales) == 0 else scales.tolist(),
    }
    clips = {"clip": list(clip)} if clip is not None and np.isfinite(clip).all() else {}
    return term | clips | {"history": max(1, int(history or 0))} | more


def of_mjlab(metadata: Mapping[str, str]) -> Description:
    """The description in the properties of an mjlab export. They give no rate."""

    def entries(key: str, usual: str = "") -> list[Any]:
        text = metadata.get(key, usual) if usual else metadata[key]
        return [[float(each) for each in entry.split(";")] for entry in text.strip("[]").split(",")]

    def for_each_term(key: str, usual: str) -> list[Any]:
        return entries(f"observation_terms_{key}", ",".join([usual] * len(names)))

    names = [name.strip() for name in metadata["observation_names"].split(",")]
    columns = (
        names,
        for_each_term("scale", "1"),
        for_each_term("clip", "-inf;inf"),
        for_each_term("history_length", "0"),
    )
    numbers = {"stance": "default_joint_pos", "action_scale": "action_scale"}
    numbers |= {gain: f"joint_{gain}" for gain in ("stiffness", "damping") if f"joint_{gain}" in metadata}
    return {
        "joints": [name.strip() for name in metadata["joint_names"].split(",")],
        "observation": [
            _term(name, scale, clip, length[0]) for name, scale, clip, length in zip(*columns, strict=True)
        ],
    } | {ours: np.squeeze(entries(theirs)).tolist() for ours, theirs in numbers.items()}


def _of_io_descriptors(tree: dict[str, Any], context: Context) -> Description:
    """Read Isaac Lab's `IO_descriptors.yaml`."""
    action = _only_action(tree["actions"], [each["name"] for each in tree["actions"]])
    robot = tree["articulations"].get("robot") or next(iter(tree["articulations"].values()))
    terms = []
    for each in tree["observations"]["policy"]:
        given = each.get("overloads") or {}
        more = {"joints": each["joint_names"]} if "joint_names" in each else {}
        more |= {"absolute": True} if each["name"] == "joint_pos" else {}
        terms.append(
            _term(each["name"], given.get("scale"), given.get("clip"), given.get("history_length"), **more)
        )
    by_name = {
        ours: dict(zip(robot["joint_names"], robot[f"default_joint_{theirs}"], strict=True))
        for ours, theirs in (("stance", "pos"), ("stiffness", "stiffness"), ("damping", "damping"))
    }
    return (
        by_name
        | _isaacs_action(action, action["joint_names"])
        | {"observation": terms, "rate": 1 / tree["scene"]["dt"]}
    )


def _of_unitree_rl_lab(tree: dict[str, Any], context: Context) -> Description:
    """Read a `deploy.yaml`, which has the gains in the robot's order, and all else in the policy's."""
    of_the_robot = tree.get("joint_sdk_names") or _in_unitrees_order(context.joints)
    if max(tree["joint_ids_map"]) >= len(of_the_robot):
        raise InputError(
            f"{context.path} is of {len(tree['joint_ids_map'])} joints, and the robot has {len(of_the_robot)}"
        )
    joints = [of_the_robot[number] for number in tree["joint_ids_map"]]

    def chosen(numbers: Any) -> list[str]:
        return [joints[each] for each in numbers] if isinstance(numbers, list) else joints

    action = _only_action(list(tree["actions"].values()), list(tree["actions"]))
    terms = []
    for name, each in tree["observations"].items():
        if not isinstance(each, dict):
            continue
        parameters = each.get("params") or {}
        more: dict[str, Any] = {"period": parameters["period"]} if name == "gait_phase" else {}
        if _OURS.get(name, "").startswith("joint_"):
            more = {
                "joints": chosen((parameters.get("asset_cfg") or {}).get("joint_ids")),
                "absolute": name == "joint_pos",
            }
        terms.append(
            _term(
                "clock" if name == "gait_phase" else name,
                each["scale"],
                each["clip"],
                each["history_length"],
                **more,
            )
        )
    description = _isaacs_action(action, chosen(action.get("joint_ids"))) | {
        "observation": terms,
        "history_by": "frame" if tree["observations"].get("use_gym_history") else "term",
        "stance": dict(zip(joints, tree["default_joint_pos"], strict=True)),
        "rate": 1 / tree["step_dt"],
    }
    ranges = (tree.get("commands") or {}).get("base_velocity", {}).get("ranges")
    if ranges:
        description["twist_ranges"] = [ranges[key] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")]
    return description | {
        gain: dict(zip(of_the_robot, tree[gain], strict=False)) for gain in ("stiffness", "damping")
    }


def _only_action(actions: Sequence[dict[str, Any]], names: list[str]) -> dict[str, Any]:
    if len(actions) != 1 or not re.fullmatch(r"(?i)joint_?pos(ition)?_?(action)?", names[0]):
        raise InputError(
            f"the policy acts by {', '.join(names)}, and only joint positions are known here. Write a layout"
        )
    return actions[0]


def _isaacs_action(action: dict[str, Any], joints: list[str]) -> Description:
    return {
        "joints": joints,
        "action_scale": np.squeeze(action["scale"]).tolist(),
        "action_offset": np.broadcast_to(action["offset"], len(joints)).tolist(),
        "target_ranges": action.get("clip") and np.clip(action["clip"], -1e3, 1e3).tolist(),
    }


def _of_rl_sar(tree: dict[str, Any], context: Context) -> Description:
    """Read rl_sar's config, whose `joint_mapping` counts the `joint_names` of the `base.yaml` above it."""
    base = context.path.parent.parent / "base.yaml"
    names = (
        next(iter(read_yaml(base).values()))["joint_names"]
        if base.is_file()
        else _in_unitrees_order(context.joints)
    )
    ages = tree.get("observations_history") or [0]
    if sorted(ages) != list(range(len(ages))) or ages not in (sorted(ages), sorted(ages, reverse=True)):
        raise InputError(f"{context.path}: a history of the steps {ages} is not known here")
    scales = {name: tree.get(f"{name.removesuffix('_body')}_scale") for name in tree["observations"]}
    return {
        "joints": [names[number] for number in tree["joint_mapping"]],
        "observation": [_term(name, scale, history=len(ages)) for name, scale in scales.items()],
        "history_order": "newest_first" if ages[0] == 0 else "oldest_first",
        "history_by": "term" if tree.get("observations_history_priority") == "term" else "frame",
        "history_start": "zeros",
        "stance": tree["default_dof_pos"],
        "stiffness": tree["rl_kp"],
        "damping": tree["rl_kd"],
        "action_scale": tree["action_scale"],
        "action_clip": max(tree.get("clip_actions_upper") or [100]),
    }


def _of_unitree_rl_gym(tree: dict[str, Any], context: Context) -> Description:
    """Read unitree_rl_gym's config. Its terms are in its runner's code, and it moves only the legs."""
    scales = (
        ("ang_vel", "ang_vel"),
        ("gravity_vec", ""),
        ("commands", "cmd"),
        ("dof_pos", "dof_pos"),
        ("dof_vel", "dof_vel"),
    )
    terms = [_term(name, tree.get(f"{key}_scale")) for name, key in scales]
    return {
        "joints": list(context.legs),
        "observation": [*terms, _term("actions"), _term("clock", period=0.8)],
        "stance": tree["default_angles"],
        "stiffness": tree["kps"],
        "damping": tree["kds"],
        "action_scale": tree["action_scale"],
        "rate": 1 / (tree.get("control_dt") or tree["simulation_dt"] * tree["control_decimation"]),
    }


def _of_berkeley_humanoid_lite(tree: dict[str, Any], context: Context) -> Description:
    """Read Berkeley Humanoid Lite's config. Its terms are in its runner's code."""
    names = "commands", "ang_vel", "gravity_vec", "dof_pos", "dof_vel", "actions"
    by_name = {
        "stance": "default_joint_positions",
        "stiffness": "joint_kp",
        "damping": "joint_kd",
        "max_effort": "effort_limits",
    }
    return {
        "joints": [tree["joints"][number] for number in tree["action_indices"]],
        "observation": [_term(name, history=1 + tree["history_length"]) for name in names],
        "history_by": "frame",
        "history_start": "zeros",
        "action_scale": tree["action_scale"],
        "action_clip": tree["action_limit_upper"],
        "rate": 1 / tree["policy_dt"],
    } | {ours: dict(zip(tree["joints"], tree[theirs], strict=True)) for ours, theirs in by_name.items()}


def _in_unitrees_order(joints: tuple[str, ...]) -> list[str]:
    """The joints in the order of Unitree's motors. Its quadrupeds' models have the legs in another."""
    if not all(name.startswith(_UNITREES_LEGS) for name in joints):
        return list(joints)
    return sorted(joints, key=lambda name: _UNITREES_LEGS.index(name[:3]))


_READERS: dict[str, Callable[[dict[str, Any], Context], Description]] = {
    "observation": lambda tree, context: {"joints": list(context.joints)} | tree,
    "articulations": _of_io_descriptors,
    "joint_ids_map": _of_unitree_rl_lab,
    "rl_kp": _of_rl_sar,
    "kps": _of_unitree_rl_gym,
    "joint_kp": _of_berkeley_humanoid_lite,
}
"""By a key that only that tool's files have."""
