"""A ROS 2 domain of a test's own, on loopback, with the Fast DDS robot or our own nodes in it."""

import hashlib
import importlib.util
import itertools
import random
import subprocess
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

from processes import Processes
from support import CLI, ROOT, wait_for
from toy_drivers import PATIENT, as_flags, entries

SOURCE = Path(__file__).with_name("fast_dds_robot.cpp")
needs_rclpy = pytest.mark.skipif(
    not importlib.util.find_spec("rclpy"),
    reason="rclpy cannot be imported; source a ROS 2 install's setup file",
)
TRANSPORTS = ["dds", pytest.param("rclpy", marks=needs_rclpy)]


def fast_dds_robot():
    """Built once for each version of its source."""
    program = ROOT / "build" / f"fast_dds_robot-{hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:8]}"
    with FileLock(program.with_suffix(".lock")):
        if not program.exists():
            partial = program.with_suffix(".partial")
            subprocess.run(
                ["g++", "-std=c++17", SOURCE, "-lfastrtps", "-lfastcdr", "-pthread", "-o", partial],
                check=True,
            )
            partial.rename(program)
    return program


def _free_domain():
    """And the lock that keeps it from tests that run beside this one."""
    for number in itertools.cycle(random.Random().sample(range(40, 100), 60)):
        try:
            (lock := FileLock(Path(tempfile.gettempdir(), f"sim2real-domain-{number}.lock"))).acquire(0)
        except Timeout:
            continue
        return number, lock


class Domain(Processes):
    def __init__(self, folder, transport="dds"):
        number, self._lock = _free_domain()
        local = {"ROS_LOCALHOST_ONLY": "1", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
        super().__init__(folder, ROS_DOMAIN_ID=str(number), **local)
        for name in ("CYCLONEDDS_URI", "ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS"):
            self.env.pop(name, None)
        self.overrides = PATIENT | {"real.backend": "ros2", "real.ros2.transport": transport}
        self.diary = folder / "diary"

    def start_robot(self, **options):
        words = [f"{key}={value}" for key, value in options.items()]
        with self.diary.open("w") as diary:
            self._robot = self.start(fast_dds_robot(), *words, stdin=subprocess.PIPE, stdout=diary, text=True)
        wait_for(lambda: self.told("pose"))

    def inject(self, fault):
        print(fault, file=self._robot.stdin, flush=True)

    def told(self, kind):
        return entries(self.diary, kind)

    def command(self, *words, **overrides):
        """A command line of sim2real. `real__pose` stands for `real.pose`."""
        dotted = {key.replace("__", "."): value for key, value in overrides.items()}
        return [*CLI, *words, *as_flags(self.overrides | dotted)]

    def settings(self, more=""):
        """For a node's `set`."""
        return " ".join([*(f"{key}={value}" for key, value in self.overrides.items()), more])

    def start_node(self, name, namespace="/", set="", **parameters):
        words = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        given = "-r", f"__ns:={namespace}", "-p", f"set:={self.settings(set)}", *words
        return self.start(ROOT / "nodes" / name, "--ros-args", *given)

    def close(self):
        super().close()
        self._lock.release()
