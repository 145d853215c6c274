"""Threads. Those of torch and of NumPy spin while they wait, on cores that others need, and their sums
round by their number. So each operation gets one, and whole jobs run side by side.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def side_by_side(first: Callable[[], Result], second: Callable[[], Result]) -> tuple[Result, Result]:
    """The results of two jobs in torch that share nothing which they change."""
    helped = _helper().submit(second)
    try:
        return first(), helped.result()
    finally:
        wait([helped])


@cache
def _helper() -> ThreadPoolExecutor:
    import torch

    return ThreadPoolExecutor(1, "sim2real", initializer=torch.set_num_threads, initargs=(1,))


def usable_cores() -> int:
    """Just one under OMP_NUM_THREADS=1, with which people share a machine among trainings."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def tuned_numpy() -> Iterator[None]:
    """For long runs of operations on arrays of up to a few megabytes."""
    # Until it has seen a larger block freed, glibc returns every big temporary to the kernel, and
    # the page faults then take a third of the planar simulator's time.
    np.empty(30_000_000, np.uint8)
    with threadpool_limits(1, "blas"):
        yield
