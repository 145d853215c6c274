"""Whole-training speed beside Stable-Baselines3 and rsl_rl (`pip install rsl-rl-lib`), on an idle machine.

Every case runs in a fresh process, and the cases take turns, so that a slow minute of the machine
falls on all alike. A case is timed from building its environments to the end of training. Ours
include their evaluation, backups and export; the others have none of those. `--rsl-rl` runs only the
cases beside that.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from typing import Any

import sim2real

from common import WORK, save

REPEATS = 3
GROUNDING = WORK / "speed" / "grounding"
STOCK = {"sim.solver.rate": 240, "sim.solver.iterations": 50}
PYBULLET = {"train.pretrain.share": 0, "train.steps": 3 * 16384, "train.evaluations": 1}
PLANAR = {"sim.backend": "planar"}
PLAIN_PPO = PLANAR | {"train.algorithm": "ppo", "train.cost_limit": None, "train.steps": 2**20}
ZOO = {"envs": 4, "epoch_steps": 4096, "minibatch": 64, "learning_rate": 1e-3, "discount": 0.9}
"""RL Baselines3 Zoo's settings for PPO on Pendulum, less its gSDE noise."""
PENDULUM = {"train": ZOO | {"steps": 8 * 4096, "evaluations": 1}, "train.network.activation": "tanh"}


def ours(preset: str, overrides: dict[str, Any], grounded: bool = False) -> float:
    config, train = sim2real.load_config(preset, overrides | {"device": "cpu"}), sim2real.train
    with tempfile.TemporaryDirectory() as folder:
        return train(config, folder, GROUNDING if grounded else None)["steps_per_second"]


def stable_baselines(preset: str, overrides: dict[str, Any]) -> float:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv

    torch.set_num_threads(1)  # its faster setting, on both tasks
    config = sim2real.load_config(preset, overrides)
    train, started = config.train, time.monotonic()
    if config.env:
        envs = make_vec_env(config.env, train.envs)
    else:
        envs = SubprocVecEnv([partial(sim2real.make, config)] * config.sim.workers)
        started = time.monotonic()  # its processes' imports would weigh on so short a run
    activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[train.network.activation]
    model = PPO(
        "MlpPolicy",
        envs,
        learning_rate=train.learning_rate,
        n_steps=train.epoch_steps // envs.num_envs,
        batch_size=train.minibatch,
        n_epochs=train.passes,
        gamma=train.discount,
        gae_lambda=train.gae_lambda,
        policy_kwargs={"net_arch": list(train.network.hidden), "activation_fn": activation},
        device="cpu",
    )
    model.learn(train.steps)
    return model.num_timesteps / (time.monotonic() - started)


def rsl_rl(threads: int) -> float:
    import torch

    from rival_ppo import steps_per_second

    torch.set_num_threads(threads)
    return steps_per_second(sim2real.load_config("demo", PLAIN_PPO), GROUNDING)


CASES = {
    "pybullet stock, sb3": partial(stable_baselines, "demo", STOCK | {"train.steps": 16384}),
    "pybullet stock": partial(ours, "demo", STOCK | PYBULLET),
    "pybullet tuned, sb3": partial(stable_baselines, "demo", {"train.steps": 16384}),
    "pybullet tuned": partial(ours, "demo", PYBULLET),
    "planar grounded": partial(ours, "demo", PLANAR, grounded=True),
    "planar ungrounded": partial(ours, "demo", PLANAR),
    "planar ppo": partial(ours, "demo", PLAIN_PPO, grounded=True),
    "planar ppo, rsl_rl on 1 thread": partial(rsl_rl, 1),
    "planar ppo, rsl_rl on 2 threads": partial(rsl_rl, 2),
    "pendulum": partial(ours, "ppo-pendulum", PENDULUM),
    "pendulum, sb3": partial(stable_baselines, "ppo-pendulum", PENDULUM),
}
RATIOS = [
    ("pybullet stock", "pybullet stock, sb3"),
    ("pybullet tuned", "pybullet tuned, sb3"),
    ("pybullet tuned", "pybullet stock, sb3"),
    ("planar grounded", "pybullet stock, sb3"),
    ("planar grounded", "planar ungrounded"),
    ("planar ppo", "planar ppo, rsl_rl on 1 thread"),
    ("planar ppo", "planar ppo, rsl_rl on 2 threads"),
    ("pendulum", "pendulum, sb3"),
]


def prepare_grounding() -> None:
    if not GROUNDING.exists():
        with tempfile.TemporaryDirectory() as log:
            sim2real.record("demo", log, 300)
            sim2real.ground("demo", log, GROUNDING)


def main(saved_as: str, prefix: str = "") -> None:
    prepare_grounding()
    runs: dict[str, list[int]] = {name: [] for name in CASES if name.startswith(prefix)}
    for _ in range(REPEATS):
        for name, speeds in runs.items():
            output = subprocess.check_output([sys.executable, __file__, name], text=True)
            speeds.append(round(json.loads(output.splitlines()[-1])))
            print(name, speeds, file=sys.stderr)
    median = {name: statistics.median(speeds) for name, speeds in runs.items()}
    ratios = {f"{a} / {b}": round(median[a] / median[b], 2) for a, b in RATIOS if a in runs}
    save(saved_as, {"steps_per_second": runs, "ratios_of_medians": ratios})


if __name__ == "__main__":
    if sys.argv[1:] == ["--rsl-rl"]:
        main("speed_beside_rsl_rl", "planar ppo")
    elif len(sys.argv) > 1:
        print(CASES[sys.argv[1]]())
    else:
        main("speed")
