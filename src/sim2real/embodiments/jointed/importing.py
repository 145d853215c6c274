"""From someone else's policy and its description, to the config keys under which `walk` runs it."""

import logging
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.config import JointedConfig, load_config
from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError
from sim2real.embodiments.interfaces import Imported
from sim2real.embodiments.jointed import packaged_models
from sim2real.integrations.policies import descriptions, graphs, leapp
from sim2real.integrations.policies.descriptions import Context, Description
from sim2real.integrations.policies.graphs import OnnxNetwork
from sim2real.jointed.configured import robots_position
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.rig import JointRig
from sim2real.tasks.layout_walk import FASTEST_TARGET, LayoutWalkTask

log = logging.getLogger(__name__)

_USUAL_RATE = 50.0
_BESIDE_IT = (
    "deploy.yaml",
    "../params/deploy.yaml",
    "IO_descriptors.yaml",
    "../io_descriptors/IO_descriptors.yaml",
)
_GAINS = ("stiffness", "damping", "max_effort")
_FURTHEST_TARGET = 3.0  # rad from its joint. Such policies lean on a soft servo with far targets


def imported(config: JointedConfig, file: Path, layout: Path | None) -> Imported:
    """Read a policy's file and its `layout`, and give the config and the graph under which `walk` runs it."""
    packaged_models.check_installed(config.robot)
    rig = JointRig(config.robot, 1 / _USUAL_RATE)
    network, description = _read(file, layout, rig)
    warnings: list[str] = []
    if "rate" not in description:
        is_given = "rate" in config.task.model_fields_set
        description["rate"] = config.task.rate if is_given else _USUAL_RATE
        log.info("Its description gives no rate, so it runs at task.rate, %g Hz", description["rate"])
    keys = _keys(config, rig, _with_the_models_names(description, rig), warnings)
    if "robot.stiffness" not in keys and not rig.tree.column("stiffness").any():
        raise InputError(
            "the policy gives no gains, or only placeholders, and the model has none. Set robot.stiffness "
            "and robot.damping to those that it was trained with"
        )
    config = _standing(config, keys)
    task = _task_of(config)
    adapter = task.adapter
    if not network:
        from sim2real.integrations.policies import torchscript

        network = OnnxNetwork.of(torchscript.as_onnx(file, adapter.size), file)
    _check_sizes(network, task)
    if task.layout.find("base_velocity"):
        warnings.append(
            "The policy sees the trunk's velocity, which the robot cannot sense. It is estimated by leg "
            "odometry, which a slipping foot deceives. The forecast uses the same estimate."
        )
    clip = task.layout.action_clip
    return Imported(
        config,
        lambda metadata: graphs.wrapped(network, adapter.offset, adapter.scale, clip, metadata),
        warnings,
    )


def _read(file: Path, layout: Path | None, rig: JointRig) -> tuple[OnnxNetwork | None, Description]:
    """A policy's network and its description.

    TorchScript does not say how much it takes, so its network is None until the layout is known.
    """
    bundles = [
        each for each in ([file] if file.is_file() else sorted(file.glob("*.yaml"))) if leapp.is_bundle(each)
    ]
    bundles += [layout] if layout and leapp.is_bundle(layout) else []
    if bundles:
        return descriptions.parsed(bundles[0], lambda: leapp.read_bundle(bundles[0]))
    if not file.is_file():
        raise InputError(f"{file} is not a policy: give an ONNX or TorchScript file, or a LEAPP bundle")
    network = None if zipfile.is_zipfile(file) else OnnxNetwork.of(graphs.read_onnx(file), file)
    metadata = {each.key: each.value for each in network.model.metadata_props} if network else {}
    if not layout and "observation_names" in metadata:
        return network, descriptions.parsed(file, lambda: descriptions.of_mjlab(metadata))
    layout = layout or next(
        (file.parent / name for name in _BESIDE_IT if (file.parent / name).is_file()), None
    )
    if not layout:
        raise InputError(
            f"{file} does not say what it sees. Give --layout: its tool's own file, such as deploy.yaml or "
            "IO_descriptors.yaml, or a few lines of YAML as docs/your-own-policy.md shows"
        )
    log.info("Its layout is from %s", layout)
    description = descriptions.of_file(Context(rig.tree.names, _leg_joints(rig), layout))
    if "observation_names" not in metadata:
        return network, description
    # A layout for terms of its author's own need not repeat what the metadata has right.
    own = descriptions.parsed(file, lambda: descriptions.of_mjlab(metadata))
    said = {key: dict(zip(own["joints"], own[key], strict=False)) for key in {"stance", *_GAINS} & own.keys()}
    return network, said | description


def _leg_joints(rig: JointRig) -> tuple[str, ...]:
    """The joints of the limbs that reach lowest, in the model's order."""
    tree = rig.tree
    heights = rig.points(rig.home_positions[None])[0, :-1, 2]
    is_low = heights < heights.min() + 0.2 * np.ptp(heights)
    names = {tree.bodies[number].joint.name for number in np.flatnonzero(tree.carries[is_low].any(axis=0))}
    return tuple(name for name in rig.model_tree.names if name in names)


def _with_the_models_names(description: Description, rig: JointRig) -> Description:
    """The description with the model's names for its joints, and with dicts for its lists by joint.

    A tool's names may have a prefix such as `robot/`, and may lack or add `_joint`.
    """

    def stem(name: str) -> str:
        return str(name).rpartition("/")[2].removesuffix("_joint")

    known = {stem(name): name for name in rig.model_tree.names}

    def named(name: str) -> str:
        if name not in rig.model_tree.names and stem(name) not in known:
            raise InputError(
                f"the policy has the joint {name}, and the model has {', '.join(rig.model_tree.names)}"
            )
        return name if name in rig.model_tree.names else known[stem(name)]

    if not (isinstance(description["joints"], list) and isinstance(description.get("observation"), list)):
        raise InputError("a layout's `joints` and `observation` are lists")
    joints = [named(name) for name in description["joints"]]
    found: Description = {**description, "joints": joints}
    found["observation"] = [
        term | {"joints": [named(name) for name in term["joints"]]}
        if isinstance(term, dict) and term.get("joints")
        else term
        for term in description["observation"]
    ]
    for key in {"stance", "guessed_stance", *_GAINS} & description.keys():
        found[key] = {named(name): value for name, value in _by_joint(key, description[key], joints) if name}
        if not all(isinstance(each, int | float) and math.isfinite(each) for each in found[key].values()):
            raise InputError(f"the policy's {key} must be numbers")
    return found


def _by_joint(key: str, given: Any, joints: list[str]) -> list[tuple[str, Any]]:
    """Pairs of a joint and its value, from a dict, a list in the order of `joints`, or one value for all."""
    if isinstance(given, dict):
        return list(given.items())
    if not isinstance(given, list):
        return [(joint, given) for joint in joints]
    if len(given) != len(joints):
        raise InputError(f"the policy's {key} has {len(given)} numbers, and it has {len(joints)} joints")
    return list(zip(joints, given, strict=True))


def _keys(
    config: JointedConfig, rig: JointRig, description: Description, warnings: list[str]
) -> dict[str, Any]:
    layout = {
        key: value for key, value in description.items() if key not in ("rate", "guessed_stance", *_GAINS)
    }
    terms = [term for term in layout["observation"] if isinstance(term, dict)]
    used = {*layout["joints"], *(name for term in terms for name in term.get("joints", ()))}
    joints = list(config.robot.joints) or [name for name in rig.tree.names if name in used]
    stance = layout.get("stance") or (
        {} if config.robot.stance or config.robot.home else description.get("guessed_stance", {})
    )
    layout["stance"] = {name: at for name, at in layout.get("stance", {}).items() if name in joints}
    if layout.get("action_offset") and np.allclose(
        layout["action_offset"], [layout["stance"].get(name, np.nan) for name in layout["joints"]]
    ):
        layout["action_offset"] = None
    keys: dict[str, Any] = {
        "robot.joints": joints,
        "robot.home": _homes(config, rig, stance),
        "task.rate": description["rate"],
        "task.layout": layout,
        "real.guard.max_speed": config.real.guard.max_speed or FASTEST_TARGET,
        "real.guard.max_step": max(config.real.guard.max_step, _FURTHEST_TARGET),
    }
    keys |= {f"task.observations.{name}.group": "none" for name in config.task.observations}
    clocks = [term["period"] for term in terms if term.get("term") == "clock" and term.get("period")]
    if clocks:
        keys["task.cadence"] = 1 / clocks[0]
    return keys | _gains(config, description, joints, warnings)


def _homes(config: JointedConfig, rig: JointRig, stance: dict[str, float]) -> dict[str, float]:
    """A stance as the robot counts it. It is clipped to the limits, which one in the wrong order passes."""
    homes = {}
    for name, position in stance.items():
        low, high = config.robot.limits.get(name) or rig.model_tree.joints[name].limits
        homes[name] = robots_position(config.robot, name, min(max(position, low), high))
    return homes


def _gains(
    config: JointedConfig, description: Description, joints: list[str], warnings: list[str]
) -> dict[str, Any]:
    """The config keys that give the robot the policy's gains, or none if those are placeholders.

    A tool whose actuator is a network or a motor gives zeros, or a stiffness of 1.
    """
    given = {
        key: {name: abs(each) for name, each in description[key].items() if name in joints}
        for key in _GAINS
        if key in description
    }
    if (
        "stiffness" in given
        and max(given["stiffness"].values()) <= 1
        and not any(given.get("damping", {}).values())
    ):
        warnings.append("The policy's own gains are placeholders, so the config's or the model's are used.")
        return {}
    keys = {}
    for key, gains in given.items():
        own = getattr(config.robot, key)
        own = {name: own for name in joints if own is not None} if not isinstance(own, dict) else own
        differ = [
            name
            for name in gains.keys() & own.keys()
            if not math.isclose(gains[name], own[name], rel_tol=0.01)
        ]
        if differ and key != "max_effort":
            name = min(differ, key=joints.index)
            warnings.append(
                f"The policy was trained with another {key} than the config's: {gains[name]:g} at {name}, "
                f"and not {own[name]:g}. Its own is used from here on, so give the robot's servos that too."
            )
        keys[f"robot.{key}"] = own | gains
    return keys


def _standing(config: JointedConfig, keys: dict[str, Any]) -> JointedConfig:
    """The config with the policy's stance as its home; or with its own, if the robot cannot stand in that."""
    own = load_config(config, keys)
    others = load_config(config, {**keys, "robot.home": {}})
    assert isinstance(own, JointedConfig)
    assert isinstance(others, JointedConfig)
    try:
        LeggedRig(own.robot, 1 / own.task.rate).feet  # noqa: B018
    except InputError:
        return others
    return own


def _task_of(config: JointedConfig) -> LayoutWalkTask:
    return LayoutWalkTask(config.task, LeggedRig(config.robot, 1 / config.task.rate), 1, Arrays())


def _check_sizes(network: OnnxNetwork, task: LayoutWalkTask) -> None:
    adapter = task.adapter
    if network.observation_size != adapter.size:
        terms = zip(task.layout.observation, adapter.widths, strict=True)
        sizes = ", ".join(f"{term.term} {width * term.history}" for term, width in terms)
        raise InputError(
            f"the policy takes {network.observation_size} numbers, and its layout has {adapter.size}: {sizes}"
        )
    (action,) = network.once([network.output])
    if action.size != len(adapter.joints):
        raise InputError(
            f"the policy gives {action.size} numbers, and its layout has {len(adapter.joints)} joints"
        )
