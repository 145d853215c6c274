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

from sim2real.core.processes import start_module
from sim2real.robots.base import Rig, Robot, RobotState
from sim2real.robots.pool import WorkerDied


class ProcessWorker:
    def __init__(self, make_robot: Callable[[Rig, int], Robot], rig: Rig, count: int) -> None:
        self._link, theirs = Pipe()
        with theirs, tempfile.TemporaryFile() as memory:
            memory.truncate(_layout(rig, count).itemsize)
            self._state = _shared_state(memory.fileno(), rig, count)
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
        return self._state if result is RobotState else result

    def close(self) -> None:
        self._link.close()
        self.process.kill()
        self.process.wait()


def _layout(rig: Rig, count: int) -> np.dtype:
    return np.dtype(
        [
            ("pose", np.float32, (count, 3)),
            ("velocity", np.float32, (count, 3)),
            ("scan", np.float32, (count, len(rig.ray_angles))),
            ("contact", bool, (count,)),
        ]
    )


def _shared_state(handle: int, rig: Rig, count: int) -> RobotState:
    block = np.frombuffer(mmap.mmap(handle, 0), _layout(rig, count))
    return RobotState(*(block[field][0] for field in RobotState._fields))


def _serve(link: Connection, memory: int) -> None:
    make_robot, rig, count = link.recv()
    robot, shared = make_robot(rig, count), _shared_state(memory, rig, count)
    while True:
        method, arguments = link.recv()
        result = getattr(robot, method)(*arguments)
        if isinstance(result, RobotState):
            for target, values in zip(shared, result, strict=True):
                target[:] = values
            result = RobotState  # the class stands for "see the shared memory"
        link.send(result)


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):  # the parent has gone
        _serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
