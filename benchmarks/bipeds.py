"""Bipeds that other people built, from a first recording to a last policy, by the public commands.

    python benchmarks/bipeds.py ROBOTS [PATTERN]

runs the cells whose names (`robot method seed`) match PATTERN. ROBOTS is the folder of other people's robots.
Upkie needs the extra `upkie`. Start it once for each core. A cell that this commit has finished is not run
again, and an unfinished one resumes.
"""

import json
import resource
import sys
import time
from typing import Any

import yaml
from cells import HERE, Cell, Run

import sim2real

VARIANTS = {
    "duck": [
        {"lag": 16, "strength": 0.85, "payload": 0.2},
        {"lag": 22, "strength": 1.0, "payload": 0.1},
        {"lag": 6, "strength": 0.75, "payload": 0.3},
    ],
    "upkie": [
        {"lag": 7, "strength": 0.8, "payload": 0.5},
        {"lag": 4, "strength": 0.9, "payload": 1.1},
        {"lag": 3, "strength": 1.1, "payload": 1.3},
    ],
}
"""The drivers' options, by seed. The method was not tuned on them."""

RIVALS = ("none", "randomize-0.5", "randomize-1.0", "randomize-1.5")
DEPLOYED = 17  # episodes of 20 s, along the driver's own route
EVALUATED = 8  # episodes under the task's twists, which are what the forecast is of
_KEPT = ("return", "speed_error", "yaw_rate_error", "fall_rate", "gait", "forecast", "warnings")


class BipedRun(Run):
    benchmark = "bipeds"

    def result(self) -> dict[str, Any]:
        began = time.monotonic()
        self._record("hung", "--set=real.driver_options.hung=true")
        policy = self._train("first", "--log=hung")
        if self._cell.method == "default":
            self._record("walk", f"--policy={policy}", "--force")
            policy = self._train("policy", "--log=hung", "--log=walk", start_from=policy)
        seconds = time.monotonic() - began
        truth = "--set=real.driver_options.truth=truth.json"
        self._step("deployed", "deploy", policy, f"--episodes={DEPLOYED}", truth, "--yes", "--force")
        result = {
            "seconds": round(seconds),
            "megabytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024,
            "truth": json.loads((self._folder / "truth.json").read_text()),
        }
        if self._cell.method != "default":
            return result
        real = self._step(
            "real", "evaluate", policy, "--on=real", f"--episodes={EVALUATED}", "--yes", "--force"
        )
        real["forecast"].pop("terms", None)
        return result | {key: real[key] for key in _KEPT}

    def _config(self) -> dict[str, Any]:
        """A rival trains in one round, for as many steps as two."""
        cell = self._cell
        options: dict[str, Any] = VARIANTS[cell.robot][cell.seed] | {"seed": cell.seed}
        if cell.robot == "duck":
            config = yaml.safe_load((self._robots / "duck" / "robot.yaml").read_text()) | {"extends": "biped"}
            config["robot"]["model"] = str(self._robots / "duck" / config["robot"]["model"])
            driver = {"driver": "watched_duck:Duck", "driver_folder": str(HERE)}
            options["folder"] = str(self._robots / "duck")
        else:
            config = {"extends": "upkie"}
            driver = {
                "driver": "upkie_driver:Upkie",
                "driver_folder": str(HERE.parent / "examples" / "upkie"),
            }
        config |= {"seed": cell.seed + 1, "sim": {"workers": 0}}
        config["real"] = {"backend": "driver", "driver_options": options} | driver
        method, _, spread = cell.method.partition("-")
        if method != "default":
            config["grounding"] = {"method": method, "spread": float(spread or 1)}
            config["train"] = {"steps": 2 * sim2real.load_config(config["extends"]).train.steps}
        return config


def main(robots: str, pattern: str = "") -> None:
    cells = [Cell(robot, "default", seed) for seed in range(3) for robot in VARIANTS]
    cells += [Cell(robot, method, 0) for method in RIVALS for robot in VARIANTS]
    BipedRun.fill(cells, pattern, robots)


if __name__ == "__main__":
    main(*sys.argv[1:])
