"""Run as a module, this is the process that holds a real-time driver and its guard."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from queue import Full, Queue
from typing import Any

from sim2real.core.errors import Sim2RealError
from sim2real.core.transport import Reply
from sim2real.safety.node import GuardNode
from sim2real.transports.drivers import switchboard
from sim2real.transports.drivers.bus import Bus
from sim2real.transports.drivers.driver import DriverSource
from sim2real.transports.drivers.port import DriverPort

OPENED = "the driver is open"  # with spaces, as no topic's name has
FAILED = "the driver has failed"
"""The names of the two messages to the program that are not a topic's."""

_BACKLOG = 1000  # messages


class _PipeBus(Bus):
    """The guard's bus, relayed to the program over pipes. It never waits for the program, which may hang."""

    def __init__(self, source: DriverSource, from_program: Connection, to_program: Connection) -> None:
        super().__init__()
        self._source = source
        self._ending = contextlib.ExitStack()
        self._outbox: Queue[tuple[str, Any] | None] = Queue(_BACKLOG)
        self._talking = threading.Thread(target=self._talk, args=(to_program,), daemon=True)
        self.listening = threading.Thread(target=self._listen, args=(from_program,), daemon=True)
        self._talking.start()
        self.relay = lambda name, value: self._post((name, value))

    def serve_switch(self, name: str, handler: Callable[[bool], Reply]) -> None:
        super().serve_switch(name, handler)
        self._ending.callback(switchboard.serve(self._source, handler))

    def close(self) -> None:
        self._ending.close()
        self._post(None)
        self._talking.join(timeout=1)

    def _post(self, message: tuple[str, Any] | None) -> None:
        with contextlib.suppress(Full):
            self._outbox.put_nowait(message)

    def _talk(self, program: Connection) -> None:
        with contextlib.suppress(OSError):
            for message in iter(self._outbox.get, None):
                program.send(message)

    def _listen(self, program: Connection) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                self.deliver(*program.recv())


def _guard_for_program(from_program: Connection, to_program: Connection) -> bool:
    """Guard the robot until the program closes its pipe or dies. Gives whether the last command arrived."""
    source, link = from_program.recv()
    port = None
    with contextlib.closing(_PipeBus(source, from_program, to_program)) as bus:
        try:
            guard = GuardNode(link, bus, autostart=True)
            port = DriverPort(source, link, bus, drives=True)
            with (
                contextlib.closing(port),
                contextlib.suppress(KeyboardInterrupt),
            ):
                bus.publish(OPENED, None)
                bus.listening.start()
                guard.spin(go_on=bus.listening.is_alive)
        except Sim2RealError as failure:
            bus.publish(FAILED, str(failure))
    return port is None or port.delivered


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 0 if _guard_for_program(Connection(int(sys.argv[1])), Connection(int(sys.argv[2]))) else 1
    deadline = threading.Timer(1, os._exit, [status])  # a driver's own threads may never end
    deadline.daemon = True
    deadline.start()
    sys.exit(status)
