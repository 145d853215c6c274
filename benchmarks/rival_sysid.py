"""A fit by `mujoco.sysid`'s optimiser, of all that a plain MuJoCo model can say about a joint.

It has our reading of the model and the logs, our one-second windows, and a robust loss. For each joint it
fits armature, damping, dry friction, a delay, a constant torque, the link's mass and inertia, and any gains.
"""

import copy
from pathlib import Path

import mujoco
import numpy as np
from mujoco import rollout, sysid

from sim2real.config import Config
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.engines.mujoco_model import spec_of
from sim2real.jointed.grounding.windows import DURATION, SAMPLES, Replayer, Windows, joint_error
from sim2real.jointed.parameters import nominal, typical_inertias

_WINDOWS, _EVALUATIONS = 120, 25  # as many windows as our own fit has of the SO-101


class Identified:
    def __init__(self, config: Config, log: Path) -> None:
        self._jointed = jointed = embodiment_of(config)
        replayer = Replayer(jointed.rig, config.sim, jointed.grounder.read(log))
        rig, self._step, windows = replayer.rig, replayer.step, replayer.cut().at_most(_WINDOWS)
        start = nominal(rig)
        spec = spec_of(rig)
        spec.option.timestep = self._step
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        for name, most in zip(rig.tree.names, start["max_effort"], strict=True):
            actuator = spec.add_actuator(
                target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=[-most, most]
            )
            actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        self._model, self._is_servo = spec.compile(), rig.control == "position"
        self._dofs = [self._model.joint(name).id for name in rig.tree.names]

        ones, torque = (
            np.ones(len(self._dofs)),
            np.maximum(0.003 * start["stiffness"], 0.05 * (not self._is_servo)),
        )
        self._sizes = {
            "armature": typical_inertias(rig) / (1 if self._is_servo else 10),
            "viscous": start["viscous"] + (0.1 * start["damping"] if self._is_servo else 0.01),
            "friction": start["friction"] + torque,
            "delay": (0.02 if self._is_servo else 0.005) * ones,
            "bias": torque,
        }
        self._sizes |= {"mass": ones, "inertia": ones} if rig.spec.model else {}
        self._sizes |= (
            {"stiffness": start["stiffness"] / (1 if rig.spec.stiffness else 4)} if self._is_servo else {}
        )
        self._sizes |= {"damping": start["damping"] / 2} if self._is_servo and not rig.spec.damping else {}
        self._fixed = {"mass": ones, "inertia": ones, "stiffness": 0 * ones, "damping": start["damping"]}
        # Each is fitted as a multiple of its size, so that the optimiser sees numbers near 1.
        bounds = {"bias": (-30, 30), "mass": (0.3, 3), "inertia": (0.02, 3)}
        self._parameters = sysid.ParameterDict(
            {
                name: sysid.Parameter(name, ones.copy(), *np.outer(bounds.get(name, (0.01, 25)), ones))
                for name in self._sizes
            }
        )

        def residual(numbers: np.ndarray, _: object, **__: object) -> tuple[list[np.ndarray], None, None]:
            return [self._errors(numbers, windows).ravel()], None, None

        scale = 0.2 * abs(self._errors(self._parameters.as_vector(), windows)).mean()
        options = {"loss": "soft_l1", "f_scale": scale, "diff_step": 0.02, "max_nfev": _EVALUATIONS}
        self._numbers = sysid.optimize(self._parameters, residual, "scipy", verbose=False, **options)[1].x

    def error(self, log: Path, more_damping: float) -> float:
        jointed = self._jointed
        windows = Replayer(jointed.rig, jointed.config.sim, jointed.grounder.read(log)).cut()
        return joint_error(self._errors(self._numbers, windows, more_damping))

    def _errors(self, numbers: np.ndarray, windows: Windows, more_damping: float = 0.0) -> np.ndarray:
        multiples = dict(zip(self._sizes, numbers.reshape(len(self._sizes), -1), strict=True))
        values = self._fixed | {name: size * multiples[name] for name, size in self._sizes.items()}
        model, dofs, steps = copy.copy(self._model), self._dofs, round(DURATION / self._step)
        model.dof_armature[dofs], model.dof_damping[dofs] = values["armature"], values["viscous"]
        model.dof_frictionloss[dofs] = values["friction"]
        model.body_mass[model.jnt_bodyid[dofs]] *= values["mass"]
        model.body_inertia[model.jnt_bodyid[dofs]] *= (values["mass"] * values["inertia"])[:, None]
        model.actuator_gainprm[:, 0] = values["stiffness"] if self._is_servo else 1
        bias = (multiples["bias"] - 1) * self._sizes["bias"]
        model.actuator_biasprm[:, :3] = np.transpose(
            [bias, -values["stiffness"], -values["damping"] - more_damping]
        )
        mujoco.mj_setConst(model, data := mujoco.MjData(model))

        when = np.arange(windows.commands.shape[1])[-steps:, None] - values["delay"] / self._step
        earlier, joints = np.floor(when).astype(int), np.arange(len(dofs))
        before, after = (windows.commands[:, earlier + more, joints] for more in (0, 1))
        order = np.argsort(dofs)
        states = np.column_stack(
            [0 * windows.starts[:, 0], windows.starts[:, order], windows.velocities[:, order]]
        )
        played, _ = rollout.rollout(model, data, states, before + (when - earlier) * (after - before))
        stride = steps // SAMPLES
        return played[:, stride - 1 :: stride, 1:][..., dofs] - windows.positions
