"""Keep Python's garbage collector from holding up a loop that runs in real time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def brief_collections() -> Iterator[None]:
    """Leave out of each collection all that exists by now.

    A search of all that was imported takes about 0.1 s, which is longer than the guard waits for a command.
    """
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
