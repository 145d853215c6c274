"""A pool worker in a child process, whose states come back through shared memory.

The memory has no name, and the child ends with its socket: even `kill -9` leaves nothing behind.
"""

import contextlib
import mmap
import sys
import tempfile
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from sim2real.core.arrays import Arrays
from sim2real.core.processes import start_module
from sim2real.core.robot import BaseRig, Robot, State
from sim2real.core.workers.pool import WorkerDied

_IN_SHARED_MEMORY = "in shared memory"


class ProcessWorker:
    def __init__(self, make_robot: Callable[[Any, int], Robot], rig: BaseRig, count: int) -> None:
        self._link, theirs = Pipe()
        with theirs, tempfile.TemporaryFile() as memory:
            blank = rig.blank_state(count, Arrays())
            memory.truncate(_layout(blank).itemsize)
            self._state = _shared_state(memory.fileno(), blank)
            handles = theirs.fileno(), memory.fileno()
            self.process = start_module(__name__, *map(str, handles), pass_fds=handles)
        self._link.send((make_robot, rig, count))

    def send(self, method: str, *arguments: Any) -> None:
        with contextlib.suppress(OSError):  # `receive` reports a death
            self._link.send((method, arguments))

    def receive(self) -> Any:
        try:
            result = self._link.recv()
        except (EOFError, OSError) as error:
            raise WorkerDied from error
        return self._state if result == _IN_SHARED_MEMORY else result

    def close(self) -> None:
        self._link.close()
        self.process.kill()
        self.process.wait()


def _layout(blank: State) -> np.dtype:
    return np.dtype([(name, stream.dtype, stream.shape) for name, stream in blank._asdict().items()])


def _shared_state(handle: int, blank: State) -> State:
    block = np.frombuffer(mmap.mmap(handle, 0), _layout(blank))
    return type(blank)(*(block[name][0] for name in blank._fields))


def _serve(link: Connection, memory: int) -> None:
    make_robot, rig, count = link.recv()
    robot = make_robot(rig, count)
    shared = _shared_state(memory, robot.blank_state())
    while True:
        method, arguments = link.recv()
        result = getattr(robot, method)(*arguments)
        if isinstance(result, type(shared)):
            for target, values in zip(shared, result, strict=True):
                target[:] = values
            result = _IN_SHARED_MEMORY
        link.send(result)


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):  # the parent has gone
        _serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
