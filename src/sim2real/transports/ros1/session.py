"""This process as a ROS node."""

import contextlib
import logging
import signal
import socket
import threading
from typing import Any
from urllib.parse import urlsplit
from xmlrpc.client import ServerProxy, Transport

import rosgraph
import rospy

from sim2real.core.errors import InputError

_REPLY_TIME = 2.0  # seconds


def join(name: str = "sim2real", anonymous: bool = True) -> None:
    """Become a node, unless the program already is one. Signals stay with the program."""
    if rospy.core.is_initialized():
        return
    if not master_answers():  # rospy itself would wait for one for ever
        raise InputError(f"no ROS master at {rosgraph.get_master_uri()}; start one, or set ROS_MASTER_URI")
    root = logging.getLogger()
    handlers = root.handlers[:]
    level = root.level
    rospy.init_node(name, anonymous=anonymous, disable_signals=True)
    # That has sent all logging to ROS's file. The program gets its own back.
    for ros_log in map(logging.getLogger, ("rospy", "rosout", "xmlrpc")):
        ros_log.handlers = ros_log.handlers + root.handlers
        ros_log.propagate = False
        ros_log.setLevel(ros_log.getEffectiveLevel())
    for handler in handlers:
        if isinstance(handler, logging.FileHandler):
            handler.mode = "a"  # it has been closed, and opens again only to append
    root.handlers = handlers
    root.setLevel(level)


def master_answers() -> bool:
    return _listens(rosgraph.get_master_uri())


def topic_types() -> dict[str, str]:
    """The type of each topic that has a publisher. The master also remembers those that once had."""
    return dict(rosgraph.Master(rospy.get_name()).getPublishedTopics(""))


def type_taken(node: str, topic: str) -> str | None:
    """The type that a node subscribes with, * for any, or None if it hangs.

    The master knows only the last publisher's.
    """
    uri = rosgraph.Master(rospy.get_name()).lookupNode(node)
    transport = Transport()
    transport.make_connection(urlsplit(uri).netloc).timeout = _REPLY_TIME
    with contextlib.suppress(OSError), ServerProxy(uri, transport) as api:
        answer: Any = api.getSubscriptions(rospy.get_name())
        return dict(answer[2]).get(rospy.resolve_name(topic), "*")
    return None


def is_running(node: str) -> bool:
    try:
        return _listens(rosgraph.Master(rospy.get_name()).lookupNode(node))
    except rosgraph.MasterError:
        return False


def _listens(uri: str) -> bool:
    try:
        socket.create_connection((urlsplit(uri).hostname, urlsplit(uri).port or 11311), _REPLY_TIME).close()
    except (OSError, ValueError):
        return False
    return True


def interrupt_on_shutdown() -> None:
    """Make a shutdown asked for from outside, as by `rosnode kill`, act as Ctrl-C does."""

    def interrupt() -> None:
        main = threading.main_thread()
        if threading.current_thread() is not main and main.ident:
            signal.pthread_kill(main.ident, signal.SIGINT)

    rospy.on_shutdown(interrupt)
