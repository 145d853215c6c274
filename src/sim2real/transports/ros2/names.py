"""Fully qualified names, from those that a config and the nodes use."""

import os
import re

from sim2real.core.errors import InputError
from sim2real.transports.ros2.arguments import Arguments
from sim2real.transports.ros2.settings import Ros2Settings

_RENAMED_SINCE_ROS_1 = {"move_base_simple/goal": "goal_pose"}
_VALID = re.compile(r"(/[A-Za-z_]\w*)+", re.ASCII)


class Names:
    def __init__(self, settings: Ros2Settings, arguments: Arguments, node: str) -> None:
        given = arguments.remappings
        configured = (settings.namespace or "").strip("/")
        launched = given.get("__ns", "").strip("/")
        if configured and launched and configured != launched:
            raise InputError(
                f"this node was started in /{launched}, and real.ros2.namespace is /{configured}. "
                "Set one to the other, so that the right robot is driven"
            )
        namespace = settings.namespace or given.get("__ns") or os.environ.get("ROS_NAMESPACE", "")
        self.namespace = f"/{namespace.strip('/')}/".replace("//", "/")
        self.node = self._whole(node)
        self.renamed = _RENAMED_SINCE_ROS_1 | settings.remap
        self.remapped = {self._whole(old): self._whole(new) for old, new in given.items() if old[:2] != "__"}

    def resolve(self, name: str) -> str:
        whole = self._whole(self.renamed.get(name, name))
        return self.remapped.get(self._whole(name)) or self.remapped.get(whole, whole)

    def _whole(self, name: str) -> str:
        if name.startswith("~"):
            name = f"{self.node}/{name[1:].lstrip('/')}"
        whole = name if name.startswith("/") else self.namespace + name
        if not _VALID.fullmatch(whole):
            raise InputError(
                f"'{whole}' is no ROS 2 name: each part is letters, digits and _, with no digit first"
            )
        return whole
