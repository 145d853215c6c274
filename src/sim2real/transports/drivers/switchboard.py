"""How `sim2real enable` and `stop` reach a driver's guard: a socket in a folder that is the user's alone."""

import contextlib
import hashlib
import json
import logging
import os
import socket
import threading
from collections.abc import Callable
from pathlib import Path

from sim2real.core.files import as_path
from sim2real.core.transport import Reply, Unreachable
from sim2real.transports.drivers.driver import DriverSource

log = logging.getLogger(__name__)

_REPLY_TIME = 2.0  # seconds


def serve(source: DriverSource, handler: Callable[[bool], Reply]) -> Callable[[], None]:
    """Answer `call`s with `handler`, in the background. Gives a function that removes the socket."""
    path = _address(source)
    server = socket.socket(socket.AF_UNIX)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(_REPLY_TIME)
            if probe.connect_ex(str(path)):  # nobody listens, so any socket there is a killed guard's
                path.unlink(missing_ok=True)
        server.bind(str(path))
        server.listen()
    except OSError as error:
        log.warning("`sim2real stop` cannot reach this guard. Does another hold the same driver? %s", error)
        return server.close

    def answer() -> None:
        while True:
            with server.accept()[0] as caller, contextlib.suppress(OSError):
                caller.settimeout(_REPLY_TIME)
                word = caller.recv(1)
                if word:
                    caller.sendall(json.dumps(handler(word == b"1")).encode())

    threading.Thread(target=answer, daemon=True).start()
    return lambda: path.unlink(missing_ok=True)


def call(source: DriverSource, on: bool) -> Reply:
    """Enable or disable the guard that holds a driver. Raises `Unreachable`."""
    try:
        with socket.socket(socket.AF_UNIX) as guard:
            guard.settimeout(_REPLY_TIME)
            guard.connect(str(_address(source)))
            guard.sendall(b"1" if on else b"0")
            return Reply(*json.loads(guard.recv(4096)))
    except (OSError, ValueError) as error:
        raise Unreachable(f"none of this user's holds {source.name} with these options") from error


def _address(source: DriverSource) -> Path:
    """The path of a robot's socket, which follows from its driver's class and options."""
    robot = json.dumps([source.name, source.options], sort_keys=True, default=str)
    folder = as_path(os.environ.get("XDG_RUNTIME_DIR") or "~/.cache") / "sim2real-guards"
    return folder / hashlib.sha256(robot.encode()).hexdigest()[:16]
