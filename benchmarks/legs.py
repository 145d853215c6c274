"""`walk` on the stand-in, beside its rivals at equal steps.

    python benchmarks/legs.py [PATTERN [GO2_URDF]]

PATTERN picks cases, such as `'a1 (none|randomize) 1'`. An `ensemble` case is a whole `run`, and its
time means something only on an idle machine. Finished cases are not run again, and trainings resume.
"""

import re
import sys
from pathlib import Path
from typing import Any

import sim2real

from common import COMMIT, WORK, Table
from demo import measure

_SEEDS = (1, 2, 3)  # the preset was tuned on 0
CASES = [
    *(f"a1 {method} {seed}" for seed in _SEEDS for method in ("ensemble", "none", "randomize")),
    "go2 ensemble 1",
]

_EPISODES = 100
_KEPT = ("return", "speed_error", "yaw_rate_error", "fall_rate", "gait", "costs", "forecast", "warnings")


def on_the_standin(training: Path) -> dict[str, Any]:
    return {key: each for key, each in sim2real.evaluate(training, "real", _EPISODES).items() if key in _KEPT}


def grounded(keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    run = measure("run", "a1", *(f"--set={key}={each}" for key, each in keys.items()), out=folder)
    timing = {"seconds": run["seconds"], "megabytes": run["peak_megabytes"]}
    found = {"round": run["round"], "trunk": run["grounding"]["parameters"]}
    return timing | found | on_the_standin(folder / f"round-{run['round']}" / "training")


def rival(method: str, keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    config, grounding = sim2real.load_config("a1", keys), None
    config = sim2real.load_config(config, {"train.steps": config.run.rounds * config.train.steps})
    if method == "randomize":
        config, grounding = sim2real.load_config(config, {"grounding.method": method}), folder / "grounding"
        if not grounding.exists():
            sim2real.record(config, folder / "log", 12)
            sim2real.ground(config, folder / "log", grounding)
    sim2real.train(config, folder / "training", grounding)
    return on_the_standin(folder / "training")


def main(pattern: str = "a1", go2_urdf: str = "go2.urdf") -> None:
    table = Table("legs")
    go2 = {"robot.name": "go2", "robot.model": Path(go2_urdf).resolve(), "robot.max_effort": "null"}
    for robot, method, seed in (case.split() for case in CASES if re.match(pattern, case)):
        case = {"robot": robot, "method": method, "seed": int(seed)}
        if table.lacks(case):
            keys = {"seed": int(seed)} | (go2 if robot == "go2" else {})
            folder = WORK / "legs" / COMMIT / f"{robot}-{method}-{seed}"
            result = grounded(keys, folder) if method == "ensemble" else rival(method, keys, folder)
            table.keep(case, result)


if __name__ == "__main__":
    main(*sys.argv[1:])
