"""A guard node in a child process, which a hung or killed program cannot take along."""

import pickle
import subprocess
from collections.abc import Callable

from sim2real.core.processes import start_module
from sim2real.core.transport import Transport
from sim2real.safety.link import Link

_ENDING = 2.0  # seconds, beyond those that its stop may take


class OwnGuard:
    def __init__(self, join: Callable[[], Transport], link: Link, *arguments: str) -> None:
        """The child calls `join`, with `arguments` on its command line."""
        self._process = start_module("sim2real.transports.guard_process", *arguments, stdin=subprocess.PIPE)
        self._patience = _ENDING + link.rules().settling
        assert self._process.stdin
        pickle.dump((join, link), self._process.stdin)
        self._process.stdin.flush()

    def end(self) -> None:
        try:
            self._process.communicate(timeout=self._patience)  # it ends with its input
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
