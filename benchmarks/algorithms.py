"""Each algorithm, on the tasks that others have published figures for.

    python benchmarks/algorithms.py [PATTERN]

runs the cases whose names (`case seed`) match PATTERN on one core, and prints the table. A policy is
scored on episodes that neither training nor its selection saw. An interrupted run resumes.
"""

import re
import sys
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from gymnasium.wrappers.vector import TransformObservation

import sim2real

from common import COMMIT, WORK, Table

SEEDS = (100, 101, 102)
"""No preset was tuned on them. After tuning one that they led to, choose new ones."""


class Case(NamedTuple):
    preset: str
    overrides: dict[str, Any] = {}  # noqa: RUF012
    seeds: int = 3
    episodes: int = 100


def blind_cartpole(num_envs: int, **_: Any) -> gym.vector.VectorEnv:
    """CartPole with its two velocities hidden."""
    envs = gym.make_vec("CartPole-v1", num_envs)
    one = gym.spaces.Box(-np.inf, np.inf, (2,))
    return TransformObservation(envs, lambda seen: seen[:, ::2], single_observation_space=one)


gym.register("BlindCartPole-v0", vector_entry_point=blind_cartpole)
BLIND = {"env": "BlindCartPole-v0", "train.steps": 400_000, "train.envs": 32, "train.epoch_steps": 2048}
BLIND |= {"train.minibatch": 512, "train.passes": 4, "train.learning_rate": 2e-3}
LONGER = {"train.steps": 800_000, "train.evaluations": 20}


def recurrent(kind: str) -> dict[str, Any]:
    return {
        "train.network": {"kind": kind, "memory": 32, "hidden": [32], "last_action": True, "truncation": 8}
    }


CASES = {
    **{f"{name}-pendulum": Case(f"{name}-pendulum") for name in ("sac", "ddpg", "ppo", "trpo", "es")},
    **{f"{name}-cartpole": Case(f"{name}-cartpole") for name in ("dqn", "ppo", "trpo", "vpg", "es")},
    "ppo-cartpole, velocities hidden, mlp": Case("ppo-cartpole", BLIND),
    "ppo-cartpole, velocities hidden, gru": Case("ppo-cartpole", BLIND | recurrent("gru")),
    "ppo-cartpole, velocities hidden, lstm": Case("ppo-cartpole", BLIND | recurrent("lstm") | LONGER),
    "jackal, cpo": Case("jackal", {"train.algorithm": "cpo", "sim.backend": "planar"}),
    "ppo-bipedalwalker": Case("ppo-bipedalwalker", seeds=1, episodes=50),
    "ppo-halfcheetah": Case("ppo-halfcheetah", seeds=1, episodes=20),
    "ppo_lagrangian-carcircle": Case("ppo_lagrangian-carcircle", seeds=1, episodes=50),
    "cpo-carcircle": Case("cpo-carcircle", seeds=1, episodes=50),
}


def run(name: str, seed: int) -> dict[str, Any]:
    case, out = CASES[name], WORK / "algorithms" / COMMIT / name / str(seed)
    trained = sim2real.train(sim2real.load_config(case.preset, case.overrides | {"seed": seed}), out)
    scores = sim2real.evaluate(out, episodes=case.episodes)
    return {"steps": trained["steps"], "return": scores["return"], "cost": scores["cost"]}


def main(pattern: str = "") -> None:
    torch.set_num_threads(1)
    table = Table("algorithms")
    for name, case in CASES.items():
        for seed in SEEDS[: case.seeds]:
            if re.search(pattern, f"{name} {seed}") and table.lacks(wanted := {"case": name, "seed": seed}):
                table.keep(wanted, run(name, seed))
    print("| case | steps | return, by seed | cost |\n|---|---|---|---|")
    for name in CASES:
        if rows := table.rows(case=name):
            returns = ", ".join(f"{row['return']:.4g}" for row in rows)
            costs = (
                ", ".join(f"{row['cost']:.1f}" for row in rows) if any(row["cost"] for row in rows) else ""
            )
            print(f"| {name} | {rows[0]['steps']:,} | {returns} | {costs} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
