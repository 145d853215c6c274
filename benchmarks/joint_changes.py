"""How soon `deploy` notices that an arm or a robot on legs has changed, and whether it cries wolf.

    python benchmarks/joint_changes.py ROBOTS SO101_TRAINING GO1_TRAINING...

ROBOTS is the folder of other people's robots. The trainings are those that forecasts.py made for them.
"""

import json
import math
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

import sim2real
from sim2real.jointed.grounding.monitor import JUDGED
from sim2real.logs.deployments import CHANGE, CHANGE_FILE
from sim2real.pipeline.deployment import deploy
from sim2real.pipeline.folders import training_folder

from common import WORK, Table

CHANGES_AT = {"so101": 90.0, "go1": 25.0}  # seconds; an arm first makes its first contact
CHANGES = ("weak", "load", "none")
UNCHANGED = {"so101": 3600.0, "go1": 900.0}
EPISODE = 300.0
STANDS_BY = 16.0
TRACKING = WORK / "go1_speed_error.json"
LOADS = {"so101": ("gripper", 0.1), "go1": ("trunk", 2.0)}  # a body, and kilograms
DRIVERS = {"so101": ("bam_arm", "Arm"), "go1": ("go1_driver", "Go1")}


class Changing:
    """One of those robots, whose motors lose 30% of their strength at some moment, or which takes a load."""

    def __init__(self, robots: str, robot: str, change: str, **options: Any) -> None:
        sys.path.append(str(Path(robots, robot)))
        module, name = DRIVERS[robot]
        self._driver = getattr(import_module(module), name)(**options)
        self._robot = robot
        self._change = change

    def send(self, command: Any) -> None:
        self._driver.send(command)

    def read(self) -> dict[str, Any]:
        return self._driver.read()

    def damp(self) -> None:
        self._driver.damp()

    def close(self) -> None:
        if self._robot == "go1":
            TRACKING.write_text(json.dumps(_speed_error(np.array(self._driver.rows))))

    def advance(self, seconds: float) -> None:
        driver = self._driver
        driver.advance(seconds)
        if driver.data.time < CHANGES_AT[self._robot]:
            return
        if self._change == "load":
            body, kilograms = LOADS[self._robot]
            driver.model.body(body).mass += kilograms
            mujoco.mj_setConst(driver.model, mujoco.MjData(driver.model))
        elif self._change == "weak" and self._robot == "go1":
            driver.strength = 0.7
        elif self._change == "weak":
            driver.servos.model.R.value /= 0.7  # as a hot winding's resistance rises
        self._change = "none"


def _speed_error(rows: np.ndarray) -> float:
    """As its driver reckons it, from the truth; but only in the first episode, once it has stood up."""
    time = rows[:, 0]
    misses = (rows[:, 1:3] - rows[:, 4:6])[(time > STANDS_BY) & (time < EPISODE) & (time % 4 > 0.7)]
    return float(np.sqrt((misses**2).sum(axis=1).mean()))


def measure(robots: str, robot: str, training: str, change: str) -> dict[str, Any]:
    task = sim2real.load_config(training_folder(training) / "config.yaml").task
    seconds = UNCHANGED[robot] if change == "none" else CHANGES_AT[robot] + 20
    steps = round(task.rate * min(seconds, EPISODE))
    overrides = {
        "real.driver": "joint_changes:Changing",
        "real.driver_folder": Path(__file__).parent,
        "real.driver_options": {"robots": robots, "robot": robot, "change": change},
        "real.guard.speed_scale": 1,
        "task.steps": steps,
    }
    result = deploy(training, math.ceil(seconds * task.rate / steps), overrides, force=True)
    said = [warning for warning in result["warnings"] if "has changed" in warning]
    marker = Path(str(result["log"]), CHANGE_FILE)
    after = CHANGE.read_json(marker)["time"] + JUDGED / 2 - CHANGES_AT[robot] if said else None
    found = {"seconds": seconds, "noticed_after": after, "said": said}
    return found | {"speed_error": json.loads(TRACKING.read_text())} if robot == "go1" else found


def main(robots: str, *trainings: str) -> None:
    table = Table("joint_changes")
    for robot, training in zip(["so101", *["go1"] * len(trainings)], trainings, strict=False):
        for change in CHANGES:
            case = {"robot": Path(training).parents[1].name, "change": change}
            if table.lacks(case):
                table.keep(case, measure(str(Path(robots).absolute()), robot, training, change))
            print(table.rows(**case))


if __name__ == "__main__":
    main(*sys.argv[1:])
