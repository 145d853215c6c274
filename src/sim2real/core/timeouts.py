"""Calls of someone else's code, which may never return."""

import math
import signal
import threading
import time
from collections.abc import Callable
from concurrent import futures
from queue import SimpleQueue
from typing import Any, NoReturn, Protocol


class Overdue(BaseException):
    """A call ran out of time. It is no `Exception`, which the code that hangs might catch."""


class TimedCalls(Protocol):
    def run(self, call: Callable[[], Any], timeout: float) -> Any:
        """Give `call`'s result. Raises what it raised, or `Overdue`."""

    def end(self) -> None: ...


class OnOwnThread:
    """Runs calls on a thread, which is left behind if one hangs. An executor would wait for it at exit."""

    def __init__(self) -> None:
        self._start()

    def run(self, call: Callable[[], Any], timeout: float) -> Any:
        future: futures.Future[Any] = futures.Future()
        self._queue.put((call, future))
        try:
            future.exception(timeout)  # so that a TimeoutError of the call's own is not taken for a hang
        except futures.TimeoutError:  # not the built-in one, before Python 3.11
            self.end()
            self._start()
            raise Overdue from None
        return future.result()

    def end(self) -> None:
        self._queue.put(None)

    def _start(self) -> None:
        self._queue: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._serve, args=(self._queue,), daemon=True).start()

    @staticmethod
    def _serve(queue: "SimpleQueue[Any]") -> None:
        for call, future in iter(queue.get, None):
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)


class OnThisThread:
    """Runs calls directly, which is quicker. A signal interrupts one that hangs on the main thread."""

    def __init__(self) -> None:
        self._deadline = math.inf
        self._ended = threading.Event()
        if _on_main_thread():
            signal.signal(signal.SIGURG, _raise_overdue)  # a signal that programs have no other use for
            threading.Thread(target=self._watch, daemon=True).start()

    def run(self, call: Callable[[], Any], timeout: float) -> Any:
        self._deadline = time.monotonic() + timeout if _on_main_thread() else math.inf
        try:
            return call()
        finally:
            self._deadline = math.inf

    def end(self) -> None:
        self._ended.set()

    def _watch(self) -> None:
        while not self._ended.wait(0.5):
            if time.monotonic() > self._deadline:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _raise_overdue(number: int, frame: object) -> NoReturn:
    raise Overdue
