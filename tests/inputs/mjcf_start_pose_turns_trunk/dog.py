"""A small quadruped in plain MuJoCo, played from the config's own model. It lies on its belly at first."""

import sys
from pathlib import Path

import mujoco
import numpy as np

FLOOR = '<geom type="plane" size="0 0 1" conaffinity="1"/>'


class Dog:
    def __init__(self):
        text = Path(__file__).with_name("dog.xml").read_text()
        self.model = mujoco.MjModel.from_xml_string(text.replace("<worldbody>", f"<worldbody>{FLOOR}"))
        self.data = mujoco.MjData(self.model)
        self.random = np.random.default_rng(0)
        self.data.qpos[2] = 0.12
        self.data.qpos[7:] = [0, 1.25, -2.5] * 4
        self.target = self.data.qpos[7:].copy()
        self.ahead = 0.0
        self.advance(0.5)

    def send(self, command):
        self.target = np.array(command)

    def damp(self):
        self.target = None

    def advance(self, seconds):
        data = self.data
        for _ in range(round(seconds / self.model.opt.timestep)):
            data.ctrl[:] = data.qpos[7:] if self.target is None else self.target
            mujoco.mj_step(self.model, data)
        self.ahead += seconds * data.xmat[1].reshape(3, 3)[:, 0] @ data.qvel[:3]

    def read(self):
        data = self.data
        return {
            "joint_positions": data.qpos[7:] + self.random.normal(0, 2e-4, 12),
            "orientation": data.qpos[[4, 5, 6, 3]],
            "angular_velocity": data.qvel[3:6] + self.random.normal(0, 0.01, 3),
            "twist": (0.4, 0, 0),
        }

    def close(self):
        print(f"went {self.ahead:+.2f} m nose first", file=sys.stderr)
