"""Whether `ground` finds the true parameters of drawn arms and legs, and whether its intervals hold them.

    python benchmarks/joint_truth.py [FIRST_SEED [COUNT]]

Each robot is a stand-in in PyBullet, recorded for a minute. The method was tuned on the seeds under 100.
"""

import shutil
import sys
import time
from typing import Any

import numpy as np
import pandas as pd

import sim2real
from sim2real.config import Config
from sim2real.embodiments.catalogue import embodiment_of

from common import WORK, Table

TABLE = Table("joint_truth")
SCORED = ("delay", "zero", "mass", "friction")
WRONG_ZERO = 0.1  # rad

ROBOTS: dict[str, dict[str, Any]] = {
    "so101": {"stiffness": 12, "damping": 0.4, "armature": 0.02, "friction": 0.1, "payload": 0.06},
    "iiwa": {"stiffness": 900, "damping": 60, "armature": 0.4, "friction": 2.0, "payload": 1.0},
    "a1": {"stiffness": 40, "damping": 1.0, "armature": 0.01, "friction": 0.3, "payload": 0.0},
}
"""The size of each one's parameters, about which they are drawn."""
LOADED_JOINT = {"so101": 1, "iiwa": 1, "a1": 4}
"""One whose zero gravity shows."""


def drawn(seed: int) -> tuple[str, Config]:
    generator = np.random.default_rng(seed)
    kind = list(ROBOTS)[seed % len(ROBOTS)]
    config = sim2real.load_config("a1" if kind == "a1" else "so101", {"seed": seed, "sim.workers": 0})
    if kind == "iiwa":
        arm = {"model": "pybullet_data/kuka_iiwa/model.urdf", "home": {"lbr_iiwa_joint_4": -1.2}}
        config = sim2real.load_config(config, {"robot": arm, "real.standin.friction": None})
    names = embodiment_of(config).rig.tree.names
    usual = ROBOTS[kind]

    def each(middle: float, spread: float) -> dict[str, float]:
        return {name: float(middle * np.exp(spread * generator.normal())) for name in names}

    def about(name: str, between_joints: float) -> dict[str, float]:
        return each(usual[name] * 2 ** generator.uniform(-0.7, 0.7), between_joints)

    has_wrong_zero = seed // len(ROBOTS) % 2
    standin = {
        "delay": generator.uniform(0.005, 0.06),
        "delay_jitter": generator.uniform(0, 0.003),
        "armature": about("armature", 0.05),
        "friction": about("friction", 0.3),
        "viscous": each(usual["damping"] * generator.uniform(0, 0.4), 0.2),
        "load_friction": generator.choice([0, 0.1]),
        "stiction": generator.choice([0, 0.2]),
        "dead_band": 0.0,
        "backlash": generator.choice([0, 0.004]) if kind == "so101" else 0.0,
        "mass": each(1, 0.03 if kind == "a1" else 0.1),
        "payload": usual["payload"] * generator.choice([0, generator.uniform(0.3, 1)]),
        "zeros": {names[LOADED_JOINT[kind]]: generator.choice([-1, 1]) * WRONG_ZERO}
        if has_wrong_zero
        else {},
    }
    if kind != "a1":  # whose gains its owner sets
        standin |= {"stiffness": about("stiffness", 0.05), "damping": about("damping", 0.05)}
    if kind == "iiwa":
        standin["resolution"] = 1e-5
    plain = {key: value if isinstance(value, dict) else float(value) for key, value in standin.items()}
    return kind, sim2real.load_config(config, {f"real.standin.{key}": value for key, value in plain.items()})


def measure(seed: int) -> dict[str, Any]:
    kind, config = drawn(seed)
    folder = WORK / "joint_truth" / str(seed)
    if not (folder / "log").exists():
        sim2real.record(config, folder / "log", 60)
    shutil.rmtree(folder / "grounding", ignore_errors=True)
    started = time.process_time()
    result = sim2real.ground(config, folder / "log", folder / "grounding")
    seconds = time.process_time() - started
    standin = config.real.standin.model_dump()
    rows = []
    for joint, fitted in result["joints"].items():
        truths = {"delay": standin["delay"], "zero": standin["zeros"].get(joint, 0.0)}
        truths |= {name: standin[name][joint] for name in ("mass", "friction")}
        for name in SCORED:
            low, high = result["intervals"][joint][name]
            rows.append([name, truths[name], *np.round([fitted[name], low, high], 5).tolist()])
    signs = sum(fitted.get("sign", 1) < 0 for fitted in result["joints"].values())
    summary = {"kind": kind, "seconds": round(seconds, 1), "verdict": result["verdict"], "false_signs": signs}
    return summary | {"error": result["grounded"]["joint_error"], "parameters": rows}


def print_table(robots: list[dict[str, Any]]) -> None:
    rows = pd.DataFrame(
        [[robot["kind"], *row] for robot in robots for row in robot["parameters"]],
        columns=["kind", "name", "truth", "value", "low", "high"],
    )
    rows["held"] = (rows.low <= rows.truth) & (rows.truth <= rows.high)
    rows["error"] = abs(rows.value - rows.truth)
    rows["reach"] = (rows.high - rows.low) / 2
    summary = {"held": "mean", "error": "median", "reach": "median"}
    print(rows.groupby(["name", "kind"]).agg(summary).round(4), rows.groupby("name").held.mean(), sep="\n")
    zeros = rows[rows.name == "zero"]
    print("The largest false zero:", zeros[zeros.truth == 0].error.max())
    print("True zeros:", zeros[zeros.truth != 0].to_string(), sep="\n")
    print(pd.DataFrame(robots)[["seed", "kind", "seconds", "verdict", "false_signs", "error"]].to_string())


def main(first: str = "100", count: str = "18") -> None:
    seeds = range(int(first), int(first) + int(count))
    for seed in seeds:
        if TABLE.lacks({"seed": seed}):
            TABLE.keep({"seed": seed}, measure(seed))
    print_table([row for row in TABLE.rows() if row["seed"] in seeds])


if __name__ == "__main__":
    main(*sys.argv[1:])
