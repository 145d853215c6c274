"""This process as a ROS node."""

import signal
import socket
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import rosgraph
import rospy

from sim2real.core.errors import InputError

PATIENCE = 20.0
"""Seconds to wait for other nodes to come up."""

_POLL = 0.002
_WALL_OFFSET = time.time() - time.monotonic()


def join(name: str = "sim2real", anonymous: bool = True) -> None:
    """Become a node, unless the program already is one. Signals stay with the program."""
    if rospy.core.is_initialized():
        return
    uri = rosgraph.get_master_uri()
    try:  # rospy itself would wait for a master for ever
        socket.create_connection(
            (urlsplit(uri).hostname, urlsplit(uri).port or 11311), timeout=3
        ).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"no ROS master at {uri} ({error}); start one, or set ROS_MASTER_URI"
        ) from error
    rospy.init_node(name, anonymous=anonymous, disable_signals=True)


def interrupt_on_shutdown() -> None:
    """Make a shutdown asked for from outside, as by `rosnode kill`, act as Ctrl-C does."""

    def interrupt() -> None:
        main = threading.main_thread()
        if threading.current_thread() is not main and main.ident:
            signal.pthread_kill(main.ident, signal.SIGINT)

    rospy.on_shutdown(interrupt)


def parameter(name: str, default: Any) -> Any:
    """One of this node's private parameters."""
    return rospy.get_param(f"~{name}", default)


def simulated_time() -> bool:
    return not rospy.rostime.is_wallclock()


def now() -> float:
    """Seconds: /clock under `use_sim_time`, and otherwise a wall clock that never jumps."""
    return rospy.get_time() if simulated_time() else time.monotonic() + _WALL_OFFSET


def wait_until(condition: Callable[[], object], timeout: float = PATIENCE) -> bool:
    """Whether `condition` came true within `timeout` seconds of real time."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL)
    return True


def publisher(topic: str, kind: type, latch: bool = False) -> rospy.Publisher:
    return rospy.Publisher(topic, kind, queue_size=10, tcp_nodelay=True, latch=latch)


def subscriber(topic: str, kind: type, callback: Callable[..., object]) -> rospy.Subscriber:
    return rospy.Subscriber(topic, kind, callback, tcp_nodelay=True)
