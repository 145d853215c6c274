"""An SO-101 on a table in plain MuJoCo, as a simulated driver that knows what it touched."""

from contextlib import suppress
from typing import NamedTuple

import mujoco
import numpy as np

import sim2real

from support import ROOT

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
_STEP = 0.002


class Touch(NamedTuple):
    speed: float
    """Of the tool, as it began (m/s)."""
    seconds: float


def on_the_table(overrides=None, **options):
    real = {"backend": "driver", "driver": "table_arm:TableArm", "driver_options": options}
    return sim2real.load_config(
        "so101", {"real": real, "robot.control": options.get("control", "position")} | (overrides or {})
    )


def recorded(folder, seconds, overrides=None, **options):
    """The arm after a recording, with two seconds more in which nobody tells it anything; and any stop."""
    stop = ""
    try:
        sim2real.record(on_the_table(overrides, **options), folder, seconds)
    except sim2real.SafetyStop as error:
        stop = str(error)
    with suppress(AttributeError):
        TableArm.last.advance(2)
    return TableArm.last, stop


class TableArm:
    """`signs` and `zeros` are as a config's should be. Without power, its servos forget and go slack."""

    last = None

    def __init__(self, signs=None, zeros=None, start=None, control="position", table=0.0, compensates=False):
        spec = mujoco.MjSpec.from_file(str(ROOT / "config/so101.urdf"))
        spec.compiler.fusestatic = False
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 1], pos=[0, 0, table])
        spec.add_exclude(bodyname1="base", bodyname2="shoulder")
        spec.option.timestep = _STEP
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        self.model = spec.compile()
        self.model.dof_armature[:] = 0.012
        self.model.dof_frictionloss[:] = 0.01 if control == "torque" else 0.05
        self.data = mujoco.MjData(self.model)
        self._signs = np.array([(signs or {}).get(joint, 1) for joint in JOINTS])
        self._zeros = np.array([(zeros or {}).get(joint, 0) for joint in JOINTS])
        self.data.qpos[:] = self._zeros if start is None else start
        mujoco.mj_forward(self.model, self.data)
        self.control, self.compensates = control, compensates
        self.command, self.has_power, self.misreading = None, True, None
        self._target = self.data.qpos.copy()
        self.sent, self.path, self.touches = [], [], {}
        TableArm.last = self

    def send(self, command):
        self.command = np.array(command)
        self.sent.append(self.command)

    def advance(self, seconds):
        model, data = self.model, self.data
        model.dof_damping[:] = 0.02 if self.control == "torque" else 0.8 if self.has_power else 0.1
        for _ in range(round(seconds / _STEP)):
            data.qfrc_applied[:] = self._torques().clip(-2.9, 2.9)
            tool = data.body("tool").xpos.copy()
            mujoco.mj_step(model, data)
            speed = np.linalg.norm(data.body("tool").xpos - tool) / _STEP
            for pair in {
                frozenset(model.body(model.geom_bodyid[geom]).name for geom in each)
                for each in data.contact.geom
            }:
                first = self.touches.get(pair, Touch(speed, 0.0))
                self.touches[pair] = first._replace(seconds=first.seconds + _STEP)
        self.path.append(self.positions)

    @property
    def positions(self):
        return self._signs * (self.data.qpos - self._zeros)

    def read(self):
        return {
            "joint_positions": self.positions if self.misreading is None else self.misreading(self.positions)
        }

    def close(self):
        pass

    def _torques(self):
        data = self.data
        if not self.has_power:
            self.command, self._target = None, data.qpos.copy()
            return 0 * data.qpos
        if self.command is None:  # a brake holds it, or a servo's own target
            return data.qfrc_bias if self.control == "torque" else 14 * (self._target - data.qpos)
        if self.control == "torque":
            return self._signs * self.command + self.compensates * data.qfrc_bias
        if self.control == "velocity":
            self._target = (self._target + _STEP * self._signs * self.command).clip(
                data.qpos - 0.15, data.qpos + 0.15
            )
        else:
            self._target = self._signs * self.command + self._zeros
        return 14 * (self._target - data.qpos)
