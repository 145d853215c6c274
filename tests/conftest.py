import importlib.util
import shutil
from pathlib import Path

import pytest

import sim2real

from buildings import GENTLE
from support import in_ci, tiny


def pytest_runtest_setup(item):
    if item.get_closest_marker("ros") and not (
        importlib.util.find_spec("rospy") and shutil.which("roslaunch")
    ):
        (pytest.fail if in_ci() else pytest.skip)("ROS 1 is not installed; `make ros` installs Debian's")
    if item.get_closest_marker("ros2") and not (
        importlib.util.find_spec("cyclonedds") and Path("/usr/include/fastdds").is_dir()
    ):
        (pytest.fail if in_ci() else pytest.skip)("Fast DDS is not installed; `make ros` installs Debian's")
    if item.get_closest_marker("cuda") and not importlib.import_module("torch").cuda.is_available():
        pytest.skip("no GPU")


@pytest.fixture(scope="session")
def log(tmp_path_factory):
    """A minute of the demo's stand-in."""
    folder = tmp_path_factory.mktemp("log")
    sim2real.record("demo", folder, 60)
    return folder


@pytest.fixture(scope="session")
def grounding(log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grounding")
    sim2real.ground("demo", log, folder)
    return folder


@pytest.fixture(scope="session")
def planar_grounding(log, tmp_path_factory):
    """It needs no PyBullet."""
    folder = tmp_path_factory.mktemp("planar")
    sim2real.ground(tiny(), log, folder)
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A training folder whose policy has learned to head for the goal."""
    folder = tmp_path_factory.mktemp("trained")
    sizes = {"train__steps": 65536, "train__envs": 256, "train__epoch_steps": 4096, "train__minibatch": 512}
    sim2real.train(tiny(task__steps=100, train__cost_limit=None, **sizes), folder)
    return folder


@pytest.fixture(scope="session")
def navigator(grounding, tmp_path_factory):
    """A training folder whose policy has learned to follow a route, slowly."""
    folder = tmp_path_factory.mktemp("navigator")
    sizes = {"steps": 2**20, "envs": 256, "epoch_steps": 4096, "minibatch": 256, "evaluation_episodes": 16}
    steady = {"learning_rate": 1e-3, "cost_limit": None}  # faster or shorter, many stall beside a goal
    task = GENTLE | {"task.difficulty": [0, 0.3], "train": sizes | steady}
    sim2real.train(sim2real.load_config("navigate", task), folder, grounding)
    return folder
