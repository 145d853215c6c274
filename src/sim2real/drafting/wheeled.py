"""A first config for a base. What its sources leave open is guessed."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from sim2real.core.errors import InputError
from sim2real.core.geometry import wrap
from sim2real.drafting.sources import Facts, Source
from sim2real.drafting.text import Draft, short
from sim2real.drafting.wheeled_facts import facts_of
from sim2real.wheeled.tracking import compose

_COMMENTS = {
    "robot.name": "",
    "robot.drive": "differential, skid_steer, ackermann or holonomic",
    "robot.wheel_radius": "m",
    "robot.track": "between the left and right wheels (m)",
    "robot.wheelbase": "between the axles (m)",
    "robot.mass": "kg",
    "robot.footprint_radius": "of the disc that encloses it (m)",
    "robot.base_link": "that frame's x, y and yaw, from the middle of the wheels",
    "robot.max_speed": "the hardware's limit, which may be more than a bag asked for (m/s)",
    "robot.max_yaw_rate": "the hardware's limit (rad/s)",
    "robot.max_steering": "the hardware's limit (rad)",
    "robot.lidar.beams": "",
    "robot.lidar.field_of_view": "rad",
    "robot.lidar.min_range": "it sees nothing nearer (m)",
    "robot.lidar.max_range": "m",
    "robot.lidar.mount": "x, y and yaw, from the middle of the wheels",
    "robot.lidar.upside_down": "",
    "task.max_speed": "the policy's own limit (m/s)",
    "task.max_reverse": "a creep, since the lidar is blind behind (m/s)",
    "task.arena": "goals lie in a square of this side, about where it starts (m)",
    "task.sight": "how far the policy sees (m)",
    "task.goal_radius": "m",
    "task.hazards": "virtual circles to keep out of",
    "task.hazard_radius": "m",
    "task.obstacle_radius": "m",
    "record.area": "`record` keeps the robot's centre in a square of this side (m)",
    "real.backend": "",
    "real.topics.command": "",
    "real.topics.command_type": "",
    "real.topics.pose": "",
    "real.topics.pose_frames": "the pose is taken from tf: the fixed frame, and the robot's",
    "real.topics.scan": "null for a robot with no lidar",
    "real.topics.joy": "for real.guard.dead_man_button",
    "real.guard.geofence": "the guard keeps its centre in a square of this side (m)",
    "train.cost_limit": "steps in a hazard, in an episode",
    "train.pretrain.share": "of the training, on the fast simulator",
}
_SIZES = {
    f"robot.{name}"
    for name in ("track", "wheelbase", "footprint_radius", "max_speed", "max_steering", "lidar.field_of_view")
}
"""Those that the guesses are worked out from."""
_POSE_KEYS = {"real.topics.pose", "real.topics.pose_frames"}


def drafted(sources: Sequence[Source], given: Mapping[str, Any]) -> Draft:
    facts: Facts = {}
    for source in sources:
        facts = _updated(facts, facts_of(source, given))
    facts = _updated(facts, given)
    for key in facts.keys() & _SIZES:
        if not (isinstance(facts[key], int | float) and (facts[key] > 0 or key == "robot.wheelbase")):
            raise InputError(f"{key} must be a positive number, and is {facts[key]!r}")
    from_base_link = facts.pop("tf mount", None)
    if from_base_link:
        mount = compose(facts.get("robot.base_link", (0, 0, 0)), from_base_link)
        facts["robot.lidar.mount"] = [round(part, 3) for part in mount]
    doubted = [key for key in facts.pop("only asked for", []) if key not in given]
    guesses = {key: value for key, value in _guesses(facts).items() if key not in facts}
    values = _scaled_task(guesses | facts) | guesses | facts
    precaution = "see that your floor has room for record.area"
    return Draft("base", values, [*doubted, *guesses], _COMMENTS, precaution)


def _updated(facts: Facts, later: Mapping[str, Any]) -> Facts:
    """A pose comes from a topic or from tf, so the later choice replaces the other too."""
    if later.keys() & _POSE_KEYS:
        facts = {key: value for key, value in facts.items() if key not in _POSE_KEYS}
    return facts | dict(later)


def _guesses(facts: Facts) -> dict[str, Any]:
    """Those of a cautious robot, in the proportions that most have."""
    drive = facts.get("robot.drive", "differential")
    track = facts.get("robot.track", 1.3 * facts.get("robot.footprint_radius", 0.23))
    wheelbase = facts.get("robot.wheelbase", 0 if drive == "differential" else track)
    sizes = {
        "wheel_radius": track / 5,
        "track": track,
        "wheelbase": wheelbase,
        "mass": 60 * track**2,
        "footprint_radius": 0.75 * math.hypot(track, wheelbase),
        "max_speed": 0.3,
        **({"max_steering": 0.3} if drive == "ackermann" else {"max_yaw_rate": 1.0}),
    }
    guesses: dict[str, Any] = {"robot.drive": drive} | {
        f"robot.{key}": short(size) for key, size in sizes.items() if size
    }
    guesses |= {"real.topics.command": "cmd_vel", "real.topics.scan": "scan"}
    if not facts.get("real.topics.pose_frames"):
        guesses["real.topics.pose"] = "odom"
    if facts.get("real.topics.scan", True):
        guesses |= {
            "robot.lidar.field_of_view": 6.283,
            "robot.lidar.min_range": 0.15,
            "robot.lidar.mount": [0, 0, 0],
        }
    return guesses


def _scaled_task(robot: Facts) -> dict[str, Any]:
    """The presets' proportions: an arena of nine bodies, which takes some seconds to cross."""
    radius = robot["robot.footprint_radius"]
    speed = min(robot["robot.max_speed"], 1.5)
    arena = max(min(18 * radius, 9 * speed), 5 * radius, 3 * speed)
    if robot["robot.drive"] == "ackermann":
        arena = max(arena, 5 * robot["robot.wheelbase"] / math.tan(robot["robot.max_steering"]))
    shares = {"task.arena": 1, "task.sight": 1 / 2, "task.goal_radius": 1 / 20, "task.hazard_radius": 1 / 12}
    shares |= {"task.obstacle_radius": 1 / 40, "record.area": 1, "real.guard.geofence": 1.5}
    task: dict[str, Any] = {key: short(share * arena) for key, share in shares.items()}
    yaw = robot.get("robot.lidar.mount", (0, 0, 0))[2]
    field = robot.get("robot.lidar.field_of_view", math.inf)
    if abs(wrap(math.pi - yaw)) > field / 2 + 0.05:
        task["task.max_reverse"] = 0.1
    return task | {
        "task.max_speed": speed,
        "task.hazards": 6,
        "train.cost_limit": 3,
        "train.pretrain.share": 0.97,
    }
