"""Other people's policies, through `import`, the forecast, `train --start-from` and `diagnose`.

    python benchmarks/own_policies.py variants SHARED
    python benchmarks/own_policies.py mending SHARED [late|weak|weaker]
    python benchmarks/own_policies.py berkeley SHARED
    python benchmarks/own_policies.py published NAME POLICY MODEL [LAYOUT]

SHARED holds `robots` and `robot-logs`. `variants` may be started once for each core.
"""

import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from diagnoses import GO1_LAYOUT, least_config

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.layouts.adapter import Senses

from common import WORK, Table

TABLE = Table("own_policies")
FOLDER = WORK / "own_policies"
VARIANTS = [
    {"lag": lag, "strength": strength, "payload": payload}
    for lag, strength, payload in [
        *((0, 1.0, 0), (2, 1.0, 2), (3, 0.8, 0), (1, 0.65, 1), (4, 0.9, 4), (5, 1.0, 0), (2, 1.2, 0)),
        *((6, 0.75, 1), (7, 1.0, 0), (8, 0.9, 2), (9, 1.1, 0), (10, 1.0, 0), (12, 0.8, 0), (14, 1.0, 1)),
        *((18, 0.9, 0), (1, 0.5, 0), (3, 0.4, 0), (2, 0.3, 2), (6, 0.5, 3), (10, 0.6, 2)),
    ]
]
"""`lag` counts 5 ms."""
MENDED = {"late": VARIANTS[11], "weak": VARIANTS[15], "weaker": VARIANTS[16]}
EPISODES = 6


def imported_go1(shared: Path, options: dict[str, Any]) -> tuple[Any, Path, dict[str, Any]]:
    """The config, the folder, and what `import` said, after a minute in the air."""
    folder = FOLDER / "-".join(map(str, options.values()))
    changes = {"robot.stiffness": 35, "real.driver_options": {"kp": 35} | options, "sim.workers": 0}
    config = sim2real.load_config(shared / "robots/go1/robot.yaml", changes)
    if not (folder / "grounding").exists():
        sim2real.record(sim2real.load_config(config, {"real.driver_options.hung": True}), folder / "hung", 60)
        sim2real.ground(config, folder / "hung", folder / "grounding")
    policy = shared / "robots/go1/playground.onnx"
    return (
        config,
        folder,
        sim2real.import_policy(policy, config, folder / "policy", GO1_LAYOUT, folder / "grounding"),
    )


def on_the_robot(policy: Path, first_contact: bool = True) -> dict[str, Any]:
    overrides = {} if first_contact else {"real.guard.first_contact": False}
    try:
        real = sim2real.evaluate(policy, "real", EPISODES, overrides, force=True)
    except sim2real.SafetyStop as stop:
        if "first contact" in str(stop):  # which a very late robot fails, before the policy has run
            return on_the_robot(policy, first_contact=False) | {"failed_first_contact": True}
        # It fell, but not far enough for the driver to pick it up.
        return {"stopped": str(stop).partition(". ")[0]}
    return {key: real[key] for key in ("fall_rate", "speed_error")} | {"tremor": real["gait"]["tremor"]}


def variant(shared: Path, options: dict[str, Any]) -> dict[str, Any]:
    try:
        _, folder, result = imported_go1(shared, options)
    except sim2real.SafetyStop as stop:
        return {"stopped_in_the_air": str(stop).partition(". ")[0]}
    forecast = result["forecast"]
    kept = {key: forecast.get(key) for key in ("fall_rate", "speed_error", "margins", "declined")}
    kept["tremor"] = forecast.get("gait", {}).get("tremor")
    return {"forecast": kept, "real": on_the_robot(folder / "policy")}


def variants(shared: str) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for options in VARIANTS:
        TABLE.fill({"part": "variants", "options": options}, partial(variant, Path(shared), options))


def mending(shared: str, *names: str) -> None:
    for options in (MENDED[name] for name in names or MENDED):
        config, folder, _ = imported_go1(Path(shared), options)
        began = time.process_time()
        sim2real.train(config, folder / "tuned", folder / "grounding", start_from=folder / "policy")
        seconds = round(time.process_time() - began)
        result = {
            "cpu_seconds": seconds,
            "before": on_the_robot(folder / "policy"),
            "after": on_the_robot(folder / "tuned"),
        }
        TABLE.keep({"part": "mending", "options": options}, result)


def published(name: str, policy: str, model: str, layout: str | None = None) -> None:
    folder = FOLDER / "published"
    result = sim2real.import_policy(
        policy, least_config(Path(model).absolute(), folder), folder / name, layout
    )
    played = sim2real.evaluate(folder / name, on="sim", episodes=16)
    measures = {key: played[key] for key in ("fall_rate", "speed_error")}
    measures |= {key: played["gait"][key] for key in ("speed_asked", "tremor")}
    TABLE.keep({"part": "published", "name": name}, {"walks": result["walks"]} | measures)


def berkeley(shared: str) -> None:
    """Its twist and its last action are taken from the logged observation, since no sensor gives them."""
    source = Path(shared) / "robot-logs/berkeley-lite"
    published("berkeley-lite", source / "policy.onnx", source / "biped.urdf", source / "policy.yaml")
    folder = FOLDER / "published/berkeley-lite"
    adapter = embodiment_of(sim2real.load_config(folder / "config.yaml")).task.adapter
    for run in sorted((source / "runs").iterdir()):
        joints, imu, logged = (
            np.loadtxt(run / f"{name}.csv", delimiter=",", skiprows=1)[:, 1:]
            for name in ("joints", "imu", "policy")
        )
        observations, actions = np.split(logged, [45], axis=1)
        twist, last_action = observations[:, :3], observations[:, -12:]
        senses = Senses(
            joints[:, :12], joints[:, 12:], imu[:, :4], imu[:, 4:], 0 * twist, twist, last_action, imu[:, 0]
        )
        ours = adapter.observations_along(adapter.frame(senses))
        result = {
            "observation_error": float(abs(ours - observations).max()),
            "action_error": float(abs(sim2real.load_policy(folder).act(ours) - actions).max()),
        }
        TABLE.keep({"part": "berkeley", "name": run.name}, result | sim2real.diagnose(folder, run))


if __name__ == "__main__":
    {each.__name__: each for each in (variants, mending, published, berkeley)}[sys.argv[1]](*sys.argv[2:])
