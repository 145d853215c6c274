"""The `biped` preset's stand-in as a driver, and a small robot on two wheels."""

import numpy as np

import sim2real
from sim2real.embodiments.catalogue import embodiment_of


def _leg(side, y):
    return f"""<body pos="0 {y} 0"><joint name="{side}_hip" range="-1.5 1.5"/><geom fromto="0 0 0 0 0 -0.15"/>
      <body pos="0 0 -0.15"><joint name="{side}_knee" range="-2.5 2.5"/><geom fromto="0 0 0 0 0 -0.15"/>
        <body pos="0 0 -0.15"><joint name="{side}_wheel"/>
          <geom type="cylinder" size="0.05" fromto="0 -0.01 0 0 0.01 0" contype="1"/></body></body></body>"""


ROLLER = f"""<mujoco><compiler angle="radian"/><option timestep="0.005"/>
  <default><joint axis="0 1 0" armature="0.002"/>
    <geom type="capsule" size="0.01" mass="0.2" contype="0" conaffinity="0"/></default>
  <worldbody><body name="trunk"><freejoint/>
    <geom type="box" size="0.05 0.08 0.05" pos="0 0 0.05" mass="3" contype="1"/>
    {_leg("left", 0.12)}{_leg("right", -0.12)}</body></worldbody></mujoco>"""


def roller(folder, overrides=None):
    (folder / "roller.xml").write_text(ROLLER)
    robot = {
        "model": folder / "roller.xml",
        "control": {"left_wheel": "velocity", "right_wheel": "velocity"},
        "stance": [0.4, -0.8],
        "stiffness": 20,
        "damping": 0.3,
        "max_effort": 8,
    }
    return sim2real.load_config("biped", {"robot": robot, "task.max_speed": 30} | (overrides or {}))


def on_a_driver(config, folder):
    (folder / "robot.yaml").write_text(config.to_yaml())
    real = {
        "backend": "driver",
        "driver": "bipeds:Biped",
        "driver_options": {"config": str(folder / "robot.yaml")},
    }
    return sim2real.load_config(config, {"real": real})


class Biped:
    """In lock-step. It begins on its feet, and keeps a diary of what it is told."""

    last = None

    def __init__(self, config):
        self.driver = embodiment_of(sim2real.load_config(config)).simulation.standin_driver()
        self.diary, self.twist, self.e_stop = [], None, False
        Biped.last = self

    def send(self, command):
        self.diary.append(np.array(command))
        self.driver.send(command)

    def damp(self):
        self.diary.append("damp")
        self.driver.damp()

    def advance(self, seconds):
        self.driver.advance(seconds)

    def read(self):
        return self.driver.read() | {"twist": self.twist, "e_stop": self.e_stop}

    def close(self):
        pass

    @property
    def was_damped(self):
        return any(isinstance(each, str) for each in self.diary)

    @property
    def tilt(self):
        w, x, y, z = self.driver.state.trunk[0, 3:7]
        return np.arccos(w * w - x * x - y * y + z * z)
