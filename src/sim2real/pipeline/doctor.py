"""`doctor`: what this machine has. It joins no ROS graph, and moves nothing."""

import importlib
import os
import platform
import shutil
from importlib import metadata
from importlib.util import find_spec

from sim2real.core.streams import STDERR, silenced
from sim2real.pipeline.results import DoctorResult

_PARTS = {  # the module that each needs, and what cannot be done without it
    "PyBullet": ("pybullet", "the simulator `pybullet`"),
    "MuJoCo": ("mujoco", "the stand-in"),
    "numba": ("numba", "fast training on a CPU"),
    "ONNX Runtime": ("onnxruntime", "running a policy"),
    "ROS 1": ("rospy", "real.backend: ros"),
    "ROS 2, rclpy": ("rclpy", "real.ros2.transport: rclpy"),
    "ROS 2, plain DDS": ("cyclonedds", "real.ros2.transport: dds"),
    "torch": ("torch", "training"),
}


def doctor(device: str, seconds: float) -> DoctorResult:
    """With torch, it also trains for about `seconds` on the `device`."""
    found = {
        "Python": f"{platform.python_version()}, on {platform.system()} {platform.machine()}",
        "Cores": str(os.cpu_count()),
    }
    works = {}
    for name, (module, needed_for) in _PARTS.items():
        works[module], found[name] = _try(module, needed_for)
    found["Sourced ROS"] = os.environ.get("ROS_DISTRO", "none")
    found["Launchers"] = ", ".join(filter(shutil.which, ("roslaunch", "ros2", "gz"))) or "none"
    if not works["torch"]:
        return {"found": found, "self_test": None}

    from sim2real.core import devices
    from sim2real.pipeline.self_test import self_test

    found["GPU"] = devices.why_no_gpu() or devices.gpu_in_words()
    return {"found": found, "self_test": self_test(devices.choose_device(device), seconds)}


def _try(module: str, needed_for: str) -> tuple[bool, str]:
    """Whether it can be imported; and its version, or what is wrong."""
    if not find_spec(module):
        return False, f"not installed; it is needed only for {needed_for}"
    try:
        with silenced(STDERR):
            importlib.import_module(module)
    except Exception as error:  # a broken install may raise anything
        return False, f"BROKEN, so there is no {needed_for}: {type(error).__name__}: {error}"
    return True, next((each.version for each in metadata.distributions(name=module)), "installed")
