"""Another person's car at `race`, by the public commands and by its own truth.

    python benchmarks/race.py ROBOTS TRACKS [PATTERN]

runs the cells whose names (`variant method seed`) match PATTERN. ROBOTS is the folder of other people's
robots. TRACKS has NAME_map.yaml, NAME_map.png and NAME_centerline.csv for each circuit, as f1tenth_racetracks
publishes them. It needs commonroad-vehicle-models. A cell that this commit has finished is not run again.
"""

import json
import resource
import sys
from contextlib import chdir
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import follow_the_gap
import numpy as np
from cells import HERE, Cell, Run
from stewarded_car import FAULTS

import sim2real
from sim2real.pipeline.deployment import deploy

VARIANTS = {
    "dry": {"friction": 1.05},
    "wet": {"friction": 0.6},
    "late": {"friction": 0.8, "delay": 0.08, "steering_gain": 0.85},
}
"""The driver's options. The method was tuned on the first two."""

HOME = "Oschersleben"
AWAY = ("Monza", "Silverstone")
_EPISODES = 50  # of 40 s, for the first seed at home
_FEWER_EPISODES = 10
_GAP_TRIES = 40
_FAULT_TIMES = [3 + 1.7 * number for number in range(10)]  # seconds
_KEPT = ("return", "cost", "lap_seconds", "crashes", "guard_share", "forecast", "warnings")


class RaceRun(Run):
    benchmark = "race"

    def __init__(self, cell: Cell, robots: Path, tracks: Path) -> None:
        super().__init__(cell, robots)
        self._tracks = tracks

    def result(self) -> dict[str, Any]:
        methods = {"default": self._whole_run, "gap": self._gap, "stops": self._stops}
        return methods.get(self._cell.method, self._rival)()

    def _whole_run(self) -> dict[str, Any]:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run = self._step("run", "run", "robot.yaml", "--out=run", "--yes")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        drives = [json.loads(line) for line in (self._folder / "drives.jsonl").read_text().splitlines()]
        circuits = (HOME, *AWAY) if (self._cell.robot, self._cell.seed) == ("dry", 0) else (HOME,)
        return {name: self._evaluate("run", name) for name in circuits} | {
            "cpu_seconds": round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime),
            "megabytes": after.ru_maxrss // 1024,
            "round": run["round"],
            "crashes_in_run": sum(len(drive["crashes"]) for drive in drives),
            "parameters": run["grounding"]["parameters"],
        }

    def _rival(self) -> dict[str, Any]:
        """It has the guard that the grounded policy ended with, or that would hold it to a crawl."""
        grounded = self._folder_of("default") / "run"
        handling = json.dumps(sim2real.load_policy(grounded).metadata["handling"])
        self._step(
            "grounding", "ground", "robot.yaml", "--out=grounding", f"--log={grounded}/round-1/recording"
        )
        flags = "--grounding=grounding", "--out=policy", f"--set=real.guard.handling={handling}"
        self._step("policy", "train", "robot.yaml", *flags)
        return {HOME: self._evaluate("policy", HOME, "--force", "--set=real.guard.speed_scale=1")}

    def _evaluate(self, policy: str, circuit: str, *flags: str) -> dict[str, Any]:
        is_headline = (circuit, self._cell.method, self._cell.seed) == (HOME, "default", 0)
        episodes = _EPISODES if is_headline else _FEWER_EPISODES
        changes = {
            "task.map": self._tracks / f"{circuit}_map.yaml",
            "real.driver_options.track": self._tracks / circuit,
            "real.driver_options.truth": f"{circuit}-truth.json",
        }
        flags += tuple(f"--set={key}={value}" for key, value in changes.items())
        real = self._step(circuit, "evaluate", policy, "--on=real", f"--episodes={episodes}", "--yes", *flags)
        real.get("forecast", {}).pop("terms", None)
        truth = json.loads((self._folder / f"{circuit}-truth.json").read_text())
        return {key: real[key] for key in _KEPT if key in real} | {"truth": truth}

    def _stops(self) -> dict[str, Any]:
        """For each fault at each moment of a lap, the speed at which the car met a wall, if it did."""
        policy = self._folder_of("default") / "run"
        impacts: dict[str, list[float | None]] = {fault: [] for fault in FAULTS}
        for fault, at in product(FAULTS, _FAULT_TIMES):
            overrides = {"real.driver_options.fault": fault, "real.driver_options.at": at}
            with chdir(self._folder):
                try:
                    deploy(policy, 1, overrides, before_moving=lambda config: None)
                except sim2real.SafetyStop:
                    crashes = json.loads(Path("drives.jsonl").read_text().splitlines()[-1])["crashes"]
                    impacts[fault].append(crashes[0][1] if crashes else None)
                else:
                    raise RuntimeError(f"the car drove on after a {fault}")
        return {"impacts": impacts}

    def _gap(self) -> dict[str, Any]:
        """Tuned for each circuit, on the car itself: the fastest gains that do four laps with no crash."""
        sys.path.append(str(self._robots / "car"))
        from track_car import Car

        results = {}
        for circuit in (HOME, *AWAY) if self._cell.robot == "dry" else (HOME,):
            np.random.seed(0)  # the driver's noise
            new_car = partial(Car, self._tracks / circuit, **VARIANTS[self._cell.robot])
            for gains in follow_the_gap.tuned(new_car, _GAP_TRIES):
                car = new_car()
                laps = follow_the_gap.lap_times(car, gains, 4, give_up=600)
                if not car.crashes:
                    break
            truth = {"laps": laps, "crashes": car.crashes, "steering_rate": car.steered / car.time}
            results[circuit] = {"gains": gains._asdict(), "truth": truth}
        return results

    def _config(self) -> dict[str, Any]:
        """A rival trains in one round, for as many steps as all of the default method's."""
        cell = self._cell
        options = VARIANTS[cell.robot] | {"track": str(self._tracks / HOME), "robots": str(self._robots)}
        config = {
            "extends": "race",
            "seed": cell.seed + 1,
            "robot": {"lidar": {"mount": [0, 0, 0], "max_range": 30}},
            "task": {"map": str(self._tracks / f"{HOME}_map.yaml")},
            "real": {
                "backend": "driver",
                "driver": "stewarded_car:Car",
                "driver_folder": str(HERE),
                "driver_options": options,
            },
        }
        if cell.method in ("none", "randomize"):
            usual = sim2real.load_config("race")
            config["grounding"] = {"method": cell.method}
            config["train"] = {"steps": usual.run.rounds * usual.train.steps}
        return config


def main(robots: str, tracks: str, pattern: str = "") -> None:
    """The rivals and the stops need the default method's cell."""
    cells = [Cell(variant, "default", seed) for seed in range(3) for variant in VARIANTS]
    others = "gap", "none", "randomize", "stops"
    cells += [Cell(variant, method, 0) for method in others for variant in VARIANTS]
    RaceRun.fill(cells, pattern, robots, tracks)


if __name__ == "__main__":
    main(*sys.argv[1:])
