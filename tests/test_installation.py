"""Each way to install, from a copy of the tracked files. Dependencies come from the running environment."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from ros_graph import ON_ROS, Graph
from support import ROOT, TINY, progress, wait_for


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


ROBOT_SIDE = """
import sys
for name in "torch pybullet mujoco scipy gymnasium rosbags onnx matplotlib jinja2 rich PIL".split():
    sys.modules[name] = None  # importing it now fails
import sim2real.nodes, sim2real.pipeline.recording, sim2real.__main__
"""


@pytest.mark.ros
def test_the_robot_side_needs_only_its_short_list(tmp_path, trained):
    ros = Graph(tmp_path)
    try:
        ros.start_master()
        ros.launch("standin", config="demo")
        wait_for(lambda: ros.heard("odom"))
        options = "--yes", "--json", "--episodes", 1, "--set", "task.steps=10", *ON_ROS
        result = ros.run(sys.executable, "-c", ROBOT_SIDE, "deploy", trained, *options)
    finally:
        ros.close()
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["episodes"] == 1
