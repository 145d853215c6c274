"""What the ROS 2 launch files share."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription
from sim2real.transports.launch_arguments import check_arguments, launches

_MEANINGS = {
    "config": "A YAML file or a preset",
    "run": "A folder that train or run wrote",
    "out": "The folder to write",
    "grounding": "A folder that ground wrote",
    "start_from": "A training to begin from",
    "seeds": "Train with this many seeds, and report on all",
    "policy": "Drive with this training's policy; empty, with test signals",
    "correct_with": "A grounding, to correct an ungrounded policy",
    "seconds": "How long to drive",
    "autostart": "Move without waiting for `sim2real enable`",
    "force": "Run a policy that would be refused",
    "episodes": "How many to play; empty, until one succeeds or the guard stops",
    "repeat": "After those, wait for `sim2real enable` and play again",
    "set": "Config overrides, as space-separated key=value",
    "namespace": "The robot's; empty, ROS_NAMESPACE",
}
_TIME_TO_BACK_UP = "60"  # seconds before an interrupted node is terminated


def described(nodes: Sequence[str], arguments: Mapping[str, str | None], file: str) -> LaunchDescription:
    """Describe a launch of `nodes`, each of which gets every argument as a parameter.

    `arguments` gives each one's default, or None where it has none. A node that ends takes the others along.
    """
    defaults = {**arguments, "set": "", "namespace": os.environ.get("ROS_NAMESPACE", "")}
    if launches(sys.argv, Path(file)):
        check_arguments(sys.argv, Path(file), defaults)
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=_MEANINGS[name])
        for name, default in defaults.items()
    ]
    parameters = {name: ParameterValue(LaunchConfiguration(name), value_type=str) for name in defaults}
    started = [
        Node(
            package="sim2real",
            executable=node,
            name=node,
            namespace=LaunchConfiguration("namespace"),
            parameters=[parameters],
            output="screen",
            on_exit=_end_the_launch,
            sigterm_timeout=_TIME_TO_BACK_UP,
        )
        for node in nodes
    ]
    return LaunchDescription([*declared, *started])


def _end_the_launch(event: Any, context: Any) -> Shutdown:
    """End the launch when a node ends. It exits with a failure only if a handler raises."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with status {event.returncode}")
    return Shutdown()
