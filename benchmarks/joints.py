"""`reach` and `swing_up` on their stand-ins, beside their rivals; and faults on a live arm.

    python benchmarks/joints.py [PATTERN]

PATTERN picks cases, such as `'so101 (none|randomize) 0'`. An `ensemble` case is a whole `run`, and
its time means something only on an idle machine. Finished cases are not run again, and trainings resume.
"""

import re
import sys
from pathlib import Path
from typing import Any

import sim2real

from common import COMMIT, WORK, Table
from demo import measure

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from arms import FAULTS, with_fault

METHODS = {
    "so101": ("ensemble", "reference", "none", "randomize"),
    "double-pendulum": ("ensemble", "none", "randomize"),
}
CASES = [
    *(f"{robot} {method} {seed}" for seed in range(3) for robot in METHODS for method in METHODS[robot]),
    "so101 faults 0",
]

_EPISODES, _FAULTS = 50, 208
_KEPT = ("return", "cost", "success_rate", "forecast", "warnings")


def scores(robot: str, method: str, seed: int) -> dict[str, Any]:
    if method == "ensemble":
        run = measure("run", robot, f"--set=seed={seed}", f"--set=run.episodes={_EPISODES}")
        timing = {"seconds": run["seconds"], "megabytes": run["peak_megabytes"]}
        return timing | {key: run["grounded"][key] for key in _KEPT if key in run["grounded"]}
    folder, keys = WORK / "joints" / COMMIT / f"{robot}-{method}-{seed}", {"seed": seed}
    if method == "reference":  # on the stand-in's own servos, in the faster engine
        keys |= {"train.target": "real", "sim.backend": "pybullet", "train.envs": 256}
    config, grounding = sim2real.load_config(robot, keys), None
    if method == "randomize":
        config, grounding = sim2real.load_config(config, {"grounding.method": method}), folder / "grounding"
        if not grounding.exists():
            sim2real.record(config, folder / "log", 12)
            sim2real.ground(config, folder / "log", grounding)
    sim2real.train(config, folder / "training", grounding)
    result = sim2real.evaluate(folder / "training", "real", _EPISODES, {"sim.backend": "mujoco"})
    return {key: value for key, value in result.items() if key in _KEPT}


def faults() -> dict[str, Any]:
    """Of each kind, how many stopped the guard, and the worst of each measure."""
    found = {}
    for number, fault in enumerate(FAULTS):
        trials = [with_fault(fault, 100 * number + seed) for seed in range(_FAULTS // len(FAULTS))]
        stops, fastest, travel, sinking, lowest = zip(*trials, strict=True)
        worst = {
            "fastest_command": max(fastest),
            "travel": max(travel),
            "sinking": max(sinking),
            "lowest": min(lowest),
        }
        found[fault] = {"trials": len(trials), "stops": sum(map(bool, stops))} | {
            key: round(each, 4) for key, each in worst.items()
        }
    return found


def main(pattern: str = "") -> None:
    table = Table("joints")
    for robot, method, seed in (case.split() for case in CASES if re.match(pattern, case)):
        case = {"robot": robot, "method": method, "seed": int(seed)}
        if table.lacks(case):
            result = faults() if method == "faults" else scores(robot, method, int(seed))
            table.keep(case, result)


if __name__ == "__main__":
    main(*sys.argv[1:])
