"""MuJoCo Warp, behind as much of `mujoco.batch.Batch` as the engine uses."""

import logging
from functools import cache
from importlib import import_module
from typing import Any

import mujoco
import numpy as np

from sim2real.core.errors import Sim2RealError
from sim2real.core.extras import import_extra

log = logging.getLogger(__name__)

_CONTACTS = 48  # for each robot, at most
_CONSTRAINTS = 256
_MOVED = ("qpos", "qvel", "qacc_warmstart")


class WarpBatch:
    """Fields are arrays on the host. A step sends those that have changed, and fetches the motion back."""

    def __init__(self, model: Any, count: int) -> None:
        self._physics = import_extra("mujoco_warp", "sim.backend: warp")
        self._warp = _started_warp()
        self._host_model = model
        self._count = count
        self._model = self._physics.put_model(model)
        self._model.opt.warn_overflow = False  # it would print a line for each robot
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        self._data = self._physics.put_data(model, data, count, nconmax=_CONTACTS, njmax=_CONSTRAINTS)
        self._fields = {name: _Field(getattr(self._data, name)) for name in _MOVED}
        self._graph: Any = None

    def expand(self, name: str) -> np.ndarray:
        """A field of the model, with a row for each robot."""
        if name not in self._fields:
            rows = np.repeat(getattr(self._host_model, name).astype(np.float32)[None], self._count, axis=0)
            setattr(self._model, name, self._warp.array(rows, dtype=getattr(self._model, name).dtype))
            self._fields[name] = _Field(getattr(self._model, name))
            self._graph = None
        return self._fields[name].rows

    def bind(self, name: str) -> np.ndarray:
        """A field of the state."""
        if name not in self._fields:
            self._fields[name] = _Field(getattr(self._data, name))
        return self._fields[name].rows

    def set_const(self) -> None:
        for derived in ("body_subtreemass", "body_invweight0", "dof_invweight0"):
            self.expand(derived)
        self._send()
        self._physics.set_const(self._model, self._data)

    def step(self) -> None:
        self._send()
        if not self._warp.get_device().is_cuda:
            self._physics.step(self._model, self._data)
        else:
            if self._graph is None:
                with self._warp.ScopedCapture() as capture:
                    self._physics.step(self._model, self._data)
                self._graph = capture.graph
            self._warp.capture_launch(self._graph)
        for name in _MOVED:
            self._fields[name].fetch()
        self._check_overflow()

    def _send(self) -> None:
        for field in self._fields.values():
            field.send()

    def _check_overflow(self) -> None:
        """Warp drops the contacts that it has no room for, and a robot would sink through its floor."""
        kinds = self._physics.OverflowType
        harmless = kinds.ITERATIONS | kinds.LS_ITERATIONS | kinds.BADQACC  # MuJoCo goes on from these too
        flags = kinds(int(np.bitwise_or.reduce(self._data.overflow.numpy()))) & ~harmless
        if flags:
            raise Sim2RealError(
                f"MuJoCo Warp has room for {_CONTACTS} contacts and {_CONSTRAINTS} constraints a robot, "
                f"and this one needs more ({flags!r}). Use sim.backend: mujoco"
            )


class _Field:
    """An array on the device, and its `rows` on the host."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.rows = array.numpy().copy()
        self._agreed = self.rows.copy()

    def send(self) -> None:
        if not np.array_equal(self.rows, self._agreed):
            self._array.assign(self.rows)
            self._agreed[:] = self.rows

    def fetch(self) -> None:
        self.rows[:] = self._array.numpy()
        self._agreed[:] = self.rows


@cache
def _started_warp() -> Any:
    warp = import_module("warp")
    warp.config.log_level = warp.LOG_WARNING  # it would name each kernel that it compiles
    if not warp.get_device().is_cuda:
        log.warning("Warp finds no GPU, and runs on the CPU, where sim.backend: mujoco is far faster")
    return warp
