"""Work on a GPU, captured as a CUDA graph: one launch, in place of one for each operation.

A graph repeats the same kernels on the same addresses. Our objects instead keep their state by assigning
new tensors. So the graph ends by copying each new tensor over the one that it began from.
"""

import gc
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType, MethodType, ModuleType
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Path = tuple[Any, ...]
"""The attributes and indices that lead to a value."""

_WARM_UP = 2  # plain calls, in which buffers and constants get made


class NotCapturable(Exception):
    pass


class Captured(Generic[Result]):
    """Repeats some work, plainly until a graph has been seen to do the same.

    Only the work may assign to its `owners`' attributes. Anything else changes their tensors in place.
    """

    def __init__(self, name: str, *owners: object) -> None:
        self._name = name
        self._owners = owners
        self._forget()

    def _forget(self) -> None:
        self._calls = 0
        self._shapes = list[torch.Size]()
        self._replay: Callable[[], None] | None = None
        self._inputs: list[Tensor] = []

    def __call__(self, work: Callable[[], Result], inputs: Any = ()) -> Result:
        """Do `work`, and give a result that lasts until the next call.

        `inputs` hold the tensors that the work reads beside its owners'.
        """
        tensors = list(_tensors(inputs).values())
        shapes = [each.shape for each in tensors]
        if shapes != self._shapes:
            self._forget()
            self._shapes = shapes
        self._calls += 1
        if self._replay:
            for fixed, new in zip(self._inputs, tensors, strict=True):
                if fixed is not new:
                    fixed.copy_(new)
            self._replay()
            return self._result
        if self._calls == _WARM_UP + 1:
            self._inputs = tensors
            start = _Snapshot(self._owners)
            try:
                self._capture(work, start)
                return self._result
            except (NotCapturable, RuntimeError) as error:
                log.warning("%s cannot be a CUDA graph, and so is slower: %s", self._name, error)
                start.rewind()
        return work()

    def _capture(self, work: Callable[[], Result], start: "_Snapshot") -> None:
        """Do the work once, and keep its graph if that gives the same. Raises `NotCapturable`."""
        with never_waiting():
            result = work()
            expected = _copies(_tensors([result, self._owners]))
        changed = start.changed_on_host()
        if changed:
            raise NotCapturable(f"{_named(changed[0])} changes, and is no tensor")
        start.rewind()

        def work_and_carry() -> None:
            self._result = work()
            new = {
                path: each for path, each in _tensors(self._owners).items() if each is not start.tensors[path]
            }
            for path, values in _copies(new).items():
                start.tensors[path].copy_(values)

        replay = record(work_and_carry, start.generators)
        replay()
        for path, values in _tensors([self._result, self._owners]).items():
            if not torch.allclose(values.double(), expected[path].double(), 1e-3, 1e-4, equal_nan=True):
                raise NotCapturable(f"it gives another {_named(path)}")
        self._replay = replay
        self._start = start  # which keeps the graph's inputs alive


def record(work: Callable[[], None], generators: Sequence[torch.Generator]) -> Callable[[], None]:
    """Capture `work` as a graph, and give its replay. This runs its Python, but none of its kernels."""
    graph = torch.cuda.CUDAGraph()
    for generator in generators:
        graph.register_generator_state(generator)
    try:
        # A capture that fails does not leave its own stream, so the present one is put back in any case.
        with (
            _collecting_no_garbage(),
            torch.cuda.stream(torch.cuda.current_stream()),
            torch.cuda.graph(graph, capture_error_mode="thread_local"),
        ):
            work()
    except RuntimeError:
        for generator in (*generators, *torch.cuda.default_generators):  # each still waits for its end
            generator.graphsafe_set_state(generator.clone_state())
        raise
    return graph.replay


@contextmanager
def _collecting_no_garbage() -> Iterator[None]:
    """Pause the garbage collector. An old graph that was destroyed during a capture would spoil it."""
    was_enabled = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def never_waiting() -> Iterator[None]:
    """Makes it an error to wait for the GPU. In a capture, that would leave CUDA in a bad state."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


class _Snapshot:
    """All that can be reached from some objects, as it is now."""

    def __init__(self, owners: Sequence[object]) -> None:
        self._owners = owners
        self._found = dict(_walk(owners))
        found = self._found.values()
        self.tensors = _tensors(owners)
        self.generators = list(
            {id(each): each for each in found if isinstance(each, torch.Generator)}.values()
        )
        self._values = _copies(self.tensors)
        self._draws = [each.get_state() for each in self.generators]
        self._attributes = [(each, dict(vars(each))) for each in found if _has_state(each)]

    def changed_on_host(self) -> list[Path]:
        """The plain values that have changed or appeared. A graph would hold them at their first values."""
        return [
            path
            for path, value in _walk(self._owners)
            if path not in self._found
            or (isinstance(value, int | float) and repr(value) != repr(self._found[path]))
        ]

    @torch.no_grad()
    def rewind(self) -> None:
        for owner, attributes in self._attributes:
            vars(owner).update(attributes)
        for path, values in self._values.items():
            self.tensors[path].copy_(values)
        for generator, state in zip(self.generators, self._draws, strict=True):
            generator.set_state(state)


def _tensors(root: Any) -> dict[Path, Tensor]:
    return {path: each for path, each in _walk(root) if isinstance(each, Tensor)}


def _copies(tensors: dict[Path, Tensor]) -> dict[Path, Tensor]:
    return {path: each.detach().clone() for path, each in tensors.items()}


def _walk(value: Any, path: Path = (), within: tuple[int, ...] = ()) -> Iterator[tuple[Path, Any]]:
    if id(value) in within:
        return
    yield path, value
    parts: Any = ()
    if isinstance(value, tuple | list):
        parts = zip(getattr(value, "_fields", range(len(value))), value, strict=True)
    elif isinstance(value, dict):
        parts = value.items()
    elif _has_state(value):
        parts = vars(value).items()
    for name, part in parts:
        yield from _walk(part, (*path, name), (*within, id(value)))


def _has_state(value: Any) -> bool:
    opaque = Tensor, Captured, type, ModuleType, FunctionType, MethodType, logging.Logger
    return hasattr(value, "__dict__") and not isinstance(value, opaque)


def _named(path: Path) -> str:
    return ".".join(part for part in path if isinstance(part, str))
