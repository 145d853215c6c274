"""Replay error on four physical jointed robots, beside `mujoco.sysid`.

    python benchmarks/joint_replay.py LOGS [PATTERN]

Each is fitted on `fit` and scored on `check`. PATTERN picks cases, such as `'go2 (ours|sysid)'`.
The rival needs `pip install 'mujoco[sysid]'`.
"""

import re
import sys
import time
from pathlib import Path
from typing import Any

import sim2real
from sim2real.config import Config

from common import WORK, Table

ROBOTS: dict[str, dict[str, Any]] = {
    "so101": {
        "model": "so101_new_calib.urdf",
        "joints": ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"],
    },
    "double-pendulum": {"model": "double_pendulum.urdf", "control": "torque"},
    "go2": {"model": "go2.urdf", "stiffness": 20, "damping": 0.5},
    "reachy2": {"joints": [column for column in range(19) if column not in (7, 15)]},  # less its grippers
}


def config_for(folder: Path) -> Config:
    robot = {"kind": "jointed", "model": None} | ROBOTS[folder.name]
    return sim2real.load_config(
        "so101", {"robot": robot | {"model": robot["model"] and folder / robot["model"]}}
    )


def ours(folder: Path) -> dict[str, Any]:
    config, grounding, started = config_for(folder), WORK / "joint_replay" / folder.name, time.monotonic()
    fit = sim2real.ground(config, folder / "fit", grounding)
    result = {"seconds": round(time.monotonic() - started), "verdict": fit["verdict"]}
    logs = {"check": config, "other-lab": sim2real.load_config(config, {"robot.damping": 1.5})}
    for name, each in logs.items():
        if (folder / name).exists():
            errors = (
                sim2real.replay(each, folder / name, fitted)["joint_error"] for fitted in (None, grounding)
            )
            result[name] = dict(
                zip(("ungrounded", "grounded"), (round(1000 * error, 1) for error in errors), strict=True)
            )
    return result


def theirs(folder: Path) -> dict[str, Any]:
    from rival_sysid import Identified

    started = time.monotonic()
    identified = Identified(config_for(folder), folder / "fit")
    result: dict[str, Any] = {"seconds": round(time.monotonic() - started)}
    for name, damping in (("check", 0), ("other-lab", 1)):
        if (folder / name).exists():
            result[name] = {"grounded": round(1000 * identified.error(folder / name, damping), 1)}
    return result


def main(logs: str, pattern: str = "") -> None:
    table = Table("joint_replay")
    for robot in ROBOTS:
        for method, measure in (("ours", ours), ("sysid", theirs)):
            if re.match(pattern, f"{robot} {method}"):
                case, result = {"robot": robot, "method": method}, measure(Path(logs).absolute() / robot)
                table.keep(case, result)
                print(case, result)


if __name__ == "__main__":
    main(*sys.argv[1:])
