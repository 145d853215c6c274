"""Whether forecasts come true: each robot from `record` to `evaluate --on real`, by the public commands.

    python benchmarks/forecasts.py ROBOTS [PATTERN]

runs the cells whose names (`robot method seed`) match PATTERN. ROBOTS is the folder of other people's robots.
Start it once for each core. A cell that this commit has finished is not run again, and an unfinished one
resumes. forecasts_table.py sums the results up.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from common import COMMIT, WORK, Table

HERE = Path(__file__).parent.absolute()
TABLE = Table("forecasts")
SEEDS = 3

VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "car": {"tuned": {}, "unseen": {"friction": 0.8, "delay": 0.06, "steering_gain": 0.85}},
    "so101": {"tuned": {}, "unseen": {"kp": 24, "latency": 0.036}},
    "panda": {"tuned": {}},
    "go1": {"tuned": {}, "unseen": {"lag": 4, "payload": 1.5, "friction": 0.8}},
}
"""Each driver's options. The method was tuned on one variant, and then scored once on the other."""

TUNED_WHEELS = ["wound-up", "jerky", "jerky-2", "drawn-136", "drawn-145", "drawn-146"]
UNSEEN_WHEELS = ["wound-up-2", "jerky-3", *(f"drawn-{seed}" for seed in range(200, 206))]
SPREADS = (0.5, 1.0, 1.5)
"""Of `randomize`'s ranges, to search."""

EPISODES = {"car": 5, "so101": 20, "panda": 20, "go1": 5, "racer": 16, "wheels": 100}
RACER = {"steering_gain": 0.7, "steering_bias": 0.03, "steering_lag": 0.18, "lag": 0.5}
_LEFT_OUT = ("terms", "overrides", "made_from", "trips")


class Cell(NamedTuple):
    robot: str
    """Its name, and after a colon any variant."""
    method: str
    seed: int

    @property
    def kind(self) -> str:
        name = self.robot.partition(":")[0]
        return name if name in EPISODES else "wheels"

    @property
    def folder(self) -> Path:
        return WORK / "forecasts" / COMMIT / self.robot.replace(":", "-") / f"{self.method}-{self.seed}"


class Run:
    """One cell's commands. Each keeps what it printed, and is not run twice."""

    def __init__(self, cell: Cell, robots: Path) -> None:
        self._cell = cell
        self._folder = cell.folder
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "robot.yaml").write_text(yaml.safe_dump(_config(cell, robots)))

    def result(self) -> dict[str, Any]:
        by_kind = {"car": self._car, "go1": self._legs}
        by_method = {"reference": self._reference, "default": by_kind.get(self._cell.kind, self._whole_run)}
        result = by_method.get(self._cell.method, self._rival)()
        truth = self._folder / "truth.json"
        result["truth"] = json.loads(truth.read_text()) if truth.exists() else {}
        result.get("forecast", {}).pop("terms", None)
        return {key: value for key, value in result.items() if key not in _LEFT_OUT}

    def _whole_run(self) -> dict[str, Any]:
        result = self._step("run", "run", "robot.yaml", "--out=run", "--yes", "--force")
        return result["grounded"] | {"round": result["round"]}

    def _car(self) -> dict[str, Any]:
        """Test signals need an empty hall."""
        self._record("hall", "--set=real.driver_options.track=null")
        return self._evaluate(self._train("policy", "--log=hall"))

    def _legs(self) -> dict[str, Any]:
        self._record("hung", "--set=real.driver_options.hung=true")
        first = self._train("first", "--log=hung")
        self._record("walk", f"--policy={first}", "--force")
        policy = self._train("policy", "--log=hung", "--log=walk", start_from=first)
        trained = self._step(policy)
        if any("over the cost limit" in warning for warning in trained["warnings"]):  # so do as it advises
            longer = f"--set=train.steps={2 * trained['steps']}"
            trained = self._step(
                "longer", "train", "robot.yaml", "--grounding=policy-grounding", "--out=policy", longer
            )
        return self._evaluate(policy) | {"steps": trained["steps"]}

    def _rival(self) -> dict[str, Any]:
        """It reads the log only to print its validation."""
        self._record("log")
        return self._evaluate(self._train("policy", "--log=log"))

    def _reference(self) -> dict[str, Any]:
        from transfer import train_on_the_robot

        train_on_the_robot(self._cell.robot, self._folder / "robot.yaml", self._folder / "policy")
        return self._evaluate("policy")

    def _record(self, log: str, *flags: str) -> None:
        if not (self._folder / f"{log}.json").exists():  # `record` would add to an unfinished one
            shutil.rmtree(self._folder / log, ignore_errors=True)
        self._step(log, "record", "robot.yaml", f"--out={log}", "--seconds=60", "--yes", *flags)

    def _train(self, name: str, *logs: str, start_from: str | None = None) -> str:
        grounding = f"{name}-grounding"
        self._step(grounding, "ground", "robot.yaml", f"--out={grounding}", *logs)
        flags = [f"--start-from={start_from}"] if start_from else []
        self._step(name, "train", "robot.yaml", f"--grounding={grounding}", f"--out={name}", *flags)
        return name

    def _evaluate(self, policy: str) -> dict[str, Any]:
        """A rival has no forecast, and is not slowed for that."""
        flags = [] if self._cell.method == "default" else ["--force", "--set=real.guard.speed_scale=1"]
        episodes = f"--episodes={EPISODES[self._cell.kind]}"
        return self._step("real", "evaluate", policy, "--on=real", episodes, "--yes", *flags)

    def _step(self, name: str, *words: str) -> dict[str, Any]:
        kept = self._folder / f"{name}.json"
        if not kept.exists():
            command = [sys.executable, "-m", "sim2real", *words, "--json"]
            one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
            with (self._folder / "log.txt").open("a") as log:
                printed = subprocess.check_output(command, cwd=self._folder, env=one_thread, stderr=log)
            kept.write_bytes(printed)
        return json.loads(kept.read_text())


def _config(cell: Cell, robots: Path) -> dict[str, Any]:
    method, _, spread = cell.method.partition("-")
    config: dict[str, Any] = {
        "seed": cell.seed,
        "sim": {"workers": 0},
        "record": {"seconds": 60},
        "run": {"episodes": EPISODES[cell.kind]},
    }
    if method == "randomize":
        config["grounding"] = {"method": method, "spread": float(spread)}
    if cell.kind == "racer":
        return config | {"extends": "f1tenth", "real": {"backend": "standin", "standin": RACER}}
    if cell.kind == "wheels":
        driver = {"driver": "drawn_robots:Driver", "driver_folder": str(HERE), "topics": {"scan": None}}
        options = {"driver_options": {"robot": cell.robot, "seed": cell.seed}}
        real = {"backend": "driver"} | driver | options
        # A reference measures no delay, so it is given a history that covers any of these robots'.
        task = {"max_reverse": None} | ({"action_history": 6} if method == "reference" else {})
        return config | {"extends": "jackal", "task": task, "real": real}
    options = VARIANTS[cell.kind][cell.robot.partition(":")[2]] | {"truth": "truth.json"}
    return config | {"extends": str(robots / cell.kind / "robot.yaml"), "real": {"driver_options": options}}


def cells() -> Iterator[Cell]:
    """Those that take over five minutes have one seed, and so do the robots that the method was tuned on."""
    independent = [f"{name}:{variant}" for name, variants in VARIANTS.items() for variant in variants]
    for seed in range(SEEDS):
        for robot in [*UNSEEN_WHEELS, *TUNED_WHEELS, *independent, "racer"]:
            cell = Cell(robot, "default", seed)
            is_tuned = robot in TUNED_WHEELS or robot.endswith("tuned")
            if not (seed and (is_tuned or cell.kind == "go1")):
                yield cell
            if cell.kind == "wheels" and not seed:
                yield cell._replace(method="reference")
    for robot in UNSEEN_WHEELS[-5:]:
        yield from (Cell(robot, f"randomize-{spread}", 0) for spread in SPREADS)


def main(robots: str, pattern: str = "") -> None:
    for cell in cells():
        if re.search(pattern, " ".join(map(str, cell))):
            TABLE.fill(cell._asdict(), partial(_result_or_failure, cell, Path(robots).absolute()))


def _result_or_failure(cell: Cell, robots: Path) -> dict[str, Any]:
    """A refusal or a stop is a result too."""
    try:
        return Run(cell, robots).result()
    except subprocess.CalledProcessError as error:
        last_words = (cell.folder / "log.txt").read_text().splitlines()[-3:]
        return {"failed": error.cmd[3], "status": error.returncode, "said": last_words}


if __name__ == "__main__":
    main(*sys.argv[1:])
