"""Thread counts. Idle threads of torch and of NumPy spin, on cores that others need."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def tuned_numpy() -> Iterator[None]:
    """For long runs of operations on arrays of up to a few megabytes."""
    # Until it has seen a larger block freed, glibc returns every big temporary to the kernel, and
    # the page faults then take a third of the planar simulator's time.
    np.empty(30_000_000, np.uint8)
    with threadpool_limits(1, "blas"):
        yield
