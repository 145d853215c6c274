"""Whether Nav2 or move_base still wants its route driven.

They publish a route only for display, and nothing there when its goal is cancelled or aborted. The status of
their actions tells that.
"""

from functools import partial
from typing import Any

from sim2real.core.topics import Topic
from sim2real.core.transport import Transport

_ROS_1_ACTIONS = ("move_base",)
_ROS_2_ACTIONS = ("navigate_to_pose", "navigate_through_poses")
_UNDER_WAY = {"actionlib_msgs": (0, 1), "action_msgs": (1, 2)}  # pending or accepted; and active
_SUCCEEDED = {"actionlib_msgs": 3, "action_msgs": 4}


class GoalStatus:
    """Follows the status of a planner's actions.

    One that has none is taken always to want its route driven.
    """

    def __init__(self, transport: Transport, is_ros_2: bool, actions: tuple[str, ...] | None) -> None:
        self._package = "action_msgs" if is_ros_2 else "actionlib_msgs"
        self._active: dict[str, set[Any]] = {}  # by action, the ids of its goals
        self.is_withdrawn = False
        """Whether the last goal ended in anything but success, with no other under way."""
        if actions is None:
            actions = _ROS_2_ACTIONS if is_ros_2 else _ROS_1_ACTIONS
        for action in actions:
            name = f"{action}/_action/status" if is_ros_2 else f"{action}/status"
            topic = Topic(name, (f"{self._package}/GoalStatusArray",), decode=_statuses, latched=is_ros_2)
            transport.subscribe(topic, partial(self._take, action))

    @property
    def wants_a_route(self) -> bool:
        """Whether a route is to be driven: not if it is only a preview, or its goal has ended."""
        return not self._active or any(list(self._active.values()))

    def _take(self, action: str, statuses: dict[Any, int]) -> None:
        active = {goal for goal, status in statuses.items() if status in _UNDER_WAY[self._package]}
        ended = self._active.get(action, set()) - active
        self._active[action] = active
        if self.wants_a_route:
            self.is_withdrawn = False
        elif ended:
            self.is_withdrawn = any(statuses.get(goal) != _SUCCEEDED[self._package] for goal in ended)


def _statuses(message: Any) -> dict[Any, int]:
    """Give the status of each goal in a GoalStatusArray, by its id."""
    return {
        bytes(each.goal_info.goal_id.uuid) if hasattr(each, "goal_info") else each.goal_id.id: each.status
        for each in message.status_list
    }
