"""The A1's stand-in as a driver."""

import os
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.standins.legged import HungStandin, LeggedStandin

SMALL = {
    "task.steps": 20,
    "train": {
        "steps": 320,
        "envs": 8,
        "epoch_steps": 160,
        "minibatch": 80,
        "evaluation_episodes": 2,
        "evaluations": 1,
    },
}
LYING = np.tile([0, 1.25, -2.65], 4)


def on_a_driver(kind="Dog", **options):
    return {"real.backend": "driver", "real.driver": f"legs:{kind}", "real.driver_options": options}


class Dog:
    """In lock-step. It begins on its belly, or hung. Its servos always hold a position."""

    last = None

    def __init__(self, hung=False):
        config = sim2real.load_config("a1")
        rig = embodiment_of(config).rig
        kind = HungStandin if hung else LeggedStandin
        self.robot = kind(rig.hung if hung else rig, 1, config.real.standin, config.sim)
        start = self.robot.rig.home(1, self.robot.arrays)._replace(positions=LYING[None])
        start.trunk[:, 2:3] = 0.1
        self.robot.start(start)
        self.robot.step(LYING[None])
        self.command, self.fault, self.twist, self.sent, self.heights = LYING, "", None, [], []
        Dog.last = self

    def send(self, command):
        self.command, self.robot.is_damping = command, False

    def advance(self, seconds):
        self.robot.step(self.command[None])
        self.sent.append(self.command)
        self.heights.append(self.robot.bodies.trunk[0, 2:3].sum())

    def read(self):
        self.imu = self.imu if self.fault == "imu_frozen" else self.robot.imu[0]
        self.joints = self.joints if self.fault == "joints_frozen" else self.robot.shown.positions[0]
        (w, x, y, z, *spin), fault = self.imu, self.fault
        return {
            "joint_positions": None if fault == "joints_silent" else self.joints,
            "orientation": {"imu_silent": None, "imu_zero": (0, 0, 0, 0), "tilt": (0.8, 0, 0)}.get(
                fault, (x, y, z, w)
            ),
            "angular_velocity": np.full(3, np.nan) if fault == "gyro_nan" else spin,
            "twist": self.twist,
            "e_stop": fault == "e_stop",
        }

    def close(self):
        pass


class DampingDog(Dog):
    def damp(self):
        self.robot.is_damping = True


class HungInRealTime:
    """Its joints follow at once. It keeps a diary of its calls, and may crash its process."""

    def __init__(self, diary, crash_after=None, **readings):
        self.diary, self.left, self.readings = Path(diary), crash_after or np.inf, readings
        self.joints, self.generator = np.tile([0, 0.9, -1.7], 4), np.random.default_rng(0)

    def note(self, call):
        with self.diary.open("a") as diary:
            print(call, file=diary)

    def send(self, command):
        self.joints, self.left = command, self.left - 1
        self.note("send")
        if not self.left:
            os._exit(1)

    def damp(self):
        self.note("damp")

    def read(self):
        joints, orientation, spin = np.split(self.generator.normal(0, 1e-3, 18), [12, 15])
        usual = {
            "joint_positions": self.joints + joints,
            "orientation": orientation,
            "angular_velocity": spin,
        }
        return usual | self.readings

    def close(self):
        pass


class MiswiredDog(DampingDog):
    """`legs` is the order that it truly has them in, and `commanded_legs` that of its commands alone."""

    def __init__(self, legs=(0, 1, 2, 3), commanded_legs=None, flipped=None, imu="", heading=0.0):
        super().__init__()
        joints = np.arange(12).reshape(4, 3)
        self._read, self._sent = joints[list(legs)].ravel(), joints[list(commanded_legs or legs)].ravel()
        self._signs = np.where(np.arange(12) == flipped, -1, 1)
        self.imu_fault, self._heading, self.damped_at = imu, Rotation.from_euler("z", heading), []

    def send(self, command):
        super().send((self._signs * command)[np.argsort(self._sent)])

    def damp(self):
        self.damped_at += self.heights[-1:] * (not self.robot.is_damping)
        super().damp()

    def knock_over(self):
        self.robot.bodies.trunk[0, 9:11] = 2, 12
        self.robot._engine.place(np.arange(1), self.robot.bodies)

    def read(self):
        samples = super().read()
        turn, spin = (
            self._heading * Rotation.from_quat(samples["orientation"]),
            np.array(samples["angular_velocity"]),
        )
        backwards = Rotation.from_euler("z", np.pi)
        orientation, spin = {
            "": (turn.as_quat(), spin),
            "degrees": (turn.as_quat(), np.degrees(spin)),
            "world": (turn.as_quat(), turn.apply(spin)),
            "still": (turn.as_quat(), 0 * spin),
            "frozen": ((0, 0, 0, 1), spin),
            "wxyz": (np.roll(turn.as_quat(), 1), spin),
            "backwards": ((turn * backwards).as_quat(), backwards.apply(spin)),
        }[self.imu_fault]
        positions = self._signs * samples["joint_positions"][self._read]
        return samples | {"joint_positions": positions, "orientation": orientation, "angular_velocity": spin}
