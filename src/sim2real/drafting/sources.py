"""Where `init` learns of a robot: a model's file, a bag, or a live ROS graph."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.logs import bags
from sim2real.models import files
from sim2real.models.description import Description
from sim2real.transports import ros1, ros2
from sim2real.transports.graph import Graph
from sim2real.transports.ros2.settings import Ros2Settings

Facts: TypeAlias = dict[str, Any]
"""Values by their dotted keys."""


@dataclass(frozen=True)
class Source:
    """One of `file`, `bag` and `graph`, and what can be told from it whatever the robot."""

    file: Path | None = None
    bag: list[bags.Bag] = field(default_factory=list)
    graph: Graph | None = None
    is_mjcf: bool = False
    description: Description | None = None
    """Of a URDF, or of the graph's `robot_description`."""
    description_text: str = ""
    """The graph's, which is in no file."""
    topic_types: Mapping[str, str] = field(default_factory=dict)
    is_ros2: bool = False

    def likeliest(
        self, kinds: Sequence[str], endings: Sequence[str], but: tuple[str, ...] = ()
    ) -> str | None:
        """The topic of one of those types whose name has the earliest of those endings, or is shortest."""

        def rank(name: str) -> tuple[int, int, str]:
            ending = next((n for n, end in enumerate(endings) if name.endswith(end)), len(endings))
            return ending, len(name), name

        names = [name for name, kind in self.topic_types.items() if kind in kinds and not name.endswith(but)]
        return min(names, key=rank, default=None)

    def relative(self, found: Facts) -> Facts:
        """So that topics follow ROS_NAMESPACE and remapping."""
        namespace = self.graph.namespace if self.graph else "/"
        return {
            key: value.removeprefix(namespace) if key.startswith("real.topics.") and value else value
            for key, value in found.items()
        }


def opened(name: str, given: Mapping[str, Any], stack: ExitStack) -> Source:
    """A bag or a graph stays open as long as `stack`."""
    if name == "ros2" or (name == "ros" and given.get("real.backend") == "ros2"):
        settings = Ros2Settings.model_validate(section(given, "real.ros2"))
        return _of_graph(stack.enter_context(closing(ros2.join(settings))), is_ros2=True)
    if name == "ros":
        return _of_graph(stack.enter_context(closing(ros1.join())), is_ros2=False)
    path = as_path(name).resolve()
    if not path.exists():
        raise InputError(f"there is no {name}; give a bag, a model, or `ros` or `ros2` for a live graph")
    if bags.bag_parts(path) or path.is_dir():
        parts = stack.enter_context(bags.opened(path))
        return Source(
            bag=parts, topic_types=bags.topic_types(parts), is_ros2=any(map(bags.is_of_ros2, parts))
        )
    if files.is_mjcf(path):
        return Source(file=path, is_mjcf=True)
    arguments = section(given, "robot.urdf.arguments") | section(given, "robot.arguments")
    return Source(file=path, description=Description(files.read(path, arguments), path))


def section(given: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Whether it was set as a whole, or key by key."""
    whole = given.get(name, {})
    if not isinstance(whole, dict):
        raise InputError(f"{name} must be a mapping, and is {whole!r}")
    prefix = f"{name}."
    return whole | {key.removeprefix(prefix): value for key, value in given.items() if key.startswith(prefix)}


def _of_graph(graph: Graph, is_ros2: bool) -> Source:
    topic_types = graph.topic_types()
    text = graph.description() or ""
    description = None
    if text:
        robot = files.parsed(text.encode(), "robot_description")
        description = Description(robot, Path.cwd() / "robot_description")
    return Source(
        graph=graph, description=description, description_text=text, topic_types=topic_types, is_ros2=is_ros2
    )
