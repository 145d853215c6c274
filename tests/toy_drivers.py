"""Drivers of an ideal base in a square room. They write down what they are told, and fail on request."""

import json
import math
import os
import time
from pathlib import Path

import numpy as np

PATIENT = {
    f"real.guard.{key}": 0.8 for key in ("command_grace", "guard_timeout", "pose_timeout", "scan_timeout")
}
"""Timeouts that a busy test machine does not trip by chance."""


def on_driver(kind, diary, **options):
    """Overrides."""
    real = {"backend": "driver", "driver": f"toy_drivers:{kind}", "driver_folder": str(Path(__file__).parent)}
    return PATIENT | {"real": real | {"driver_options": {"diary": str(diary), **options}}}


def as_flags(overrides):
    return [word for key, value in overrides.items() for word in ("--set", f"{key}={json.dumps(value)}")]


def entries(diary, kind):
    lines = Path(diary).read_text().split("\n")[:-1] if Path(diary).exists() else []
    return [value for name, value in map(json.loads, lines) if name == kind]


class _Base:
    """Like some firmware, it holds its last command for ever. `fault` begins once it has moved 0.3 m."""

    def __init__(self, diary, fault="", room=12.0, beams=360):
        self._diary, self._fault, self._room, self._beams = diary, fault, room, beams
        self._pose, self._velocity, self._travelled, self._read = np.zeros(3), np.zeros(3), 0.0, None
        self._fail_if("constructor", always=True)
        self._note("opened", os.getpid())

    def send(self, command):
        self._fail_if("send")
        self._note("sent", command.tolist())
        self._velocity = (command[0], 0, command[1]) if len(command) == 2 else command

    def read(self):
        self._fail_if("read")
        samples = {"pose": tuple(self._pose), "scan": self._scan()}
        if self._travelled < 0.3 or not self._fault:
            self._read = samples
            return samples
        broken = {
            "silent": {},
            "nan": samples | {"pose": (math.nan, 0, 0)},
            "frozen": self._read,
            "blind": samples | {"scan": np.full(self._beams, np.inf)},
            "short": samples | {"pose": (1, 2)},
            "list": list(self._pose),
            "e_stop": samples | {"e_stop": True},
        }
        broken |= {"pose_silent": {"scan": samples["scan"]}, "scan_silent": {"pose": samples["pose"]}}
        return broken.get(self._fault, samples | {"e_stop": False})

    def close(self):
        self._note("closed", self._pose.tolist())
        self._fail_if("close", always=True)

    def _move(self, seconds):
        forward, sideways, turn = (seconds * float(part) for part in self._velocity)
        cos, sin = math.cos(self._pose[2] + turn / 2), math.sin(self._pose[2] + turn / 2)
        self._pose = self._pose + np.array(
            [cos * forward - sin * sideways, sin * forward + cos * sideways, turn]
        )
        self._travelled += math.hypot(forward, sideways)

    def _scan(self):
        angles = self._pose[2] - np.pi + 2 * np.pi / self._beams * np.arange(self._beams)
        ways = np.array([np.cos(angles), np.sin(angles)])
        ranges = ((self._room / 2 - np.sign(ways) * self._pose[:2, None]) / (abs(ways) + 1e-12)).min(axis=0)
        return np.where(ranges < 10, ranges, np.inf)

    def _fail_if(self, call, always=False):
        if always or self._travelled > 0.3:
            if self._fault == f"{call} raises":
                raise OSError("the cable is out")
            if self._fault == f"{call} hangs":
                time.sleep(3600)

    def _note(self, kind, value):
        if self._diary:
            with Path(self._diary).open("a") as file:
                print(json.dumps([kind, value]), file=file)


class Simulated(_Base):
    def advance(self, seconds):
        self._fail_if("advance")
        self._move(seconds)


class Servo:
    """One joint, which goes where it is told."""

    def __init__(self):
        self.positions = [0.0]

    def send(self, command):
        self.positions = list(command)

    def advance(self, seconds):
        pass

    def read(self):
        return {"joint_positions": self.positions}

    def close(self):
        pass


class RealTime(_Base):
    """A file beside its diary may change its fault."""

    _moved_at = None

    def read(self):
        if self._diary and (orders := Path(f"{self._diary}.fault")).exists():
            self._fault = orders.read_text()
        now = time.monotonic()
        self._move(now - (self._moved_at or now))
        self._moved_at = now
        return super().read()
