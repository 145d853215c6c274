"""An SO-101's six servos on a pseudo-terminal, speaking Feetech's serial protocol."""

import json
import os
import random
import select
import threading
import time
import tty

import numpy as np

MOTORS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
TICK = 2 * np.pi / 4095
MIDDLE = 2048
_LOWEST, _HIGHEST = 648, 3448
_PING, _READ, _WRITE, _SYNC_READ, _SYNC_WRITE = 1, 2, 3, 0x82, 0x83
_MODEL, _LIMITS, P_GAIN, _TORQUE, _GOAL, _POSITION = 3, 9, 21, 40, 42, 56
_LAG = 0.06  # seconds


class FeetechBus:
    """`fault` may be `silent`, `garbled`, `jammed` or `frozen`. `corruption` is a share of the replies."""

    def __init__(self, folder, is_on=True, corruption=0.0):
        self.fault = ""
        self.corruption = corruption
        self.positions = np.full(6, MIDDLE + 100.0)
        self.registers = [bytearray(256) for _ in MOTORS]
        self.writes = []
        """The time, the servo, the address and the value of each."""
        self.leads = []
        """The time of each new goal, and how much further from its servo it lies than the last did (rad)."""
        self.spoilt = 0
        self._random = random.Random(0)
        for servo, registers in enumerate(self.registers):
            for address, value in ((_MODEL, 777), (_LIMITS, _LOWEST), (_LIMITS + 2, _HIGHEST)):
                self._put(servo, address, value)
            self._put(servo, _GOAL, int(self.positions[servo]) if is_on else 0)
            registers[_TORQUE] = is_on
            registers[P_GAIN] = 32
        calibration = {"drive_mode": 0, "homing_offset": 0, "range_min": _LOWEST, "range_max": _HIGHEST}
        (folder / "arm.json").write_text(
            json.dumps({motor: {"id": number} | calibration for number, motor in enumerate(MOTORS, 1)})
        )
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.options = {"port": os.ttyname(self._theirs), "id": "arm", "calibration_dir": str(folder)}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def is_on(self):
        return [bool(registers[_TORQUE]) for registers in self.registers]

    @property
    def was_let_go(self):
        return any(address == _TORQUE and not value for _, _, address, value in self.writes)

    def goals(self, servo):
        """Rows of a time and a goal (rad)."""
        rows = [
            (t, TICK * (v - MIDDLE))
            for t, each, address, v in self.writes
            if (each, address) == (servo, _GOAL)
        ]
        return np.reshape(rows, (-1, 2))

    def close(self):
        self._closed.set()
        self._thread.join()
        os.close(self._ours)
        os.close(self._theirs)

    def _put(self, servo, address, value):
        self.registers[servo][address : address + 2] = value.to_bytes(2, "little")

    def _serve(self):
        heard = b""
        then = time.monotonic()
        while not self._closed.is_set():
            if select.select([self._ours], [], [], 0.002)[0]:
                heard += os.read(self._ours, 4096)
            now = time.monotonic()
            self._move(now - then)
            then = now
            while len(heard) > 3 and len(heard) >= 4 + heard[3]:
                self._obey(heard[2] - 1, heard[4], heard[5 : 3 + heard[3]])
                heard = heard[4 + heard[3] :]

    def _move(self, seconds):
        goals = np.array([int.from_bytes(each[_GOAL : _GOAL + 2], "little") for each in self.registers])
        if self.fault != "jammed":
            self.positions += np.where(self.is_on, (goals - self.positions) * -np.expm1(-seconds / _LAG), 0)
        for servo, position in enumerate(self.positions if self.fault != "frozen" else ()):
            self._put(servo, _POSITION, round(position))

    def _obey(self, servo, instruction, data):
        if instruction == _SYNC_READ:
            for number in data[2:]:
                self._reply(number - 1, self.registers[number - 1][data[0] : data[0] + data[1]])
        elif instruction == _SYNC_WRITE:
            for start in range(2, len(data), 1 + data[1]):
                self._write(data[start] - 1, data[0], data[start + 1 : start + 1 + data[1]])
        elif instruction == _READ:
            self._reply(servo, self.registers[servo][data[0] : data[0] + data[1]])
        else:
            if instruction == _WRITE:
                self._write(servo, data[0], data[1:])
            self._reply(servo, b"")

    def _write(self, servo, address, data):
        if address == _GOAL:
            goals = [
                int.from_bytes(each, "little") for each in (self.registers[servo][_GOAL : _GOAL + 2], data)
            ]
            self.leads.append((time.monotonic(), TICK * np.diff(abs(goals - self.positions[servo]))[0]))
        self.registers[servo][address : address + len(data)] = data
        self.writes.append((time.monotonic(), servo, address, int.from_bytes(data, "little")))

    def _reply(self, servo, data):
        body = bytes([servo + 1, len(data) + 2, 0, *data])
        packet = bytearray([0xFF, 0xFF, *body, ~sum(body) & 0xFF])
        if self.fault == "garbled" or self._random.random() < self.corruption:
            packet[self._random.randrange(len(packet))] ^= 1 << self._random.randrange(8)
            self.spoilt += 1
        if self.fault != "silent":
            os.write(self._ours, packet)
