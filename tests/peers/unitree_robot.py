"""A hung Go2 or G1, on loopback, that speaks only through Unitree's own SDK. Run it with the SDK's Python.

    unitree_robot.py go2|g1 DOMAIN DIARY

It follows each LowCmd whose CRC is right, and holds the last for ever. The diary gets a line of JSON for each
that differs from the one before. A line on its input names the fault that holds from then on.
"""

import json
import struct
import sys
import threading
import time

import numpy as np
from unitree_sdk2py.core.channel import ChannelFactoryInitialize, ChannelPublisher, ChannelSubscriber
from unitree_sdk2py.idl import default
from unitree_sdk2py.rpc.server import Server
from unitree_sdk2py.utils.crc import CRC

PERIOD = 0.004
INERTIA = 0.03
MODE_MACHINE = 5


class Switcher(Server):
    def __init__(self, robot):
        super().__init__("motion_switcher")
        self._RegistHandler(1001, lambda _: (0, json.dumps({"form": "0", "name": robot.mode})), False)
        self.Start()


class Robot:
    def __init__(self, kind, diary):
        package = {"go2": "unitree_go", "g1": "unitree_hg"}[kind]
        self.state = getattr(default, f"{package}_msg_dds__LowState_")()
        self.state.mode_machine = MODE_MACHINE
        self.rivals_command = getattr(default, f"{package}_msg_dds__LowCmd_")()
        self.positions = np.array([0, 0.9, -1.7] * 4) if kind == "go2" else np.full(29, 0.1)
        self.speeds = 0 * self.positions
        self.motors = np.zeros((len(self.positions), 5))
        self.fault = ""
        self._crc = None
        self._diary = diary
        self._states = ChannelPublisher("rt/lowstate", type(self.state))
        self._rival = ChannelPublisher("rt/lowcmd", type(self.rivals_command))
        self._commands = ChannelSubscriber("rt/lowcmd", type(self.rivals_command))
        self._states.Init()
        self._rival.Init()
        self._commands.Init()
        threading.Thread(target=self.follow, daemon=True).start()  # the SDK's listeners deadlock with a write

    @property
    def mode(self):
        return "normal" if self.fault == "sport" else ""

    def follow(self):
        while True:
            self.take(self._commands.Read())

    def take(self, command):
        if not command or command.crc == self._crc or not command.crc:
            return
        self._crc = command.crc
        is_valid = CRC().Crc(command) == command.crc
        is_valid &= getattr(command, "mode_machine", MODE_MACHINE) == MODE_MACHINE
        motors = [[each.q, each.dq, each.tau, each.kp, each.kd] for each in command.motor_cmd]
        if is_valid:
            self.motors = np.array(motors[: len(self.positions)])
        entry = {"time": time.monotonic(), "is_valid": is_valid}
        entry |= {"motors": motors[: len(self.positions)], "positions": self.positions.tolist()}
        print(json.dumps(entry), file=self._diary, flush=True)

    def step(self):
        target, _, _, kp, kd = self.motors.T
        self.speeds = (self.speeds + PERIOD * kp * (target - self.positions) / INERTIA) / (
            1 + PERIOD * kd / INERTIA
        )
        self.positions = self.positions + PERIOD * self.speeds
        if self.fault == "rival":
            for motor, position in zip(self.rivals_command.motor_cmd, self.positions):  # noqa: B905
                motor.q, motor.kp, motor.kd = position + 0.1, 40.0, 1.0
            self._rival.Write(self.rivals_command)
        if self.fault != "frozen":
            self.sense()
        if self.fault != "silent":
            self._states.Write(self.state)

    def sense(self):
        state = self.state
        noise = 1e-4 * np.random.default_rng().normal(size=len(self.positions) + 3)
        shown = self.positions + noise[3:] + {"nan": np.nan, "jump": 1.0}.get(self.fault, 0)
        for motor, position in zip(state.motor_state, shown):  # noqa: B905
            motor.q = position
        state.imu_state.quaternion = [0.8, 0.6, 0.0, 0.0] if self.fault == "tilt" else [1.0, 0.0, 0.0, 0.0]
        state.imu_state.gyroscope = list(noise[:3])
        keys = 1 << 5 | 1 << 9 if self.fault == "remote" else 0
        state.wireless_remote = list(struct.pack("<2xH36x", keys))


def main(kind, domain, path):
    ChannelFactoryInitialize(int(domain), "lo")
    with open(path, "w") as diary:  # noqa: PTH123
        robot = Robot(kind, diary)
        Switcher(robot)

        def listen():
            for line in sys.stdin:
                robot.fault = line.strip()

        listening = threading.Thread(target=listen, daemon=True)
        listening.start()
        due = time.monotonic()
        while listening.is_alive():
            robot.step()
            due = max(due + PERIOD, time.monotonic())
            time.sleep(max(0.0, due - time.monotonic()))


if __name__ == "__main__":
    main(*sys.argv[1:])
