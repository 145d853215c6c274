"""What several test modules use."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import sim2real
from sim2real.pipeline.training import train_with
from sim2real.runs.folder import RunFolder
from sim2real.wheeled.rig import Rig

ROOT = Path(__file__).parents[1]
LOGS = ROOT.parent / "shared" / "robot-logs"
CLI = [sys.executable, "-m", "sim2real"]

needs_logs = pytest.mark.skipif(not LOGS.is_dir(), reason=f"no logs of physical robots at {LOGS}")

TINY = {
    "sim.backend": "planar",
    "task.steps": 20,
    "train.steps": 1024,
    "train.envs": 8,
    "train.epoch_steps": 256,
    "train.minibatch": 128,
    "train.evaluation_episodes": 4,
    "train.pretrain.envs": 16,
}
"""Overrides under which training takes a moment."""


def tiny(**overrides):
    """The demo config at a tiny size. `train__steps` stands for `train.steps`."""
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    return sim2real.load_config("demo", TINY | dotted)


def rig(preset="jackal", period=0.1, **options):
    return Rig(sim2real.load_config(preset).spec, period, **options)


def drive(robot, command, steps):
    """The state after holding `command`."""
    for _ in range(steps):
        state = robot.step(np.tile(np.float32(command), (robot.count, 1)))
    return state


def cli(*arguments, **options):
    options = {"stdin": subprocess.DEVNULL, "timeout": 300} | options
    return subprocess.run([*CLI, *map(str, arguments)], capture_output=True, text=True, **options)


def progress(folder):
    """The rows of progress.csv, less their times."""
    path = Path(folder, "progress.csv")
    lines = path.read_text().splitlines() if path.exists() else []
    return [row | {"seconds": None} for row in csv.DictReader(lines)]


def outcome(folder):
    """The exported policy, the last weights and the log."""
    weights = RunFolder(folder).load_backup()["learner"]["policy"]
    exported = (folder / "policy.onnx").read_bytes()
    return exported, {name: values.tobytes() for name, values in weights.items()}, progress(folder)


def interrupt(row):
    raise KeyboardInterrupt


def assert_resumes_exactly(config, folder, grounding=None):
    """Being interrupted after every epoch changes no bit."""
    train_with(config, folder / "whole", grounding)
    epochs = len(progress(folder / "whole"))
    assert epochs > 2
    for _ in range(epochs):
        with pytest.raises(KeyboardInterrupt):
            train_with(config, folder / "pieces", grounding, on_epoch=interrupt)
    assert outcome(folder / "pieces") == outcome(folder / "whole")


def wait_for(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def children(pid):
    found = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, text=True)
    return list(map(int, found.stdout.split()))


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def in_ci():
    return os.environ.get("CI", "").lower() not in ("", "0", "false")
