"""Deployment on stand-ins with their presets' lidars, through a driver and the guard.

    python benchmarks/deployment.py [PATTERN]

runs the cases whose names match PATTERN, unless this commit has their results. Trainings resume.
"""

import re
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from common import COMMIT, WORK, Table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import sim2real
from sim2real.config import Config
from sim2real.core.playing import play
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.pipeline import deployment, policies
from sim2real.pipeline.adapting import adapt
from sim2real.wheeled.live.braking import BrakingCheck
from sim2real.wheeled.live.rules import WheeledRules

from standin_driver import Room, hostile_episode, in_room

PRESETS = ["jackal", "turtlebot3", "turtlebot4", "neato", "f1tenth", "robotino", "mecanum", "demo"]
USUAL_FAULTS = {"delay": 0.06, "lag": 0.1}
"""For presets that give their stand-in no drive faults of its own."""
CHANGES = {"wet floor": {"friction": 0.25}, "slow link": {"delay": USUAL_FAULTS["delay"] + 0.15}}
FOLDER, TABLE = WORK / "deployment" / COMMIT, Table("deployment")


def config_of(preset: str, overrides: dict[str, Any] | None = None) -> Config:
    faults = {} if preset in ("demo", "mecanum") else {"real.standin": USUAL_FAULTS}
    settings = {"real.backend": "standin", "sim.workers": 0, "device": "cpu"}
    return sim2real.load_config(preset, settings | faults | (overrides or {}))


def trained(config: Config, name: str, log_of: str | None = None) -> Path:
    """Grounded on a minute's driving."""
    grounding = FOLDER / (log_of or name) / "grounding"
    if not (grounding / "grounding.pkl").exists():
        shutil.rmtree(log := grounding.with_name("log"), ignore_errors=True)
        room = in_room(config, side=config.record.area + 4 * config.spec.footprint_radius)
        sim2real.record(sim2real.load_config(config, room), log, 60)
        sim2real.ground(config, log, grounding)
    sim2real.train(config, FOLDER / name / "training", grounding)
    return FOLDER / name / "training"


def open_room(config: Config, **options: Any) -> dict[str, Any]:
    """Its walls lie just beyond the geofence."""
    side = (config.real.guard.geofence or 20) + 4 * config.spec.footprint_radius
    return in_room(config, side=side, **options) | {"real.guard.blind_timeout": None}


def hostile(preset: str) -> dict[str, Any]:
    rooms = (hostile_episode(config_of(preset), seed) for seed in range(1000, 1200))
    touched, gaps = np.array([(room.touched, room.least_gap()) for room in rooms]).T
    contacts = int(((touched > 0) | (gaps <= 0)).sum())
    return {
        "episodes": len(gaps),
        "contacts": contacts,
        "least_gap": gaps.min(),
        "median_gap": np.median(gaps),
    }


def braking_time(preset: str) -> dict[str, float]:
    """What the guard's rules take for each hostile command (ms). Run it on an idle machine."""
    limit, seconds = WheeledRules.limit, []

    def timed(*arguments: Any) -> Any:
        started, command = time.perf_counter(), limit(*arguments)
        seconds.append(time.perf_counter() - started)
        return command

    with patch.object(WheeledRules, "limit", timed):
        for seed in range(1000, 1003):
            hostile_episode(config_of(preset), seed, seconds=10)
    return {f"p{p}": round(1000 * np.percentile(seconds, p), 1) for p in (50, 99)}


def guard_cost(preset: str) -> dict[str, float]:
    """The same episodes, with the guard's braking and without."""
    folder, episodes = trained(config := config_of(preset), preset), 5 if preset == "f1tenth" else 30

    def mean_return() -> float:
        loaded, policy = policies.load_trained(folder, open_room(config))
        returns = []
        for seed in range(episodes):
            with closing(embodiment_of(loaded).loop(Plan())) as env:
                returns.append(play(env, policy.player, 1, seed)[0])
        return float(np.mean(returns))

    guarded = mean_return()
    with patch.multiple(BrakingCheck, is_open_for=lambda check, speed: True, fastest_turn=np.inf):
        return {"guarded": guarded, "unguarded": mean_return()}


def sensor_model(preset: str, sensors: str, seed: int) -> dict[str, Any]:
    """Among posts, which only the lidar shows. Both are scored through the stand-in's own lidar."""
    posts = {"task.hazards": 2, "task.obstacles": 6, "sim.backend": "planar"}
    trained(config_of(preset), preset)
    config = config_of(preset, posts | {"task.sensors": sensors, "seed": seed})
    folder = trained(config, f"{preset}-{sensors}-{seed}", log_of=preset)
    with closing(embodiment_of(config_of(preset, posts)).loop(Plan(count=50))) as env:
        returns, costs = play(env, sim2real.load_policy(folder).player, 50, seed)
    return {"return": returns.mean(), "cost": costs.mean()}


def unchanged(preset: str) -> dict[str, Any]:
    """An hour's driving."""
    folder = trained(config := config_of(preset), preset)
    episodes = round(3600 * config.task.rate / config.task.steps)
    result = deployment.deploy(folder, episodes, open_room(config, seed=100) | {"seed": 100})
    return {"seconds": round(Room.last.seconds), "warnings": result["warnings"]}


def changed(name: str) -> dict[str, Any]:
    """How soon the warning comes, over several drives; and how the policy does, before and after `adapt`."""
    folder, waits = trained(config := config_of("jackal"), "jackal"), []
    for seed, begins in zip(range(100, 110), range(10, 20), strict=True):
        room = open_room(config, seed=seed, change=CHANGES[name], unchanged_for=begins)
        seconds = []
        with patch("sim2real.control.live_robot.LiveRobot.be_wary", autospec=True) as be_wary:
            be_wary.side_effect = lambda robot, seconds=seconds: seconds.append(Room.last.seconds)
            deployment.deploy(folder, 2, room | {"seed": seed})
        waits.append(round(seconds[0] - begins, 1) if seconds else None)

    out, now = FOLDER / "jackal" / name, {"real.standin": CHANGES[name]}
    if not out.exists():
        deployment.deploy(folder, 4, open_room(config, change=CHANGES[name], unchanged_for=20))
    adapt(folder, out)
    scores = {}
    for when, policy in (("before", folder), ("adapted", out)):
        result = sim2real.evaluate(policy, "real", 100, now)
        scores[when] = {"return": result["return"], "cost": result["cost"]}
    return {"seconds_to_warning": waits} | scores


def cases() -> dict[str, Callable[[], dict[str, Any]]]:
    found = {f"change {name}": partial(changed, name) for name in CHANGES}
    for preset in PRESETS:
        found |= {
            f"{case.__name__} {preset}": partial(case, preset) for case in (hostile, braking_time, guard_cost)
        }
    found |= {f"unchanged {preset}": partial(unchanged, preset) for preset in ("jackal", "neato", "demo")}
    for seed in range(2):
        for preset in ("neato", "turtlebot3"):
            for sensors in ("real", "ideal"):
                found[f"sensors {preset} {sensors} {seed}"] = partial(sensor_model, preset, sensors, seed)
    return found


def main(pattern: str = "") -> None:
    torch.set_num_threads(1)
    for name, case in cases().items():
        if re.search(pattern, name) and TABLE.lacks({"case": name}):
            TABLE.keep({"case": name}, case())


if __name__ == "__main__":
    main(*sys.argv[1:])
