"""Where `init` learns of a robot: a model's file, a bag, or a live ROS graph."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.logs import bags
from sim2real.logs.runs import runs_in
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
    unpublished: frozenset[str] = frozenset()
    """The topics of a graph that are merely subscribed to."""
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

    def likeliest_sensor(
        self, kinds: Sequence[str], endings: Sequence[str], but: tuple[str, ...] = ()
    ) -> str | None:
        """The likeliest topic that is published; or with none, one whose driver may not be running yet."""
        published = {name: kind for name, kind in self.topic_types.items() if name not in self.unpublished}
        heard = replace(self, topic_types=published)
        return heard.likeliest(kinds, endings, but) or self.likeliest(kinds, endings, but)

    def relative(self, found: Facts) -> Facts:
        """So that topics follow ROS_NAMESPACE and remapping."""
        namespace = self.graph.namespace if self.graph else "/"
        topics = [key for key in found if key.startswith("real.topics.") and isinstance(found[key], str)]
        return found | {key: found[key].removeprefix(namespace) for key in topics}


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
    if bags.bag_parts(path):
        parts = stack.enter_context(bags.opened(path))
        return Source(
            bag=parts, topic_types=bags.topic_types(parts), is_ros2=any(map(bags.is_of_ros2, parts))
        )
    if path.is_dir() or path.suffix.lower() in (".csv", ".tsv"):
        raise InputError(_why_no_source(name, path))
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


def _why_no_source(name: str, path: Path) -> str:
    """For a table, or a folder that is no bag."""
    runs = runs_in(path, "commands.csv")
    inner_bags = [run for run in runs if bags.bag_parts(run)]
    if inner_bags:
        example = Path(name) / inner_bags[0].relative_to(path)
        return f"{name} is not a bag, but holds some. Give one of them, such as {example}"
    if path.is_file() or any(runs[0].glob("*.csv")):
        return (
            f"{name} is a log in CSV, which tells `init` nothing of the robot. Give its model in its place, "
            "or write the config as docs/logs.md shows. `ground --log` then reads the log"
        )
    return f"{name} is a folder with no bag in it; give a bag, or the model's own file"


def _of_graph(graph: Graph, is_ros2: bool) -> Source:
    topic_types = graph.topic_types()
    text = graph.description() or ""
    description = None
    if text:
        robot = files.parsed(text.encode(), "robot_description")
        description = Description(robot, Path.cwd() / "robot_description")
    return Source(
        graph=graph,
        description=description,
        description_text=text,
        topic_types=topic_types,
        unpublished=frozenset(topic_types.keys() - graph.published_topics()),
        is_ros2=is_ros2,
    )
