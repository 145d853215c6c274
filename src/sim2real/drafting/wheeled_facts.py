"""What a URDF, a bag or a live ROS graph tells of a wheeled robot."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.frames import FrameTree, on_floor
from sim2real.core.topics import Sample
from sim2real.drafting.sources import Facts, Source, section
from sim2real.logs import bags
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

_LISTENING = 3.0  # seconds
_LIDAR_WORDS = ("scan", "laser", "lidar")
_WANTED = {
    "command": (COMMAND_TYPES, ("cmd_vel", "nav_0", "drive")),
    "pose": (POSE_TYPES, ("filtered", "odom")),
    "scan": (SCAN_TYPES, ("scan",)),
    "joy": (("sensor_msgs/Joy",), ("joy",)),
}
"""The types that each topic may have, and the names that it most likely ends in."""
_SIGNS_OF_A_BASE = {"real.topics.command", "real.topics.pose", "real.topics.pose_frames"}


def facts_of(source: Source, given: Mapping[str, Any]) -> Facts:
    if source.is_mjcf:
        raise InputError(f"{source.file} is an MJCF, and a wheeled robot's model must be a URDF")
    found = _of_model(source.description) if source.description else {}
    if source.file and section(
        given, "robot.urdf.arguments"
    ):  # they go into the config, so it needs the file
        found["robot.urdf.file"] = str(source.file)
    if source.bag:
        found |= _of_bag(source.bag, _of_topics(source))
    if source.graph:
        found |= _of_graph(source.graph, _of_topics(source), source.unpublished)
    if (source.bag or source.graph) and not found.keys() & _SIGNS_OF_A_BASE:
        names = ", ".join(sorted(source.topic_types)) or "none"
        raise InputError(f"no topic holds commands or poses. There are: {names}")
    if source.is_ros2:
        found["real.backend"] = "ros2"
    return source.relative(found)


def _of_bag(parts: list[bags.Bag], found: Facts) -> Facts:
    if "real.topics.pose" not in found:
        found |= _of_tf(tree_of(parts))
    name = found["real.topics.scan"]
    if name:
        for _, scan in bags.messages(parts, name):
            found |= _of_lidar(Scan.of(scan), scan.header.frame_id, tree_of(parts))
            break
    name = found.get("real.topics.command")
    if name:
        found |= _of_commands(bags.rows_of(parts, name, command_of, 4)[:, 1:], found)
    return found


def _of_graph(graph: Graph, found: Facts, unpublished: frozenset[str]) -> Facts:
    frames = LiveFrames(graph)
    scans = list[Sample]()
    name = found["real.topics.scan"]
    if name:
        graph.subscribe(topics.scans(name), scans.append)
        graph.wait_until(lambda: False, _LISTENING)
        found |= _of_lidar(scans[0].value, scans[0].frame, frames) if scans else {}
    pose = found.get("real.topics.pose")
    if (not pose or pose in unpublished) and graph.wait_until(lambda: bool(_of_tf(frames)), _LISTENING):
        found.pop("real.topics.pose", None)
        found |= _of_tf(frames)
    return found


def _of_tf(tree: FrameTree) -> Facts:
    """The frames of the pose, if tf places just one base. Odometry comes first, since a map's frame jumps."""
    bases = sorted(filter(mount.is_base, tree.children), key=lambda name: len(tree.ancestry(name)))
    if len({name.rpartition("/")[0] for name in bases}) != 1:
        return {}
    base = bases[-1]  # base_link, where it hangs from base_footprint
    above = [name for name in tree.ancestry(base) if not mount.is_base(name)]
    fixed = [name for name in above if "odom" in name] or above[-1:]
    return {"real.topics.pose_frames": [fixed[0], base]} if fixed else {}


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


def _of_topics(source: Source) -> Facts:
    types = source.topic_types
    found: Facts = {"real.topics.scan": None}
    for role, (kinds, endings) in _WANTED.items():
        likeliest = source.likeliest if role == "command" else source.likeliest_sensor
        name = likeliest(kinds, endings, but=NOT_ITS_POSE)
        if name:
            found[f"real.topics.{role}"] = name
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
    """The most that it was asked for stands in for its limits. A percentile leaves out stray values."""
    speed, sideways, turn = np.percentile(abs(rows), 99, axis=0).round(2).tolist() if len(rows) else (0, 0, 0)
    turn_key = "robot.max_steering" if found.get("robot.drive") == "ackermann" else "robot.max_yaw_rate"
    limits = {key: value for key, value in {"robot.max_speed": speed, turn_key: turn}.items() if value}
    drive = {"robot.drive": "holonomic"} if sideways else {}
    return limits | drive | {"only asked for": list(limits)}


def _rounded(values: Iterable[float]) -> list[float]:
    return [round(value, 3) + 0.0 for value in values]
