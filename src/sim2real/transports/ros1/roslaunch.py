"""The roslaunch that started this node from one of our launch files.

By itself it takes any argument, and exits with 0 however its nodes end.
"""

import contextlib
import os
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import psutil
from filelock import FileLock, Timeout

from sim2real.transports.launch_arguments import check_arguments, launches

_FILE = "SIM2REAL_LAUNCH_FILE"
_CORE = ("rosmaster", "rosout")
_PATIENCE = 12.0  # seconds; after 15, roslaunch would terminate this node


class Roslaunch:
    def __init__(self, process: psutil.Process, file: Path) -> None:
        self._process = process
        self._file = file

    @classmethod
    def of_this_node(cls) -> "Roslaunch | None":
        """The launch that started this node from one of our files, if one did.

        A user's launch file that includes ours gives None, since that launch is not ours to end.
        """
        file = os.environ.get(_FILE)
        parent = psutil.Process().parent()
        if file and parent and launches(parent.cmdline(), Path(file)):
            return cls(parent, Path(file))
        return None

    def check_arguments(self) -> None:
        known = [argument.attrib["name"] for argument in ElementTree.parse(self._file).iterfind("arg")]
        check_arguments(self._process.cmdline(), self._file, known)

    def fail(self) -> None:
        """Have it shut its nodes down, and then kill it, which is its only way to a status other than 0."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        with contextlib.suppress(Timeout, psutil.NoSuchProcess), self._alone():
            others = [child for child in self._process.children() if child.pid != os.getpid()]
            core = [child for child in others if _is_core(child)]
            self._process.send_signal(signal.SIGINT)
            if not _ended([child for child in others if child not in core]):
                return  # one hangs, and only roslaunch may kill it
            for child in core:  # roslaunch would end these only after this node
                child.send_signal(signal.SIGINT)
            _ended(core)
            self._process.kill()

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """Hold a lock, or raise `Timeout`: two nodes that fail would otherwise wait for each other."""
        path = Path(tempfile.gettempdir()) / f"sim2real-roslaunch-{os.getuid()}-{self._process.pid}.lock"
        with FileLock(path, blocking=False):
            yield
        path.unlink(missing_ok=True)


def _is_core(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return any(Path(word).name in _CORE for word in process.cmdline()[:2])
    return False


def _ended(processes: list[psutil.Process]) -> bool:
    """Wait for processes to end, and say whether they did.

    roslaunch may leave its children as zombies, which `psutil.wait_procs` would wait for.
    """
    deadline = time.monotonic() + _PATIENCE
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.05)
    return True
