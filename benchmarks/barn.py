"""`navigate` on BARN's worlds, on the stand-in, with no map, and with the guard's rules.

    python benchmarks/barn.py TABLES [PATTERN]

TABLES is the folder that `barn_worlds.py` describes. PATTERN picks cases, such as `'grounded [01]'`.
`run 0` and `step 0` are timings, and need an idle machine. Finished cases are not run again, and
trainings resume.
"""

import json
import os
import re
import sys
import time
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

import sim2real
from sim2real.config import Config
from sim2real.core.playing import play
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.pipeline.policies import load_trained
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.points import to_body

from barn_worlds import RADIUS, RULES, START, Barn
from common import COMMIT, WORK, Table
from demo import measure
from mppi import Mppi, Tuning
from outside import FILES, isolate

FOLDER = WORK / "barn" / COMMIT
METHODS = {"grounded": "ensemble", "ungrounded": None, "randomized": "randomize"}
CASES = [
    "run 0",
    *(f"{name} {seed}" for seed in range(3) for name in (*METHODS, "mppi")),
    "step 0",
    "gazebo 0",
]

_TUNING_WORLDS = {"task.worlds": ["clutter", "caves"], "task.difficulty": [0.5, 1], "task.people": 0}
_TUNING_TRIPS = 12
_CHOICES = (
    ("top_speed", (0.5, 0.75, 1.5, 2.0)),
    ("horizon", (1.8,)),
    ("noise", (0.4,)),
    ("obstacles", (12.0,)),
    ("alignment", (6.0,)),
    ("top_turn", (1.2,)),
    ("horizon", (1.2,)),
    ("top_speed", (1.25, 1.5, 2.0)),
)


def trained(name: str, seed: int, config: object = "navigate") -> Path:
    """From its own minute of motion."""
    folder, method = FOLDER / f"{name}-{seed}", METHODS.get(name, "ensemble")
    config = sim2real.load_config(config, {"seed": seed, "grounding.method": method or "none"})
    if method and not (folder / "grounding").exists():
        sim2real.record(config, folder / "log", 60)
        sim2real.ground(config, folder / "log", folder / "grounding")
    sim2real.train(config, folder / "training", folder / "grounding" if method else None)
    return folder / "training"


def of_policy(barn: Barn, training: Path) -> dict[str, Any]:
    result = sim2real.evaluate(training, "real", len(barn.posts), RULES | {"task.map": str(barn.maps)})
    return barn.summary(result["trips"]) | {"warnings": result["warnings"]}


def of_mppi(barn: Barn, seed: int) -> dict[str, Any]:
    """It is given the guard that a grounding measured, which is the bolder one."""
    config, _ = load_trained(trained("grounded", seed), None)
    tuning = tuned_mppi(config)
    on_barn = sim2real.load_config(config, RULES | {"task.map": str(barn.maps)})
    return barn.summary(mppi_trips(on_barn, tuning, len(barn.posts))) | {"tuning": asdict(tuning)}


def mppi_trips(config: Config, tuning: Tuning, count: int) -> list[dict[str, Any]]:
    with closing(embodiment_of(config).loop(Plan())) as env:
        play(env, Mppi(env, tuning).player, count, config.seed)
        return env.task.guide.trips


def tuned_mppi(config: Config) -> Tuning:
    """From Nav2's defaults, a setting at a time, on generated worlds, by BARN's kind of score."""

    def score(tuning: Tuning) -> float:
        trips = mppi_trips(
            sim2real.load_config(config, _TUNING_WORLDS | {"task.steps": 400}), tuning, _TUNING_TRIPS
        )
        arrived = [trip for trip in trips if trip["outcome"] == "arrived"]
        lengths = [np.hypot(*np.subtract(trip["goals"][0], trip["path"][0])) for trip in arrived]
        speeds = np.divide(lengths, [trip["seconds"] for trip in arrived])
        print(tuning, len(arrived), speeds.sum() / _TUNING_TRIPS, file=sys.stderr)
        return (speeds / 2).clip(1 / 8, 1 / 2).sum()

    if not (kept := FOLDER / "mppi.json").exists():
        best = score(Tuning()), Tuning()
        for key, values in _CHOICES:
            rivals = [replace(best[1], **{key: value}) for value in values]
            best = max([best, *((score(each), each) for each in rivals)], key=lambda scored: scored[0])
        kept.write_text(json.dumps(asdict(best[1])))
    return Tuning(**json.loads(kept.read_text()))


def control_step(barn: Barn, training: Path) -> dict[str, Any]:
    """On one core: the scan's sectors, planning, the policy, and the guard. Not the physics."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    config, policy = load_trained(training, RULES | {"task.map": str(barn.maps)})
    seconds = [0.0]

    def timed(owner: object, name: str, sign: int = 1) -> None:
        function = getattr(owner, name)

        def call(*arguments: object) -> object:
            started, result = time.perf_counter(), function(*arguments)
            seconds[-1] += sign * (time.perf_counter() - started)
            return result

        setattr(owner, name, call)

    def act(observation: np.ndarray) -> np.ndarray:
        seconds.append(0.0)
        return policy.act(observation)

    with closing(embodiment_of(config).loop(Plan())) as env:
        for part in (
            (env, "step"),
            (policy, "act"),
            (env.robot.robot.bodies[0], "follow", -1),
            (env.robot.robot, "_sense", -1),
        ):
            timed(*part)
        play(env, policy.player._replace(act=act), len(barn.posts), 0)
    milliseconds = 1000 * np.array(seconds[1:])
    percentiles = np.percentile(milliseconds, [50, 99, 100]).round(1).tolist()
    return {"steps": len(milliseconds), "median_p99_most_ms": percentiles}


def in_gazebo(barn: Barn) -> dict[str, Any]:
    """Every fifth world. Contact is judged from Gazebo's true poses."""
    training, trips, gaps = trained("gazebo", 0, FILES / "rover.yaml"), [], []
    footprint = footprint_of(load_trained(training, None)[0].spec)
    for number, posts in list(barn.posts.items())[::5]:
        track = FOLDER / "track.txt"
        options = {"posts": [[x, y, RADIUS] for x, y in posts.tolist()], "start": START, "track": str(track)}
        (trip,) = sim2real.evaluate(training, "real", 1, RULES | {"real.driver_options": options})["trips"]
        gaps.append(
            min(footprint.distance(to_body(posts @ (1, 1j), pose)).min() for pose in np.loadtxt(track))
            - RADIUS
        )
        trips.append(
            trip | {"world": f"world_{number}"} | ({"outcome": "collided"} if gaps[-1] < 0.002 else {})
        )
        print(trips[-1], gaps[-1], file=sys.stderr)
    return barn.summary(trips) | {"least_gap": round(min(gaps), 3)}


def result_of(barn: Barn, name: str, seed: int) -> dict[str, Any]:
    if name == "run":
        result = measure("run", "navigate")
        scores = {key: result["grounded"][key] for key in ("success_rate", "collision_rate", "warnings")}
        return {"seconds": result["seconds"], "megabytes": result["peak_megabytes"]} | scores
    if name == "step":
        return control_step(barn, trained("grounded", seed))
    if name == "gazebo":
        return in_gazebo(barn)
    return of_mppi(barn, seed) if name == "mppi" else of_policy(barn, trained(name, seed))


def main(tables: str, pattern: str = "") -> None:
    cases = [case for case in CASES if re.match(pattern, case)]
    if "gazebo 0" in cases:
        isolate()
    barn, table = Barn(Path(tables)), Table("barn")
    for name, seed in map(str.split, cases):
        case = {"case": name, "seed": int(seed)}
        if table.lacks(case):
            table.keep(case, result_of(barn, name, int(seed)))


if __name__ == "__main__":
    main(*sys.argv[1:])
