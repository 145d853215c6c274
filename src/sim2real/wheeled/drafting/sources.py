"""What a URDF, a bag or a live ROS graph tells of a robot: values by their dotted keys."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.frames import FrameTree, on_floor
from sim2real.core.topics import Sample
from sim2real.logs import bags
from sim2real.models import files
from sim2real.models.description import Description
from sim2real.transports.frames import LiveFrames
from sim2real.transports.graph import Graph
from sim2real.wheeled import mount
from sim2real.wheeled.chassis import Chassis
from sim2real.wheeled.dimensions import Lidar
from sim2real.wheeled.live import topics
from sim2real.wheeled.logs.scans import SCAN_TYPES, tree_of
from sim2real.wheeled.messages import COMMAND_TYPES, NOT_ITS_POSE, POSE_TYPES, command_of
from sim2real.wheeled.pose_source import PLAIN
from sim2real.wheeled.scans import Scan

Facts: TypeAlias = dict[str, Any]

_LISTENING = 3.0  # seconds
_LIDAR_WORDS = ("scan", "laser", "lidar")
_WANTED = {
    "command": (COMMAND_TYPES, ("cmd_vel", "nav_0", "drive")),
    "pose": (POSE_TYPES, ("filtered", "odom")),
    "scan": (SCAN_TYPES, ("scan",)),
    "joy": (("sensor_msgs/Joy",), ("joy",)),
}
"""The types that each topic may have, and the names that it most likely ends in."""


def of_urdf(path: Path, arguments: Mapping[str, Any]) -> Facts:
    """A xacro's `arguments` go into the config, so it must then name the file too."""
    found = _of_model(Description(files.read(path, arguments), path))
    return found | ({"robot.urdf.file": str(path)} if arguments else {})


def of_bag(path: Path) -> Facts:
    with bags.opened(path) as parts:
        found = _of_topics(bags.topic_types(parts))
        name = found["real.topics.scan"]
        if name:
            for _, scan in bags.messages(parts, name):
                found |= _of_lidar(Scan.of(scan), scan.header.frame_id, tree_of(parts))
                break
        found |= {"real.backend": "ros2"} if any(map(bags.is_of_ros2, parts)) else {}
        name = found.get("real.topics.command")
        if name:
            found |= _of_commands(bags.rows_of(parts, name, command_of, 4)[:, 1:], found)
    return _relative(found, "/")


def of_graph(graph: Graph) -> Facts:
    found = _of_topics(graph.topic_types())
    frames = LiveFrames(graph)
    scans = list[Sample]()
    name = found["real.topics.scan"]
    if name:
        graph.subscribe(topics.scans(name), scans.append)
        graph.wait_until(lambda: False, _LISTENING)
        found |= _of_lidar(scans[0].value, scans[0].frame, frames) if scans else {}
    text = graph.description()
    if text:
        model = Description(
            files.parsed(text.encode(), "robot_description"), Path.cwd() / "robot_description"
        )
        found = _of_model(model) | found
    return _relative(found, graph.namespace)


def _of_model(model: Description) -> Facts:
    chassis = Chassis(model)
    found = {f"robot.{key}": value for key, value in chassis.dimensions().items()}
    places = {name: place.copy() for name, place in model.places.items()}
    for place in places.values():
        place[:3, 3] -= chassis.centre
    if "base_link" in places and any(offset := _rounded(on_floor(places["base_link"]))):
        found["robot.base_link"] = offset
    # A sensor's own frame hangs from its housing's, so it comes later.
    lidars = [name for name in places if any(word in name.lower() for word in _LIDAR_WORDS)]
    if lidars:
        found["robot.lidar.mount"] = _rounded(on_floor(places[lidars[-1]]))
        found["robot.lidar.upside_down"] = bool(places[lidars[-1]][2, 2] < 0)
    return found


def _of_topics(types: Mapping[str, str]) -> Facts:
    found: Facts = {"real.topics.scan": None}
    for role, (kinds, endings) in _WANTED.items():
        names = [name for name, kind in types.items() if kind in kinds and not name.endswith(NOT_ITS_POSE)]
        ranked = [
            (next((n for n, end in enumerate(endings) if name.endswith(end)), 9), len(name), name)
            for name in names
        ]
        if ranked:
            found[f"real.topics.{role}"] = min(ranked)[-1]
    if not found.keys() & {"real.topics.command", "real.topics.pose"}:
        raise InputError(f"no topic holds commands or poses. There are: {', '.join(sorted(types)) or 'none'}")
    command = found.get("real.topics.command")
    if command:
        found["real.topics.command_type"] = kind = types[command].partition("/")[2]
        found |= {"robot.drive": "ackermann"} if "Ackermann" in kind else {}
    return found


def _of_lidar(scan: Scan, frame: str, tree: FrameTree) -> Facts:
    found: Facts = {"beams": len(scan.ranges), "field_of_view": round(scan.field_of_view, 3)}
    if 0 < scan.range_min < scan.range_max < 100:  # some drivers declare 0 to 100 m, whatever the lidar
        found |= {"min_range": round(scan.range_min, 3), "max_range": round(scan.range_max, 2)}
    facts = {f"robot.lidar.{key}": value for key, value in found.items()}
    if not mount.is_base(frame) and (lidar := mount.mounted(Lidar(), (0, 0, 0), PLAIN, tree, frame, "")):
        facts |= {"tf mount": _rounded(lidar.mount), "robot.lidar.upside_down": lidar.upside_down}
    return facts


def _of_commands(rows: np.ndarray, found: Facts) -> Facts:
    """It is known to take what it was sent. A percentile leaves out stray values."""
    speed, sideways, turn = np.percentile(abs(rows), 99, axis=0).round(2).tolist() if len(rows) else (0, 0, 0)
    turn_key = "robot.max_steering" if found.get("robot.drive") == "ackermann" else "robot.max_yaw_rate"
    limits = {"robot.max_speed": speed, turn_key: turn, "robot.drive": "holonomic" if sideways else 0}
    return {key: value for key, value in limits.items() if value}


def _relative(found: Facts, namespace: str) -> Facts:
    """So that topics follow ROS_NAMESPACE and remapping."""
    return {
        key: value.removeprefix(namespace) if key.startswith("real.topics.") and value else value
        for key, value in found.items()
    }


def _rounded(values: Iterable[float]) -> list[float]:
    return [round(value, 3) + 0.0 for value in values]
