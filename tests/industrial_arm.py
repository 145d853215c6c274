"""A stiff arm that takes setpoints as a UR and a Franka do, as a simulated driver."""

import numpy as np

from arms import TWO_LINKS, two_links

LARGEST_STEP = 0.04  # rad; a UR ignores more
LARGEST_ACCELERATION = 10.0  # rad/s²; a Franka faults at more
HEAVY = TWO_LINKS.replace('<mass value="1"/>', '<mass value="6"/>')


def industrial(folder, overrides=None):
    real = {"backend": "driver", "driver": "industrial_arm:IndustrialArm", "guard": {"first_contact": False}}
    return two_links(folder, {"real": real} | (overrides or {}), HEAVY)


class IndustrialArm:
    """It is wherever its setpoints say, and notes those that it had in each `advance`."""

    last = None

    def __init__(self, control="position"):
        self.control = control
        self.positions = np.array([0.1, -0.1])
        self.setpoint = self.positions if control == "position" else np.zeros(2)
        self.fault = ""
        self.setpoints = []
        self.ticks = set()
        IndustrialArm.last = self

    def send(self, command):
        self.setpoint = command

    def advance(self, seconds):
        self.setpoints.append(self.setpoint)
        self.ticks.add(round(seconds, 9))
        if self.fault != "jammed":
            is_position = self.control == "position"
            self.positions = self.setpoint if is_position else self.positions + seconds * self.setpoint

    def read(self):
        positions = {"silent": None, "spike": self.positions + 1}.get(self.fault, self.positions)
        return {"joint_positions": positions, "e_stop": self.fault == "e_stop"}

    def close(self):
        for _ in range(3):  # so that a stream that broke off shows
            self.setpoints.append(self.setpoint)

    @property
    def hardest_acceleration(self):
        (tick,) = self.ticks
        order = 2 if self.control == "position" else 1
        return abs(np.diff(self.setpoints, order, axis=0)).max() / tick**order
