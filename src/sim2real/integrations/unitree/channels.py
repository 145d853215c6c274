"""A Unitree robot's topics on DDS."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from sim2real.core.errors import InputError
from sim2real.core.topics import Fields
from sim2real.integrations.unitree.protocol import DEFINITIONS, Family
from sim2real.transports.ros2 import dds_types
from sim2real.transports.ros2.dds_node import DdsNode
from sim2real.transports.ros2.middleware import Qos

_PERIOD = 0.002  # seconds between commands, as the maker's examples have it
_LAST_WORDS = 0.1  # seconds for which the last command is repeated, in case some are lost
_DISCOVERY = 5.0  # seconds
_MATCHING = 1.5  # seconds for two ends of a topic to find each other
_SWITCHER = "/api/motion_switcher"
_CHECK_MODE = 1001
_ASKING = 0.1  # seconds between requests
_TRIES = 20


class Channels:
    """Reads `rt/lowstate`, and writes `rt/lowcmd`.

    Nothing is sent on `rt/lowcmd` until the first `command`. After it, the newest is sent at 500 Hz.
    """

    def __init__(self, family: Family, domain: int, interface: str | None) -> None:
        dds_types.define(DEFINITIONS)
        self._kind = f"{family.package}/LowCmd"
        self._node = DdsNode("/sim2real", domain, interface)
        with ExitStack() as on_failure:
            on_failure.callback(self._node.close)
            self.newest_state, self.first_state = self._find_states(f"{family.package}/LowState")
            """The first gives the LowState that has come since it was last called, or None."""
            on_failure.pop_all()
        self.rivals_command = self._node.poller("/lowcmd", self._kind)
        """Likewise, of a LowCmd that someone else has sent."""
        self._data = b""
        self._closed = threading.Event()
        self._sending = threading.Thread(target=self._send, daemon=True)

    def command(self, low_cmd: Fields) -> None:
        is_first = not self._data
        self._data = dds_types.encoded(self._kind, low_cmd)
        if is_first:
            self._sending.start()

    def makers_mode(self) -> str | None:
        """The name of the maker's controller that is running, or "" for none. None if the robot does not say.

        A simulator has no motion switcher, and so none is running there.
        """
        if not self._node.endpoints(f"{_SWITCHER}/request"):
            return ""
        ask = self._node.writer(f"{_SWITCHER}/request", "unitree_api/Request", Qos(reliable=True))
        replies: list[Any] = []
        self._node.reader(
            f"{_SWITCHER}/response", "unitree_api/Response", Qos(reliable=False), replies.append
        )
        identity = {"id": time.monotonic_ns(), "api_id": _CHECK_MODE}
        for _ in range(_TRIES):
            ask({"header": {"identity": identity}, "parameter": "{}"})
            time.sleep(_ASKING)
            for reply in replies:
                if reply.header.identity.id == identity["id"] and not reply.header.status.code:
                    return json.loads(reply.data)["name"]
        return None

    def close(self) -> None:
        if self._sending.is_alive():
            _awaited(lambda: any(not each.publishes for each in self._node.endpoints("/lowcmd")), _MATCHING)
            time.sleep(_LAST_WORDS)
            self._closed.set()
            self._sending.join()
        self._node.close()

    def _find_states(self, kind: str) -> tuple[Callable[[], Any], Any]:
        """A poller of the robot's states, and the first of them.

        A robot has Cyclone DDS 0.10. A simulator may have a later one, with other descriptions.
        """
        if not _awaited(lambda: self._node.endpoints("/lowstate"), _DISCOVERY):
            raise InputError(
                "nobody publishes rt/lowstate. Set real.driver_options.interface to the network interface "
                "that the robot is plugged into, such as eth0"
            )
        for has_octets in (True, False):
            self._node.has_octets = has_octets
            newest = self._node.poller("/lowstate", kind)
            state = _awaited(newest, _MATCHING)
            if state:
                return newest, state
        theirs = self._node.endpoints("/lowstate")[0].kind
        raise InputError(f"no {kind} arrives on rt/lowstate, whose type is {theirs}; see robot.joints")

    def _send(self) -> None:
        write = self._node.raw_writer("/lowcmd", self._kind, Qos(reliable=True, depth=1))
        due = time.monotonic()
        while not self._closed.wait(max(0.0, due - time.monotonic())):
            write(self._data)
            due = max(due + _PERIOD, time.monotonic())


def _awaited(get: Callable[[], Any], seconds: float) -> Any:
    """The first thing that `get` gives in that time, or None."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        found = get()
        if found:
            return found
        time.sleep(_PERIOD)
    return None
