"""A LEAPP bundle, as Isaac Lab exports it. Its graph has the scales, the history and the stance inside."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from sim2real.core.errors import InputError
from sim2real.integrations.policies.descriptions import Description, read_yaml
from sim2real.integrations.policies.graphs import OnnxNetwork, RecurrentState, read_onnx

_TERMS = {
    "state/joint/position": "joint_positions",
    "state/joint/velocity": "joint_velocities",
    "state/body/rotation": "orientation",
    "state/body/angular_velocity": "angular_velocity",
    "state/body/linear_velocity": "base_velocity",
    "command/body/velocity": "twist",
}
_STANDING_STEPS = 50


def is_bundle(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml") and {"models", "pipeline"} <= read_yaml(path).keys()


def read_bundle(path: Path) -> tuple[OnnxNetwork, Description]:
    tree = read_yaml(path)
    pipeline = tree["pipeline"]
    if len(tree["models"]) > 1:
        raise InputError(f"{path} has the graphs {', '.join(tree['models'])}. Export the policy as one")
    ((name, entry),) = tree["models"].items()
    if not str(entry["parameters"]["backend"]).startswith("onnx"):
        raise InputError(f"{path} holds {entry['parameters']['backend']}. Export it with onnx")
    inputs = [each for each in entry["inputs"] if each["name"] in pipeline["inputs"][name]]
    outputs = {each.get("kind"): each for each in entry["outputs"]}
    if "target/joint/position" not in outputs:
        raise InputError(f"{path} gives no target/joint/position, and only joint positions are known here")
    target = outputs["target/joint/position"]

    firsts = _first_values(path.parent / pipeline["initial_values"]) if pipeline.get("initial_values") else {}
    states = tuple(
        RecurrentState(to.partition("/")[2], source.partition("/")[2], firsts.get(to, 0.0))
        for source, destinations in (pipeline.get("feedback_flow") or {}).items()
        for to in destinations
    )
    model = read_onnx(path.parent / entry["parameters"]["model_path"])
    network = OnnxNetwork(model, tuple(each["name"] for each in inputs), target["name"], states)
    joints = target["element_names"][-1]
    description: Description = {
        "joints": joints,
        "observation": [_term(each) for each in inputs],
        "action_offset": [0.0] * len(joints),
        "guessed_stance": _stance(network, inputs, joints),
    }
    for ours, kind in (("stiffness", "kp"), ("damping", "kd")):
        if kind in outputs:
            (gains,) = network.once([outputs[kind]["name"]])
            names = (outputs[kind].get("element_names") or [joints])[-1]
            description[ours] = dict(zip(names, gains.ravel().tolist(), strict=True))
    rate = (pipeline.get("configs") or {}).get("frequency")
    return network, description | ({"rate": rate} if rate else {})


def _first_values(path: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _term(entry: dict[str, Any]) -> dict[str, Any]:
    """The term for one input. One that is not known keeps its own name, by which the config may define it."""
    name = (
        "projected_gravity"
        if "gravity" in entry["name"]
        else _TERMS.get(entry.get("kind", ""), entry["name"])
    )
    elements = (entry.get("element_names") or [[]])[-1]
    if name.startswith("joint_"):
        return {"term": name, "joints": elements, "absolute": True}
    if name == "orientation":
        return {"term": name, "order": "wxyz" if elements[:1] in (["qw"], ["w"]) else "xyzw"}
    return {"term": name}


def _stance(network: OnnxNetwork, inputs: list[dict[str, Any]], joints: list[str]) -> list[float]:
    """The mean pose that the policy asks of an upright robot at rest, whose joints slowly follow."""
    upright = {"projected_gravity": [0, 0, -1], "wxyz": [1, 0, 0, 0], "xyzw": [0, 0, 0, 1]}
    terms = {each["name"]: _term(each) for each in inputs}
    feed = {name: np.array(upright.get(term.get("order", term["term"]), 0)) for name, term in terms.items()}
    pose = dict.fromkeys(joints, 0.0)
    for _ in range(_STANDING_STEPS):
        for name, term in terms.items():
            if term["term"] == "joint_positions":
                feed[name] = np.array([pose.get(joint, 0.0) for joint in term["joints"] or joints])
        (targets,) = network.once([network.output], feed)
        pose = {
            name: 0.9 * pose[name] + 0.1 * float(target)
            for name, target in zip(joints, targets.ravel(), strict=True)
        }
    return list(pose.values())
