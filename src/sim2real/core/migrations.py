"""Brings what an earlier release stored up to date. Each function takes plain data, and gives plain data."""

import copy
import re
from typing import Any

Tree = dict[str, Any]

_IN_A_STORED_CONFIG = {"seed", "device", "env", "real"}
_IN_A_STORED_TASK = {"name", "options", "rate", "sectors", "obstacle_radius", "separation", "crash_cost"}
_IN_A_STORED_WALK = {
    "name",
    "options",
    "rate",
    "goal_radius",
    "keep_out",
    "max_twist",
    "cadence",
    "foot_lift",
}
_OF_A_GUIDE = ("trip", "ahead", "crowd", "moved_to", "waited")
_MISCALIBRATIONS = {"The first contact": "first_contact", "robot.signs": "sign", "robot.zeros": "zero"}
_OVER_A_LIMIT = re.compile(
    r"over the (?:cost limit|limit on (?P<name>\S+)): its evaluation in training cost (?P<mean>[\d.]+), "
    r"against (?:a limit of )?(?P<limit>[\d.e+-]*\d)"
)


def config(tree: Tree) -> Tree:
    """Update a config. One that was stored is known by listing every key, as a person's does not."""
    task = tree.get("task")
    if isinstance(task, dict) and task.keys() >= _IN_A_STORED_TASK and any(task.get("centre") or ()):
        tree = tree | {"task": {"poses_from": "centre"} | task}  # as release 2's tasks had them
    if isinstance(task, dict) and task.keys() >= _IN_A_STORED_WALK and "gait" not in task:
        tree = _as_release_2_walked(tree)
    if isinstance(task, dict) and task.keys() >= _IN_A_STORED_WALK and "tool_speed" not in task:
        tree = _as_release_2_reached(tree)
    if tree.get("version") != 1:
        return tree
    tree = copy.deepcopy(tree) | {"version": 2}
    task = tree.get("task")
    if isinstance(task, dict) and task.keys() >= _IN_A_STORED_TASK:  # release 1 had neither key
        tree["task"] = {"sensors": "ideal", "map_area": "largest"} | task
    if tree.keys() >= _IN_A_STORED_CONFIG and isinstance(tree["real"], dict):
        guard = tree["real"].get("guard") or {}
        if guard.get("speed_scale") == 1:  # which was stored for one that nobody had set
            guard["speed_scale"] = None
    return tree


def _as_release_2_walked(tree: Tree) -> Tree:
    """Keep release 2's walk: a trot on any number of legs, with every joint moving and no keyframe."""
    if not (isinstance(tree.get("robot"), dict) and tree["robot"].get("base") == "floating"):
        return tree
    return tree | {
        "robot": {"keyframe": None} | tree["robot"],
        "task": {"gait": "trot", "held": []} | tree["task"],
    }


def _as_release_2_reached(tree: Tree) -> Tree:
    """Keep release 2's reach, in which a sphere always stood in the way."""
    task = tree["task"]
    if task["name"] != "reach" or task["keep_out"] is not None:
        return tree
    return tree | {"task": task | {"keep_out": "auto"}}


def policy(metadata: Tree) -> Tree:
    """Give an older policy's metadata the keys that came later, as far as they follow from its own."""
    metadata = {"embodiment": "gym" if "env" in metadata else "wheeled", "warnings": []} | metadata
    if "findings" not in metadata:
        metadata["findings"] = list(map(finding, metadata["warnings"]))
    if "observation" in metadata and "observation_terms" not in metadata:
        metadata |= _terms(metadata)
    if "digest" in metadata and "costs" not in metadata:  # release 2 told of them only in its warnings
        said = filter(None, map(_OVER_A_LIMIT.search, metadata["warnings"]))
        metadata["costs"] = [
            {"name": each["name"], "mean": float(each["mean"]), "limit": float(each["limit"])}
            for each in said
        ]
    return metadata


def finding(sentence: str) -> Tree:
    """The finding behind a warning that was stored without its kind. Only miscalibrations are told apart."""
    kinds = (kind for words, kind in _MISCALIBRATIONS.items() if words in sentence)
    return {"kind": next(kinds, "other"), "sentence": sentence, "joints": []}


def _terms(metadata: Tree) -> Tree:
    """Describe an observation as terms. A walk's history was once a feature of its own."""
    parts = dict(metadata["observation"])
    terms = {
        name: {"name": name, "width": width, "scale": 1.0, "history": 0} for name, width in parts.items()
    }
    if metadata["task"] != "walk":
        return {"observation_terms": list(terms.values())}
    terms["readings"]["history"] = terms.pop("history")["width"] // parts["readings"]
    renamed = [["readings_history" if name == "history" else name, width] for name, width in parts.items()]
    walked = {"action_term": "stride", "gait": "trot"}
    return {"observation": renamed, "observation_terms": list(terms.values())} | walked


def backup(stored: Tree) -> Tree:
    """Update a backup of version 1."""
    if stored["version"] != 1 or not stored.get("learner"):
        return stored
    stored = copy.deepcopy(stored) | {"version": 2}
    learner = stored["learner"]
    best = learner["best"]
    if best and "phase" not in best:  # release 1 evaluated a policy only where it was trained
        best["phase"] = next(row["phase"] for row in stored["rows"] if row["steps"] == best["steps"])
    env = learner["collector"]["batch"]
    while "batch" in env:  # a team's
        env = env["batch"]
    if "task" in env:
        _loop(env, stored["config"]["task"]["name"], is_real=learner["phase"].startswith("real"))
        task = stored["config"]["task"]
        if task["name"] == "navigate" and task.get("map"):
            _end_trips(env, task["steps"])
    return stored


def _end_trips(env: Tree, steps: int) -> None:
    """End the episodes at their next step. Their trips were across a whole map, which is now in patches."""
    env["age"][:] = steps
    env["task"]["guide"]["trip"][:] = 0
    _remove_walls(env["robot"])


def _remove_walls(part: Any) -> None:
    """Leave each simulator within a checkpoint with the clear floor that it is made with."""
    if isinstance(part, dict):
        part.pop("walls", None)
        part = list(part.values())
    if isinstance(part, list):
        for each in part:
            _remove_walls(each)


def _loop(env: Tree, task_name: str, is_real: bool) -> None:
    """Rearrange a `TaskEnv`'s checkpoint in place."""
    task = env["task"]
    if env["robot"].keys() == {"robot", "last"}:  # a wrapper turned an arm's steps into targets
        env["robot"] = env["robot"]["robot"]
    if is_real:  # the stand-in had no guard around it
        env["robot"] = {"robot": env["robot"]}
    if task_name == "walk":
        history = task.pop("history")
        env["observer"] = {"history": history.reshape(len(history), -1)}
    if task_name == "navigate":
        task["guide"] = {name: task.pop(name) for name in _OF_A_GUIDE if name in task}
