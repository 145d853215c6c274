"""A first config for an arm, or for legs. It learns as the preset of its kind does."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError

from sim2real.config import PRESETS
from sim2real.core.errors import InputError
from sim2real.drafting import stance
from sim2real.drafting.sources import Facts, Source, section
from sim2real.drafting.text import Draft, short
from sim2real.jointed import messages
from sim2real.jointed.model import urdf
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.rig import JointRig
from sim2real.jointed.spec import JointedSpec
from sim2real.logs import bags
from sim2real.models import files
from sim2real.wheeled.messages import COMMAND_TYPES

_COMMENTS = {
    "robot.kind": "",
    "robot.name": "",
    "robot.model": "a URDF, a xacro or an MJCF",
    "robot.base": "fixed, or floating for legs",
    "robot.joints": "those that are commanded, in a command's order",
    "robot.control": "position, velocity or torque",
    "robot.tool": "the link or site that does the work",
    "robot.home": "where it starts; or on legs, how it stands (rad)",
    "robot.stiffness": "the gains that you give its servos (N·m/rad)",
    "robot.damping": "N·m·s/rad",
    "task.name": "",
    "task.max_speed": "of any joint (rad/s)",
    "sim.rate": "",
    "real.backend": "ros, ros2, driver, or standin to try it with no robot",
    "real.topics.command": "",
    "real.topics.command_type": "Float64MultiArray, JointTrajectory or JointState",
    "real.topics.joint_states": "",
    "real.topics.imu": "",
}
_LIKE = {"arm": "so101", "legs": "a1"}
_PRECAUTIONS = {"arm": "clear the space within its reach", "legs": "hang the robot up"}
_STIFFNESS = (
    3.0  # of the torque with which a leg would bear its share of the weight at full length, for a rad
)
_DAMPING = 0.025  # seconds, of the stiffness
_PERIOD = 0.02  # any will do, since nothing is simulated


def has_only_joints(topic_types: Mapping[str, str]) -> bool:
    """Whether those are the topics of a robot that reports its joints, and takes no twist."""
    kinds = set(topic_types.values())
    return messages.JOINT_STATE in kinds and not kinds.intersection(COMMAND_TYPES)


def drafted(sources: Sequence[Source], given: Mapping[str, Any], path: Path) -> Draft:
    facts: Facts = {"robot.kind": "jointed"}
    written: dict[Path, bytes] = {}
    tree = None
    for source in sources:
        if source.file:
            facts["robot.model"] = str(source.file)
            written.clear()
            tree = None
        elif source.description_text:
            copy = path.with_suffix(".urdf")
            facts["robot.model"] = copy.name
            written = {copy: source.description_text.encode()}
            tree = urdf.tree_of(files.parsed(written[copy], copy.name), copy)
        facts |= _of_topics(source)
    facts |= given
    if "robot.model" not in facts:
        raise InputError("a robot with joints needs its model too: give its URDF, xacro or MJCF as a source")

    guesses: Facts = {"robot.control": "position", "real.backend": "ros"}
    guesses |= {"real.topics.command": "commands", "real.topics.joint_states": "joint_states"}
    rig = JointRig(_spec(facts), _PERIOD, known_tree=tree)
    guesses["robot.joints"] = list(rig.tree.names)
    guesses["robot.base"] = "floating" if stance.has_legs(rig) else "fixed"
    body = "legs" if (guesses | facts)["robot.base"] == "floating" else "arm"
    home = stance.of_keyframe(rig)
    if body == "legs":
        guesses["real.topics.imu"] = "imu"
        guesses |= _gains(rig)
        home = home or stance.crouched(rig)
    else:
        guesses |= _tool(rig)
        facts.pop("real.topics.imu", None)
    home = home or dict(zip(rig.tree.names, rig.home_positions.tolist(), strict=True))
    if "robot.stance" not in facts:
        guesses["robot.home"] = {name: round(position, 2) + 0.0 for name, position in home.items()}

    guesses = {key: value for key, value in guesses.items() if key not in facts}
    preset = "biped" if body == "legs" and len(stance.legs(rig)) == 2 else _LIKE[body]
    values = _like(preset) | guesses | facts
    return Draft(body, values, list(guesses), _COMMENTS, _PRECAUTIONS[body], written)


def _spec(facts: Facts) -> JointedSpec:
    robot = section(facts, "robot")
    nested = {
        name: section(facts, f"robot.{name}") for name in {key.split(".")[0] for key in robot if "." in key}
    }
    try:
        return JointedSpec.model_validate(
            {key: value for key, value in robot.items() if "." not in key} | nested
        )
    except ValidationError as error:
        cause = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, ['robot', *cause['loc']]))}: {cause['msg']}") from None


def _of_topics(source: Source) -> Facts:
    if not source.topic_types:
        return {}
    states = source.likeliest_sensor((messages.JOINT_STATE,), ("joint_states",))
    if not states:
        raise InputError(f"no topic holds joint states. There are: {', '.join(sorted(source.topic_types))}")
    found: Facts = {"real.backend": "ros2" if source.is_ros2 else "ros", "real.topics.joint_states": states}
    command = source.likeliest(
        messages.COMMAND_TYPES, ("commands", "command", "joint_trajectory"), but=("joint_states", states)
    )
    if command:
        found["real.topics.command"] = command
        found["real.topics.command_type"] = source.topic_types[command].partition("/")[2]
        for _, message in bags.messages(source.bag, command):  # an array names no joints
            names = getattr(message, "joint_names", None) or getattr(message, "name", None)
            found |= {"robot.joints": list(names)} if names else {}
            break
    imu = source.likeliest_sensor((messages.IMU,), ("imu", "imu/data"))
    if imu:
        found["real.topics.imu"] = imu
    return source.relative(found)


def _tool(rig: JointRig) -> Facts:
    """The frame at the far end of the longest chain, if there is one."""
    tool = rig.tool
    for name, frame in reversed(list(rig.tree.frames.items())):
        if frame.body == tool.body and np.allclose(frame.place[:3, 3], tool.place[:3, 3]):
            return {"robot.tool": name}
    return {}


def _gains(rig: JointRig) -> Facts:
    """Unless the model has its own."""
    tree = rig.tree
    if tree.column("stiffness").any():
        return {}
    weight = GRAVITY * (tree.trunk.kilograms + sum(body.mass.kilograms for body in tree.bodies))
    stiffness = _STIFFNESS * weight / max(2, len(stance.legs(rig))) * rig.length
    return {"robot.stiffness": short(stiffness), "robot.damping": short(_DAMPING * stiffness)}


def _like(preset: str) -> Facts:
    """All of a preset but its robot and its stand-in."""
    values = dict(_dotted(yaml.safe_load((PRESETS / f"{preset}.yaml").read_bytes())))
    return {key: value for key, value in values.items() if not key.startswith(("robot.", "real.standin."))}


def _dotted(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
