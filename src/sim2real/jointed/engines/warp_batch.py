"""MuJoCo Warp, behind as much of `mujoco.batch.Batch` as the engine uses."""

from importlib import import_module
from typing import Any

import mujoco
import numpy as np

from sim2real.core.extras import import_extra

_CONTACTS, _CONSTRAINTS = 48, 256  # for each robot, at most


class WarpBatch:
    """Fields are arrays on the host. Each step sends them to the device, and fetches the state back."""

    def __init__(self, model: Any, count: int) -> None:
        self._physics = import_extra("mujoco_warp", "sim.backend: warp")
        self._warp = warp = import_module("warp")
        warp.config.log_level = warp.LOG_WARNING  # it would name each kernel that it compiles
        self._host_model, self._count, self._model = model, count, self._physics.put_model(model)
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        self._data = self._physics.put_data(model, data, count, nconmax=_CONTACTS, njmax=_CONSTRAINTS)
        self._expanded = dict[str, np.ndarray]()
        self._bound = dict[str, np.ndarray]()
        self._graph: Any = None

    def expand(self, name: str) -> np.ndarray:
        """A field of the model, with a row for each robot."""
        if name not in self._expanded:
            rows = np.repeat(getattr(self._host_model, name).astype(np.float32)[None], self._count, axis=0)
            setattr(self._model, name, self._warp.array(rows, dtype=getattr(self._model, name).dtype))
            self._expanded[name] = rows
            self._graph = None
        return self._expanded[name]

    def bind(self, name: str) -> np.ndarray:
        """A field of the state."""
        if name not in self._bound:
            self._bound[name] = getattr(self._data, name).numpy().copy()
        return self._bound[name]

    def set_const(self) -> None:
        derived = ("body_subtreemass", "body_invweight0", "dof_invweight0")
        for name in derived:
            self.expand(name)
        self._send()
        self._physics.set_const(self._model, self._data)
        for name in derived:
            del self._expanded[name]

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
        for name, rows in self._bound.items():
            rows[:] = getattr(self._data, name).numpy()

    def _send(self) -> None:
        for owner, fields in ((self._model, self._expanded), (self._data, self._bound)):
            for name, rows in fields.items():
                getattr(owner, name).assign(rows)
