"""A guard node in a child process, which a hung or killed program cannot take along."""

import pickle
import subprocess
from collections.abc import Callable
from typing import TYPE_CHECKING

from sim2real.core.processes import start_module

if TYPE_CHECKING:
    from sim2real.live.link import Link
    from sim2real.live.transport import Graph

_ENDING = 2.0  # seconds, beyond those that its stop may take


class OwnGuard:
    def __init__(self, join: Callable[[], "Graph"], link: "Link", *arguments: str) -> None:
        """The child calls `join`, with `arguments` on its command line."""
        self._process = start_module("sim2real.live.guard_process", *arguments, stdin=subprocess.PIPE)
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
