"""Find where a model's passive joints lie, when its other joints are given."""

import copy
import math
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

# An armature with which a joint keeps its velocity. With far more, the solver is ill-conditioned.
_FLYWHEEL = 1e4
_APPROACH = 0.3  # seconds, from the model's reference pose
_REST = 0.6  # seconds
_GLANCE = 0.01  # seconds between two looks at the speeds
_RUN_UP = 0.03  # seconds


class Assembler:
    """Moves the driven joints to a pose, and lets linkages, tendons and springs follow and come to rest.

    They come from the reference pose, so that a linkage stays on the branch on which it was drawn.
    """

    def __init__(self, model: Any, driven: list[int], still: list[int]) -> None:
        """`driven` are hinges and slides. The joints in `still`, of any kind, stay at the reference pose."""
        self._positions = model.jnt_qposadr[driven]
        self._dofs = model.jnt_dofadr[driven]
        self._model = copy.copy(model)
        self._model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        self._model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
        self._held = np.isin(model.dof_jntid, [*driven, *still])
        self._model.dof_armature[self._held] = _FLYWHEEL
        self._model.dof_M0[self._held] = _FLYWHEEL

    def assemble(self, positions: np.ndarray, velocities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The whole `qpos` and `qvel` of each robot, from the (batch, driven) positions and velocities."""
        distinct, rows = np.unique(np.hstack([positions, velocities]), axis=0, return_inverse=True)
        positions, velocities = np.hsplit(distinct, 2)
        batch = Batch(self._model, len(distinct), 1)
        qpos = batch.bind("qpos")
        qvel = batch.bind("qvel")
        start = positions - self._steps(_RUN_UP) * self._model.opt.timestep * velocities
        self._move(batch, start, _APPROACH)
        self._come_to_rest(batch, start)
        self._move(batch, positions, _RUN_UP)
        qpos[:, self._positions] = positions
        qvel[:, self._dofs] = velocities
        return qpos[rows.ravel()], qvel[rows.ravel()]

    def _move(self, batch: Batch, goal: np.ndarray, seconds: float) -> None:
        steps = self._steps(seconds)
        distance = goal - batch.bind("qpos")[:, self._positions]
        batch.bind("qvel")[:, self._dofs] = distance / (steps * self._model.opt.timestep)
        batch.step(nstep=steps)

    def _come_to_rest(self, batch: Batch, positions: np.ndarray) -> None:
        """By kinetic damping: a robot is stopped whenever its speed has passed a peak."""
        qvel = batch.bind("qvel")
        qvel[:] = 0
        for _ in range(round(_REST / _GLANCE)):
            batch.bind("qpos")[:, self._positions] = positions
            qvel[:, self._held] = 0
            before = np.linalg.norm(qvel, axis=1)
            batch.step(nstep=self._steps(_GLANCE))
            qvel[np.linalg.norm(qvel, axis=1) < before] = 0
        qvel[:] = 0

    def _steps(self, seconds: float) -> int:
        return math.ceil(seconds / self._model.opt.timestep)
