"""`sim2real.simulated` as a config's driver, without and with `reset`."""

from typing import ClassVar

import sim2real
from sim2real.config import config_of

from support import ROOT


class Plain:
    """The newest is `Plain.last`. It notes what it is sent."""

    last: ClassVar = None

    def __init__(self, config, **faults):
        self.robot = sim2real.simulated(config_of(config))
        self.faults = faults
        self.sent = []
        self.resets = 0
        self.seconds = 0.0
        Plain.last = self

    def send(self, command):
        self.command = command
        self.robot.send(command)

    def advance(self, seconds):
        self.seconds += seconds
        self.sent.append(getattr(self, "command", None))
        self.robot.advance(seconds)

    def read(self):
        return self.robot.read() | {"e_stop": self.seconds > self.faults.get("e_stop_at", 1e9)}

    def close(self):
        self.robot.close()


class Tended(Plain):
    def reset(self):
        self.resets += 1
        self.robot.reset()


class Toppling(Plain):
    """It is knocked over once, at `knock_at` seconds."""

    def advance(self, seconds):
        if self.seconds < self.faults["knock_at"] <= self.seconds + seconds:
            simulator = self.robot._robot
            simulator.bodies.trunk[0, 9:11] = 1, 9
            simulator._engine.place(simulator.arrays.arange(1), simulator.bodies)
        super().advance(seconds)


class PickedUp(Toppling):
    def reset(self):
        self.resets += 1
        if abs(self.robot.read()["orientation"][0]) > 0.2 and not self.faults.get("is_left_lying"):
            self.picked_up_at = self.seconds
            self.robot.reset()


def on_a_simulated_driver(config, kind="Plain", **faults):
    """Overrides."""
    options = {"config": config.model_dump(mode="json")} | faults
    real = {"backend": "driver", "driver": f"simulated_drivers:{kind}", "driver_folder": str(ROOT / "tests")}
    return {"real": real | {"driver_options": options}}
