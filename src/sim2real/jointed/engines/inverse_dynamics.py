"""The torques that a motion takes, by the user's model."""

import mujoco
import numpy as np

from sim2real.jointed.engines.mujoco_links import Addresses
from sim2real.jointed.engines.mujoco_model import model_of
from sim2real.jointed.rig import JointRig


class InverseDynamics:
    """For one fixed robot: its links' inertia and weight, its springs and its tendons, with no friction."""

    def __init__(self, rig: JointRig) -> None:
        self._coupling = rig.tree.coupling
        self._model = model_of(rig, rig.period)
        self._model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
        self._joints = Addresses.of(self._model, rig.tree, tuple(rig.tree.joints))
        self._data = mujoco.MjData(self._model)

    def torques(self, positions: np.ndarray, velocities: np.ndarray, accelerations: np.ndarray) -> np.ndarray:
        """Each is a number for each commanded joint."""
        joints = self._joints
        coupling = self._coupling * joints.signs
        self._data.qpos[joints.qpos] = positions @ coupling + joints.zeros
        self._data.qvel[joints.dofs] = velocities @ coupling
        self._data.qacc[joints.dofs] = accelerations @ coupling
        mujoco.mj_inverse(self._model, self._data)
        return coupling @ self._data.qfrc_inverse[joints.dofs]
