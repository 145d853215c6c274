"""A grounding's actuators, for mjlab. Beyond mjlab, this needs only the actuator model.

robot.articulation.actuators = (GroundedActuatorCfg(file="go1-actuators.json"),)
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mjlab.actuator import Actuator, ActuatorCfg, ActuatorCmd
from mjlab.utils.spec import create_motor_actuator

from sim2real.jointed.actuator_model import CommandPath, Servos, stiffening

_FIELDS = {"position": "position_target", "velocity": "velocity_target", "torque": "effort_target"}
_NO_LIMIT = 1e5  # the actuator model has its own


@dataclass(kw_only=True)
class GroundedActuatorCfg(ActuatorCfg):  # type: ignore[misc]
    file: str | Path
    """As `sim2real export-model` wrote it."""
    timestep: float = 0.005
    """mjlab's own, which a joint's armature must allow for before the model is built (s)."""
    target_names_expr: tuple[str, ...] = (".*",)

    def build(self, entity: Any, target_ids: list[int], target_names: list[str]) -> "GroundedActuator":
        return GroundedActuator(self, entity, target_ids, target_names)


class GroundedActuator(Actuator):  # type: ignore[misc]
    """The environments take the fit, and each of its members, in turn. They all share one armature."""

    def __init__(
        self, cfg: GroundedActuatorCfg, entity: Any, target_ids: list[int], target_names: list[str]
    ) -> None:
        super().__init__(cfg, entity, target_ids, target_names)
        stored = json.loads(Path(cfg.file).read_bytes())
        if (stored.get("format"), stored.get("version")) != ("actuators", 1):
            raise ValueError(f"{cfg.file} is not a file of actuators that this release of sim2real reads")
        unknown = [name for name in target_names if name not in stored["joints"]]
        if unknown:
            raise ValueError(f"{cfg.file} has no {', '.join(unknown)}. Leave them out of target_names_expr")
        columns = [stored["joints"].index(name) for name in target_names]
        self._sets = {name: np.array(rows)[:, columns] for name, rows in stored["parameters"].items()}
        self._controls = [stored["controls"][each] for each in columns]
        self._counts = np.array([stored["signs"], stored["zeros"]])[:, columns]
        self._least_friction = self._sets["friction"].min(axis=0)

    def edit_spec(self, spec: Any, target_names: list[str]) -> None:
        armatures = self._sets["armature"][0] + stiffening(self._sets, self.cfg.timestep).max(axis=0)
        for name, armature, friction in zip(target_names, armatures, self._least_friction, strict=True):
            losses = {"armature": armature, "frictionloss": friction, "viscous_damping": 0.0}
            self._mjs_actuators.append(create_motor_actuator(spec, name, effort_limit=_NO_LIMIT, **losses))

    def initialize(self, mj_model: Any, model: Any, data: Any, device: str) -> None:
        super().initialize(mj_model, model, data, device)
        step = mj_model.opt.timestep
        if not np.isclose(step, self.cfg.timestep):
            raise ValueError(f"the simulation's timestep is {step:g} s. Give GroundedActuatorCfg that too")

        def place(array: np.ndarray) -> torch.Tensor:
            return torch.tensor(
                array, dtype=torch.long if array.dtype.kind == "i" else torch.float32, device=device
            )

        values = {name: sets[np.arange(data.nworld) % len(sets)] for name, sets in self._sets.items()}
        self._path = CommandPath(values, step, 1, place)
        self._servos = Servos(values, self._controls, torch, place)
        self._signs, self._zeros = place(self._counts)
        self._takes_positions = place(np.array(self._controls) == "position")
        self._in_the_model = place(self._least_friction)
        dofs = mj_model.jnt_dofadr[mj_model.actuator_trnid[self.global_ctrl_ids.tolist(), 0]]
        self._stopping = place(1 / (step * mj_model.dof_invweight0[dofs]))
        """The torque that would stop each joint within a step, for each rad/s."""
        self._is_new = torch.ones(data.nworld, dtype=torch.bool, device=device)

    def reset(self, env_ids: Any = None) -> None:
        super().reset(env_ids)
        self._is_new[slice(None) if env_ids is None else env_ids] = True

    def compute(self, cmd: ActuatorCmd) -> torch.Tensor:
        position = self._signs * (cmd.pos - self._zeros)
        speed = self._signs * cmd.vel
        if self._is_new.any():
            self._path.settle(self._is_new, (self._takes_positions * position)[self._is_new])
            self._is_new[:] = False
        asked = [getattr(cmd, _FIELDS[control])[:, joint] for joint, control in enumerate(self._controls)]
        self._path.send(self._signs * (torch.stack(asked, dim=1) - self._takes_positions * self._zeros))
        torque, friction = self._servos.law(self._servos.table, self._path.target(0), position, speed)
        # The model has the friction that every environment shares. The rest varies, and so is a torque.
        rest = (friction - self._in_the_model).clamp(min=0)
        return self._signs * (torque - (self._stopping * speed).clamp(-rest, rest))
