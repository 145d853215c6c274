"""`doctor`: what this machine has. It joins no ROS graph, and moves nothing."""

import importlib
import os
import platform
import re
import shutil
from importlib import metadata
from importlib.util import find_spec
from typing import NamedTuple

from sim2real.core.streams import STDERR, silenced
from sim2real.pipeline.results import DoctorResult

_PARTS = {  # the module that each needs, and what cannot be done without it
    "PyBullet": ("pybullet", "the simulator `pybullet`, videos and the A1's model"),
    "MuJoCo": ("mujoco", "arms, legs and the stand-in"),
    "numba": ("numba", "fast training on a CPU"),
    "ONNX Runtime": ("onnxruntime", "running a policy"),
    "ROS 1": ("rospy", "real.backend: ros"),
    "ROS 2, rclpy": ("rclpy", "real.ros2.transport: rclpy"),
    "ROS 2, plain DDS": ("cyclonedds", "real.ros2.transport: dds"),
    "torch": ("torch", "training"),
}
_REQUIRED_NAME = re.compile(r"[\w.-]+")


class Machine(NamedTuple):
    found: dict[str, str]
    """Each part's version, or what is wrong with it."""
    has_torch: bool


def doctor(device: str, seconds: float) -> DoctorResult:
    """Survey this machine. With torch, also train for about `seconds` on the `device`."""
    found, has_torch = survey()
    if not has_torch:
        return {"found": found, "self_test": None}

    from sim2real.core import devices
    from sim2real.pipeline.self_test import self_test

    found["GPU"] = devices.why_no_gpu() or devices.gpu_in_words()
    return {"found": found, "self_test": self_test(devices.choose_device(device), seconds)}


def survey() -> Machine:
    """Try to import each part. None of them need be there."""
    found = {
        "sim2real": _version("sim2real") or "run from its source",
        "Python": f"{platform.python_version()}, on {platform.system()} {platform.machine()}",
        "OS": _operating_system(),
        "Cores": str(os.cpu_count()),
    }
    works = {}
    for name, (module, needed_for) in _PARTS.items():
        works[module], found[name] = _try(module, needed_for)
    found["Sourced ROS"] = os.environ.get("ROS_DISTRO", "none")
    found["Launchers"] = ", ".join(filter(shutil.which, ("roslaunch", "ros2", "gz"))) or "none"
    return Machine(found, works["torch"])


def dependencies() -> dict[str, str]:
    """The version of each installed package that sim2real or one of its extras requires."""
    requirements = metadata.requires("sim2real") if _version("sim2real") else None
    names = {_REQUIRED_NAME.findall(requirement)[0] for requirement in requirements or []}
    names.add("lerobot")  # which no extra can require, since it needs another torch
    versions = {name: _version(name) for name in sorted(names)}
    return {name: version for name, version in versions.items() if version}


def _operating_system() -> str:
    try:
        return f"{platform.freedesktop_os_release()['PRETTY_NAME']}, with Linux {platform.release()}"
    except OSError:  # it is not Linux
        return platform.platform()


def _version(package: str) -> str | None:
    return next((each.version for each in metadata.distributions(name=package)), None)


def _try(module: str, needed_for: str) -> tuple[bool, str]:
    """Whether it can be imported; and its version, or what is wrong."""
    if not find_spec(module):
        return False, f"not installed; it is needed only for {needed_for}"
    try:
        with silenced(STDERR):
            importlib.import_module(module)
    except Exception as error:  # a broken install may raise anything
        return False, f"BROKEN, and needed for {needed_for}: {type(error).__name__}: {error}"
    return True, _version(module) or "installed"
