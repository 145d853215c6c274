"""Each way to install, from a copy of the tracked files. Dependencies come from the running environment."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import tomllib
from mjcf_models import FOUR_BAR
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image

import sim2real

from arms import SMALL
from ros_graph import ON_ROS, Graph
from support import ROOT, TINY, progress, tiny, wait_for
from toy_drivers import as_flags, on_driver


def call(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_project(folder):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "tests", "benchmarks")
    shutil.copytree(
        ROOT,
        folder,
        symlinks=True,
        ignore=lambda at, names: ignored(at, names) | ({"runs"} if at == str(ROOT) else set()),
    )
    return folder


def environment_without_sim2real(folder):
    """Sees our site-packages, but not the .pth files there that lead to the checkout."""
    venv.create(folder)
    borrowed = [*site.getsitepackages(), "/usr/lib/python3/dist-packages"]
    next(folder.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text("\n".join(borrowed))
    return folder / "bin/python"


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.long
def test_an_installed_copy_runs_the_demo(tmp_path, source):
    project, python = copy_project(tmp_path / "project"), environment_without_sim2real(tmp_path / "env")
    if source == "wheel":
        call(python, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", project, cwd=tmp_path)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        for command in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
            call("git", *command.split(), cwd=project)
        requirement = f"git+file://{project}"
    call(
        python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", requirement
    )
    shutil.rmtree(project)

    assert call(python, "-c", "import sim2real; print(sim2real.__file__)", cwd=tmp_path).startswith(
        str(tmp_path)
    )
    small = TINY | {
        "record.seconds": 15,
        "run": "{episodes: 1, compare: false}",
        "grounding.method": "randomize",
    }
    overrides = [word for key, value in small.items() for word in ("--set", f"{key}={value}")]
    result = call(
        python.with_name("sim2real"), "run", "demo", "--out", "run", "--json", *overrides, cwd=tmp_path
    )
    assert Path(tmp_path, json.loads(result)["report"]).stat().st_size > 10_000


@pytest.mark.ros
@pytest.mark.long
def test_catkin_builds_installs_and_launches(tmp_path):
    project, python = copy_project(tmp_path / "src/sim2real"), environment_without_sim2real(tmp_path / "env")
    assert call("catkin_lint", "--offline", "--strict", project) == ""
    call(
        "catkin_make",
        "-C",
        tmp_path,
        "install",
        f"-DPYTHON_EXECUTABLE={python}",
        "-DSETUPTOOLS_DEB_LAYOUT=OFF",
        cwd=tmp_path,
    )

    ros = Graph(tmp_path)
    ros.env["PATH"] = f"{python.parent}:{os.defpath}"
    del ros.env["ROS_PACKAGE_PATH"]
    overrides = " ".join(f"{key}={value}" for key, value in TINY.items())
    try:
        ros.start_master()
        for space in ("devel", "install"):
            if space == "install":
                shutil.rmtree(project)
            launch = f"roslaunch sim2real train.launch config:=demo out:={space}-run set:='{overrides}'"
            result = ros.run("bash", "-c", f". {space}/setup.bash && {launch}")
            assert len(progress(tmp_path / f"{space}-run")) == 4, result.stderr
    finally:
        ros.close()


@pytest.mark.parametrize(
    ("system", "machine", "python", "has_a_wheel"),
    [
        ("linux", "x86_64", "3.11", True),
        ("linux", "x86_64", "3.12", False),
        ("linux", "aarch64", "3.11", False),
        ("darwin", "arm64", "3.11", False),
        ("darwin", "x86_64", "3.11", False),
    ],
)
def test_pybullet_comes_by_default_only_where_it_has_a_wheel(system, machine, python, has_a_wheel):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (default,) = (each for each in map(Requirement, project["dependencies"]) if each.name == "pybullet")
    platform = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    assert default.marker.evaluate(platform) == has_a_wheel
    assert project["optional-dependencies"]["pybullet"] == [f"pybullet{default.specifier}"]


def dry_run(target):
    """The commands of a first `make` of that target."""
    return call("make", "--dry-run", "--always-make", target, cwd=ROOT)


def test_only_the_tests_may_compile_pybullet():
    assert "pybullet" not in dry_run("demo")
    assert "pybullet" in dry_run("test")


def test_setup_names_the_cure_for_an_old_python(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 6)")
    command = ["bash", ROOT / "scripts/check-python.sh", sys.executable]
    result = subprocess.run(command, capture_output=True, text=True, env={"PYTHONPATH": str(tmp_path)})
    assert result.returncode == 1
    assert "make setup PYTHON=" in result.stderr


def without_pybullet(program, folder, overrides):
    """Runs a program that is given `overrides`, and in which PyBullet seems not to be installed."""
    preamble = f"""
import sys
sys.modules.update(pybullet=None, pybullet_data=None)
import pytest, sim2real
overrides = {overrides!r}
"""
    command = [sys.executable, "-c", preamble + program]
    result = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    assert result.returncode == 0, result.stderr
    return result


def test_without_pybullet_arms_and_legs_use_mujoco_and_the_rest_names_the_extra(tmp_path):
    program = """
sim2real.train(sim2real.load_config("so101", overrides), "t")
sim2real.evaluate("t", on="real", episodes=1)
for preset in ("so101-push", "biped"):
    sim2real.make(preset, on="real").reset()

for refused in (
    lambda: sim2real.make("a1"),
    lambda: sim2real.evaluate("t", video="t.gif"),
    lambda: sim2real.evaluate("t", overrides={"sim.backend": "pybullet"}),
):
    with pytest.raises(sim2real.InputError, match="the extra `pybullet`"):
        refused()
"""
    result = without_pybullet(program, tmp_path, SMALL | {"train.cost_limit": None})
    assert result.stderr.count("PyBullet is not installed") == 1


def test_without_pybullet_a_base_trains_on_the_planar_simulator(tmp_path):
    program = """
sim2real.train(sim2real.load_config("demo", overrides), "t")
sim2real.evaluate("t", episodes=1)
with pytest.raises(sim2real.InputError, match="the extra `pybullet`"):
    sim2real.evaluate("t", video="t.gif")
"""
    result = without_pybullet(program, tmp_path, TINY | {"sim.backend": "pybullet"})
    assert result.stderr.count("PyBullet is not installed") == 1
    assert {row["phase"] for row in progress(tmp_path / "t")} == {"planar"}


def robot_side():
    """A program that runs sim2real with nothing but requirements-robot.txt, what that needs, and ROS."""
    lines = (ROOT / "requirements-robot.txt").read_text().splitlines()
    wanted, allowed = [Requirement(line) for line in lines if not line.startswith("#")], {"sim2real"}
    for requirement in wanted:
        name, marker = canonicalize_name(requirement.name), requirement.marker
        if name not in allowed and (not marker or marker.evaluate({"extra": ""})):
            allowed.add(name)
            wanted += map(Requirement, metadata.requires(name) or [])
    ours = {canonicalize_name(each.name) for each in metadata.distributions(path=site.getsitepackages()[:1])}
    absent = [
        module
        for module, names in metadata.packages_distributions().items()
        if canonicalize_name(names[0])
        in ours - allowed - {"setuptools", "pyparsing"}  # which ROS's own packages use
    ]
    assert {"torch", "mujoco", "pybullet", "tensorboard"} <= set(absent)
    return f"""
import sys
sys.modules.update(dict.fromkeys({absent}))  # importing any now fails
import sim2real.nodes, sim2real.pipeline.switching, sim2real.__main__"""


@pytest.mark.parametrize(
    ("words", "library"),
    [("check panda", "MuJoCo"), ("check demo", "MuJoCo"), ("train demo --out t", "torch")],
)
def test_the_robot_side_names_the_library_that_a_command_lacks(tmp_path, words, library):
    command = [sys.executable, "-c", robot_side(), *words.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2, result.stderr
    assert f"this needs {library}" in result.stderr


def test_the_robot_side_is_enough_for_a_task_on_a_map(tmp_path):
    Image.fromarray(np.pad(np.full((80, 80), 254, np.uint8), 2)).save(tmp_path / "room.pgm")
    (tmp_path / "room.yaml").write_text(
        "{image: room.pgm, resolution: 0.1, origin: [0, 0, 0], free_thresh: 0.2}"
    )
    sim2real.train(tiny(task={"name": "drive", "map": tmp_path / "room.yaml"}), tmp_path / "t")
    flags = as_flags(on_driver("Simulated", tmp_path / "diary"))
    assert (
        json.loads(
            call(sys.executable, "-c", robot_side(), "deploy", tmp_path / "t", "--yes", "--json", *flags)
        )["episodes"]
        == 1
    )


@pytest.mark.parametrize("model_is_there", [True, False])
def test_an_arm_is_deployed_by_the_tree_in_its_policy_without_mujoco(tmp_path, model_is_there):
    model = tmp_path / "arm.xml"
    model.write_text(FOUR_BAR)
    (tmp_path / "arm.yaml").write_text("robot: {kind: jointed, model: arm.xml, tool: platform}")
    config = sim2real.load_config(tmp_path / "arm.yaml", SMALL | {"train.cost_limit": None})
    sim2real.train(config, tmp_path / "t")
    if not model_is_there:
        model.unlink()
        with pytest.raises(sim2real.InputError, match="a simulator needs the model's own file"):
            sim2real.evaluate(tmp_path / "t")

    real = {"backend": "driver", "driver": "toy_drivers:Servo", "driver_folder": str(ROOT / "tests")}
    flags = as_flags({"real": real, "run.episodes": 1})
    result = call(sys.executable, "-c", robot_side(), "deploy", tmp_path / "t", "--yes", "--json", *flags)
    assert json.loads(result)["episodes"] == 1


@pytest.mark.ros
def test_the_robot_side_needs_only_its_short_list(tmp_path, trained):
    ros = Graph(tmp_path)
    try:
        ros.start_master()
        ros.launch("standin", config="demo")
        wait_for(lambda: ros.heard("odom"))
        options = "--yes", "--json", "--episodes", 1, "--set", "task.steps=10", *ON_ROS
        result = ros.run(sys.executable, "-c", robot_side(), "deploy", trained, *options)
    finally:
        ros.close()
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["episodes"] == 1
