"""Asks ros2_control whether the controller on the command topic would follow our commands.

A controller subscribes while it is inactive, and drops what it refuses with only a line in its own log.
"""

import logging
from collections.abc import Collection, Sequence
from typing import Any

from sim2real.transports.ros2.middleware import Middleware

log = logging.getLogger(__name__)

_FORWARDING = (
    "forward_command_controller",
    "position_controllers",
    "velocity_controllers",
    "effort_controllers",
)


class Controllers:
    def __init__(self, middleware: Middleware) -> None:
        self._middleware = middleware

    def problems(self, topic: str, interfaces: Sequence[str]) -> list[str]:
        """List why the controller on `topic` would not follow commands for `interfaces`, in that order.

        A manager that does not answer shows no problems.
        """
        takers = [each.node for each in self._middleware.endpoints(topic) if not each.publishes]
        controllers = self._among({topic.rpartition("/")[0], *takers} if takers else ())
        active = {node: each for node, each in controllers.items() if each.state == "active"}
        if not active:
            return [_inactive(each, topic) for each in controllers.values()]
        if not interfaces:
            return []
        problems = []
        for node, controller in active.items():
            if controller.type.endswith("JointTrajectoryController"):
                problems += self._trajectory_problems(node, _joints_of(interfaces))
            elif controller.type.partition("/")[0] in _FORWARDING:
                problems += _array_problems(node, controller.required_command_interfaces, interfaces)
        return problems

    def _among(self, nodes: Collection[str]) -> dict[str, Any]:
        """The state of each of those nodes that is a controller. Its manager shares its namespace."""
        namespaces = {node.rpartition("/")[0] for node in nodes}
        found: dict[str, Any] = {}
        for service in self._middleware.services():
            namespace, *_, name = service.rsplit("/", 2)
            if name == "list_controllers" and namespace in namespaces:
                reply = self._middleware.call(service, "controller_manager_msgs/ListControllers", {})
                if not reply:
                    log.warning(
                        "%s does not answer, so see for yourself that the controller is active", service
                    )
                    continue
                found |= {f"{namespace}/{each.name}": each for each in reply.controller}
        return {node: state for node, state in found.items() if node in nodes}

    def _trajectory_problems(self, node: str, ours: list[str]) -> list[str]:
        """Check a trajectory controller's joints, whose positions it takes by name on any hardware."""
        request = {"names": ["joints", "allow_partial_joints_goal"]}
        reply = self._middleware.call(f"{node}/get_parameters", "rcl_interfaces/GetParameters", request)
        if not (reply and reply.values):
            return []
        theirs = reply.values[0].string_array_value
        unknown = ", ".join(joint for joint in ours if joint not in theirs)
        if unknown:
            return [f"{node} has no joint {unknown}, so it would refuse every command; see robot.joints"]
        left_out = ", ".join(joint for joint in theirs if joint not in ours)
        if left_out and not reply.values[1].bool_value:
            return [
                f"{node} would refuse commands that leave out {left_out}. Set its "
                "allow_partial_joints_goal to true, or list all of its joints in robot.joints"
            ]
        return []


def _inactive(controller: Any, topic: str) -> str:
    return (
        f"{controller.name} subscribes to {topic}, but is {controller.state}, and would drop every command. "
        f"Run `ros2 control switch_controllers --activate {controller.name}`, with --deactivate for any "
        "controller that holds its joints"
    )


def _array_problems(node: str, theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
    """Check a forwarding controller, which writes an array straight to its interfaces, in its own order."""
    if list(theirs) == list(ours):
        return []
    is_of_the_joints = _joints_of(theirs) != _joints_of(ours)
    advice = "Give robot.joints the same joints, in that order" if is_of_the_joints else "See robot.control"
    return [f"{node} takes {', '.join(theirs)}, and our commands are {', '.join(ours)}. {advice}"]


def _joints_of(interfaces: Sequence[str]) -> list[str]:
    return [each.rpartition("/")[0] for each in interfaces]
