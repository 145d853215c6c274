"""A first config for a user's robot: what each source tells of it, and the text that follows."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.logs.bags import bag_parts
from sim2real.transports import ros1, ros2
from sim2real.transports.ros2.settings import Ros2Settings
from sim2real.wheeled.drafting import sources
from sim2real.wheeled.drafting.text import drafted


def draft(names: Sequence[str], given: Mapping[str, Any]) -> tuple[str, list[str]]:
    """Its text, and the keys that are guessed. Of two sources, the later one stands; `given` comes last."""
    facts: sources.Facts = {}
    for name in names:
        facts |= _facts(name, given)
    return drafted(facts | dict(given))


def _facts(name: str, given: Mapping[str, Any]) -> sources.Facts:
    if name == "ros2" or (name == "ros" and given.get("real.backend") == "ros2"):
        with closing(ros2.join(Ros2Settings.model_validate(_section(given, "real.ros2")))) as newer:
            return sources.of_graph(newer) | {"real.backend": "ros2"}
    if name == "ros":
        with closing(ros1.join()) as graph:
            return sources.of_graph(graph)
    path = as_path(name).resolve()
    if not path.exists():
        raise InputError(f"there is no {name}; give a bag, a URDF, or `ros` or `ros2` for a live graph")
    if bag_parts(path) or path.is_dir():
        return sources.of_bag(path)
    return sources.of_urdf(path, _section(given, "robot.urdf.arguments"))


def _section(given: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Whether it was set as a whole, or key by key."""
    whole = given.get(name, {})
    if not isinstance(whole, dict):
        raise InputError(f"{name} must be a mapping, and is {whole!r}")
    prefix = f"{name}."
    return whole | {key.removeprefix(prefix): value for key, value in given.items() if key.startswith(prefix)}
