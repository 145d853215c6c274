"""Run as a module, this is the process of an `OwnGuard`."""

import contextlib
import os
import pickle
import signal
import sys
import threading

from sim2real.safety.node import GuardNode


def _guard_for_parent() -> None:
    join, link = pickle.load(sys.stdin.buffer)
    parent = threading.Thread(target=os.read, args=(0, 1), daemon=True)  # returns when the pipe closes
    parent.start()
    graph = join()
    try:
        GuardNode(link, graph, autostart=True).spin(go_on=parent.is_alive)
    finally:
        graph.leave()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        _guard_for_parent()
