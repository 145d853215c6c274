"""What the two ways of holding a driver share."""

import sys
import termios

from sim2real.core.errors import SafetyStop
from sim2real.core.topics import Topic
from sim2real.safety.link import Link
from sim2real.safety.transport import RobotTransport
from sim2real.transports.drivers.bus import Bus
from sim2real.transports.drivers.driver import DriverSource
from sim2real.transports.drivers.port import DriverPort


class DriverTransport(Bus, RobotTransport):
    """The program's end of a bus with a driver on it."""

    def __init__(self, source: DriverSource) -> None:
        super().__init__()
        self.source = source
        self.port: DriverPort | None = None

    def open_to_listen(self, link: Link) -> None:
        """Open the driver in this process."""
        self.port = DriverPort(self.source, link, self, drives=False)

    def survey(self, link: Link) -> dict[str, list[str]]:
        return {"command": self.port.problems} if self.port else {}

    def close(self) -> None:
        port = self.port
        self.port = None
        if port:
            port.close()

    def call_operator(self, switch: str, reason: str) -> None:
        if sys.stdin.isatty():  # an Enter from before the question is no answer to it
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        print(f"Waiting ({reason}). Press Enter to go on.", file=sys.stderr, flush=True)
        if self._await_keyboard() and not sys.stdin.readline():
            raise SafetyStop("nobody is at the keyboard to let the robot go on")
        self.set_switch(switch, True)

    def _await_keyboard(self) -> bool:
        """Wait for the operator, and say whether the answer is to be read from the keyboard."""
        return True

    def silence(self, stream: str, topic: Topic) -> str:
        hint = "; for a robot with none, set real.topics.scan to null" if stream == "scan" else ""
        return f"the driver's read gives no '{stream}'{hint}"
