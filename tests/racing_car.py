"""A car whose tyres slip, on a ring, as a driver. It shares no code with the simulator."""

import math
from functools import partial

import numpy as np
from PIL import Image

import sim2real

INNER, OUTER = 6.0, 8.4
WHEELBASE = 0.33
BEAMS = np.linspace(-2.35, 2.35, 1080, endpoint=False)
_TICK = 0.002
_CELL = 0.05


def rates(state, steering, acceleration, stiffness=(60, 70), grip=8.0):
    """Of the sideways speed and the yaw rate, at the forward speed `state[0]`."""
    forward, sideways, yaw_rate = state
    slips = (
        math.tan(steering) - (sideways + yaw_rate * WHEELBASE / 2) / forward,
        (yaw_rate * WHEELBASE / 2 - sideways) / forward,
    )
    loads = 0.5 - 0.2 * acceleration / 9.81, 0.5 + 0.2 * acceleration / 9.81
    front, rear = (
        load * grip * math.tanh(each * slip / grip)
        for load, each, slip in zip(loads, stiffness, slips, strict=True)
    )
    return front + rear - forward * yaw_rate, (front - rear) * WHEELBASE / 2 / 0.12**2


class Car:
    last = None

    def __init__(self, grip=8.0, echoes=False, noise=0.0):
        """With `echoes`, it reports odometry that is worked out from its steering command.

        `noise` is that of its poses, in metres and radians, and twice that of its ranges.
        """
        Car.last = self
        self.grip = grip
        self.echoes = echoes
        self.noise = partial(np.random.default_rng(0).normal, 0, noise)
        self.pose_fault = None  # what it reports in place of its pose
        self.place = complex((INNER + OUTER) / 2, 0)
        self.yaw = math.pi / 2
        self.odometry = [self.place, self.yaw]
        self.forward = self.sideways = self.yaw_rate = self.steering = 0.0
        self.command = 0.0, 0.0
        self.sent = []
        self.nearest = math.inf
        self.turned = 0.0

    def send(self, command):
        self.command = tuple(command)
        self.sent.append((self.forward, *command))

    def advance(self, seconds):
        for _ in range(round(seconds / _TICK)):
            acceleration = min(max((self.command[0] - self.forward) / 0.2, -8), 8)
            self.forward += _TICK * acceleration
            self.steering += _TICK * (self.command[1] - self.steering) / 0.04
            if self.forward > 0.5:
                state = self.forward, self.sideways, self.yaw_rate
                sliding, turning = rates(state, self.steering, acceleration, grip=self.grip)
                self.sideways += _TICK * sliding
                self.yaw_rate += _TICK * turning
            else:
                self.yaw_rate = self.forward * math.tan(self.steering) / WHEELBASE
                self.sideways = self.yaw_rate * WHEELBASE / 2
            before = self.place
            self.place += _TICK * complex(self.forward, self.sideways) * np.exp(1j * self.yaw)
            self.turned += np.angle(self.place / before)
            self.yaw += _TICK * self.yaw_rate
            self.odometry[0] += _TICK * self.forward * np.exp(1j * self.odometry[1])
            self.odometry[1] += _TICK * self.forward * math.tan(self.command[1]) / WHEELBASE
        corners = abs(
            self.place + np.exp(1j * self.yaw) * np.array([0.28 + 0.15j, 0.28 - 0.15j]) * [[1], [-1]]
        )
        self.nearest = min(self.nearest, corners.min() - INNER, OUTER - corners.max())

    def read(self):
        towards = -(self.place * np.exp(-1j * (self.yaw + BEAMS))).real
        square = towards**2 - abs(self.place) ** 2
        with np.errstate(invalid="ignore"):
            inner = towards - np.sqrt(square + INNER**2)
            ranges = np.where(inner > 0, inner, towards + np.sqrt(square + OUTER**2))
        place, yaw = self.odometry if self.echoes else (self.place, self.yaw)
        pose = {"pose": np.add((place.real, place.imag, yaw), self.noise(3))}
        return (pose if self.pose_fault is None else self.pose_fault) | {
            "scan": ranges + self.noise(len(ranges)) / 2
        }

    def close(self):
        pass


def ring_map(folder, inner=INNER):
    x, y = (np.indices((400, 400)) + 0.5) * _CELL - 10
    is_free = (np.hypot(x, y) > inner) & (np.hypot(x, y) < OUTER)
    Image.fromarray((255 * is_free).astype(np.uint8)).save(folder / "ring.png")
    about = f"image: ring.png\nresolution: {_CELL}\norigin: [-10, -10, 0]\nfree_thresh: 0.196\n"
    (folder / "ring.yaml").write_text(about)
    return folder / "ring.yaml"


KNOWN = {
    "top_speed": 8,
    "cornering": 8,
    "braking": 7,
    "delay": 0.02,
    "speed_lag": 0.2,
    "turn_lag": 0.04,
    "stiffness": 60,
}
"""Its true handling."""


def config(**overrides):
    keys = {"robot.lidar.mount": [0, 0, 0], "real.backend": "driver", "real.driver": "racing_car:Car"}
    return sim2real.load_config(
        "race", keys | {key.replace("__", "."): each for key, each in overrides.items()}
    )
