"""Whether forecasts come true: each robot from `record` to `evaluate --on real`, by the public commands.

    python benchmarks/forecasts.py ROBOTS [PATTERN]

runs the cells whose names (`robot method seed`) match PATTERN. ROBOTS is the folder of other people's robots.
Start it once for each core. A cell that this commit has finished is not run again, and an unfinished one
resumes. forecasts_table.py sums the results up.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from cells import HERE, Cell, Run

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


def kind_of(robot: str) -> str:
    name = robot.partition(":")[0]
    return name if name in EPISODES else "wheels"


class ForecastRun(Run):
    benchmark = "forecasts"

    def measure(self) -> dict[str, Any]:
        """A refusal or a stop is a result too."""
        try:
            return super().measure()
        except subprocess.CalledProcessError as error:
            last_words = (self._folder / "log.txt").read_text().splitlines()[-3:]
            return {"failed": error.cmd[3], "status": error.returncode, "said": last_words}

    def result(self) -> dict[str, Any]:
        by_kind = {"car": self._car, "go1": self._legs}
        by_method = {
            "reference": self._reference,
            "default": by_kind.get(kind_of(self._cell.robot), self._whole_run),
        }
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

    def _evaluate(self, policy: str) -> dict[str, Any]:
        """A rival has no forecast, and is not slowed for that."""
        flags = [] if self._cell.method == "default" else ["--force", "--set=real.guard.speed_scale=1"]
        episodes = f"--episodes={EPISODES[kind_of(self._cell.robot)]}"
        return self._step("real", "evaluate", policy, "--on=real", episodes, "--yes", *flags)

    def _config(self) -> dict[str, Any]:
        cell = self._cell
        method, _, spread = cell.method.partition("-")
        config: dict[str, Any] = {
            "seed": cell.seed,
            "sim": {"workers": 0},
            "record": {"seconds": 60},
            "run": {"episodes": EPISODES[kind_of(cell.robot)]},
        }
        if method == "randomize":
            config["grounding"] = {"method": method, "spread": float(spread)}
        if kind_of(cell.robot) == "racer":
            return config | {"extends": "f1tenth", "real": {"backend": "standin", "standin": RACER}}
        if kind_of(cell.robot) == "wheels":
            driver = {"driver": "drawn_robots:Driver", "driver_folder": str(HERE), "topics": {"scan": None}}
            options = {"driver_options": {"robot": cell.robot, "seed": cell.seed}}
            real = {"backend": "driver"} | driver | options
            # A reference measures no delay, so it is given a history that covers any of these robots'.
            task = {"max_reverse": None} | ({"action_history": 6} if method == "reference" else {})
            return config | {"extends": "jackal", "task": task, "real": real}
        options = VARIANTS[kind_of(cell.robot)][cell.robot.partition(":")[2]] | {"truth": "truth.json"}
        return config | {
            "extends": str(self._robots / kind_of(cell.robot) / "robot.yaml"),
            "real": {"driver_options": options},
        }


def cells() -> Iterator[Cell]:
    """Those that take over five minutes have one seed, and so do the robots that the method was tuned on."""
    independent = [f"{name}:{variant}" for name, variants in VARIANTS.items() for variant in variants]
    for seed in range(SEEDS):
        for robot in [*UNSEEN_WHEELS, *TUNED_WHEELS, *independent, "racer"]:
            cell = Cell(robot, "default", seed)
            is_tuned = robot in TUNED_WHEELS or robot.endswith("tuned")
            if not (seed and (is_tuned or kind_of(cell.robot) == "go1")):
                yield cell
            if kind_of(cell.robot) == "wheels" and not seed:
                yield cell._replace(method="reference")
    for robot in UNSEEN_WHEELS[-5:]:
        yield from (Cell(robot, f"randomize-{spread}", 0) for spread in SPREADS)


def main(robots: str, pattern: str = "") -> None:
    ForecastRun.fill(cells(), pattern, robots)


if __name__ == "__main__":
    main(*sys.argv[1:])
