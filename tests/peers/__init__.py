"""Robots that are reached through their makers' own code, which is installed outside this project.

`LEROBOT_PYTHON` names a Python with `lerobot[feetech]`, `requirements-robot.txt` and `mujoco`.
`UNITREE_PYTHON` names one with `unitree_sdk2py`, and `MJLAB_PYTHON` one with `mjlab`.

`ROS2_CONTROL_ARM` names a program, `arm PARAMS.yaml ROBOT.urdf --active A,B --inactive C --log CSV`. It runs
a controller manager with those controllers, over hardware `trial/CompliantArm`, whose joints are springs with
the parameters `stiffness`, `damping`, `inertia` and `load`. It prints a line when it is ready. Its log has a
heading, and for each cycle the monotonic time, each joint's command, and each joint's position.
"""

import itertools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml

from .feetech_bus import FeetechBus
from arms import joint, link
from ros2_graph import Domain
from support import ROOT, wait_for
from toy_drivers import as_flags

PATIENT = {
    f"real.guard.{key}": 1.0
    for key in ("command_grace", "guard_timeout", "joint_states_timeout", "imu_timeout")
}
"""Timeouts that a busy test machine does not trip by chance."""


def needs(variable, what):
    return pytest.mark.skipif(not os.environ.get(variable), reason=f"{what} is not here: {variable} is unset")


class Peer(Domain):
    """A robot, and our commands for it."""

    python = ()

    def __init__(self, folder):
        super().__init__(folder)
        self.overrides = PATIENT | {"real.guard.first_contact": False}

    def words(self, command, *more, **overrides):
        dotted = {key.replace("__", "."): value for key, value in overrides.items()}
        python = self.python or ["python"]
        return [*python, "-m", "sim2real", command, self.config, *more, *as_flags(self.overrides | dotted)]

    def check(self, **overrides):
        return self.run(*self.words("check", **overrides))

    def recording(self, seconds, *more, **overrides):
        return self.words(
            "record", f"--out={self.folder / 'log'}", f"--seconds={seconds}", "--yes", *more, **overrides
        )


class LeRobotArm(Peer):
    config = "so101"

    def __init__(self, folder, **options):
        super().__init__(folder)
        self.python = [os.environ["LEROBOT_PYTHON"]]
        self.env |= {"PYTHONPATH": str(ROOT / "src"), "HF_HUB_OFFLINE": "1"}
        self.bus = FeetechBus(folder, **options)
        self.overrides["real"] = {
            "backend": "driver",
            "driver": "lerobot",
            "driver_options": self.bus.options,
        }

    def inject(self, fault):
        self.bus.fault = fault

    def close(self):
        super().close()
        self.bus.close()


class UnitreeRobot(Peer):
    config = "a1"

    def __init__(self, folder, kind="go2"):
        super().__init__(folder)
        domain = self.env["ROS_DOMAIN_ID"]
        options = {"interface": "lo", "domain": int(domain)}
        if kind == "go2":
            pairs = itertools.product(("FR", "FL", "RR", "RL"), (("upper", "thigh"), ("lower", "calf")))
            options["names"] = {
                f"{leg}_{ours}_joint": f"{leg}_{theirs}_joint" for leg, (ours, theirs) in pairs
            }
        self.overrides["real"] = {"backend": "driver", "driver": "unitree", "driver_options": options}
        script = Path(__file__).with_name("unitree_robot.py")
        words = os.environ["UNITREE_PYTHON"], script, kind, domain, self.diary
        self._robot = self.start(*words, stdin=subprocess.PIPE, text=True)
        wait_for(self.diary.exists)

    def received(self):
        return [json.loads(line) for line in self.diary.read_text().split("\n")[:-1]]


class Ros2ControlArm(Peer):
    """Three joints and 9 kg, under a trajectory controller or a forward one."""

    JOINTS = ("pan", "lift", "elbow")

    def __init__(self, folder, active="trajectory", inactive="forward", **trajectory):
        super().__init__(folder)
        self.config = folder / "arm.yaml"
        self.config.write_text("extends: so101\nrobot: {model: arm.urdf, tool: hand, table: null}")
        (folder / "arm.urdf").write_text(self._description())
        types = {
            "states": "joint_state_broadcaster/JointStateBroadcaster",
            "trajectory": "joint_trajectory_controller/JointTrajectoryController",
            "forward": "forward_command_controller/ForwardCommandController",
        }
        joints = list(self.JOINTS)
        interfaces = {"command_interfaces": ["position"], "state_interfaces": ["position", "velocity"]}
        nodes = {
            "controller_manager": {"update_rate": 500}
            | {name: {"type": kind} for name, kind in types.items()},
            "trajectory": {"joints": joints} | interfaces | trajectory,
            "forward": {"joints": list(joints), "interface_name": "position"},
        }
        parameters = {node: {"ros__parameters": each} for node, each in nodes.items()}
        (folder / "controllers.yaml").write_text(yaml.safe_dump(parameters))
        topic = "trajectory/joint_trajectory" if active == "trajectory" else "forward/commands"
        self.overrides["real"] = {
            "backend": "ros2",
            "ros2": {"transport": "dds"},
            "topics": {"command": topic},
        }
        words = "controllers.yaml", "arm.urdf", "--active", f"states,{active}", "--inactive", inactive
        self.manager = self.start(
            os.environ["ROS2_CONTROL_ARM"],
            *words,
            "--log",
            self.diary,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self.manager.stdout.readline()

    def cycles(self):
        """Their times, commands and positions."""
        rows = np.loadtxt(self.diary.read_text().split("\n")[1:-1], delimiter=",", ndmin=2)
        return rows[:, 0], rows[:, 1:4], rows[:, 4:]

    def _description(self):
        interfaces = '<command_interface name="position"/><state_interface name="velocity"/>'
        start = '<state_interface name="position"><param name="initial_value">0</param></state_interface>'
        spring = {"stiffness": 100, "damping": 10, "inertia": 0.25, "load": 2}
        hardware = "".join(f'<param name="{name}">{value}</param>' for name, value in spring.items())
        parts = [
            '<link name="base"/><link name="hand"/>',
            *(link(name, 3, "0 0 0.15", 0.03) for name in ("turret", "upper", "lower")),
            joint("pan", "base", "turret", "0 0 0", axis="0 0 1"),
            joint("lift", "turret", "upper", "0 0 0.3"),
            joint("elbow", "upper", "lower", "0 0 0.3"),
            joint("wrist", "lower", "hand", "0 0 0.3", kind="fixed"),
            '<ros2_control name="arm" type="system">',
            f"<hardware><plugin>trial/CompliantArm</plugin>{hardware}</hardware>",
            *(f'<joint name="{name}">{interfaces}{start}</joint>' for name in self.JOINTS),
        ]
        return f'<robot name="arm">{"".join(parts)}</ros2_control></robot>'
