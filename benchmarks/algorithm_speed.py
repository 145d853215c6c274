"""SAC, DDPG, DQN and TRPO beside Stable-Baselines3 and sb3-contrib, with the same settings.

Run it on an idle machine; it needs `pip install sb3-contrib`. Both sides use one thread, and take turns.
Ours include their evaluation, backups and export.
"""

import statistics
import tempfile
import time
from typing import Any

import numpy as np
import torch
from sb3_contrib import TRPO
from stable_baselines3 import DDPG, DQN, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise

import sim2real
from sim2real.config import Config

from common import save

REPEATS = 3
STEPS = {"sac-pendulum": 3000, "ddpg-pendulum": 4000, "dqn-cartpole": 12288, "trpo-pendulum": 20000}


def ours(config: Config) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sim2real.train(config, folder)


def theirs(config: Config) -> None:
    train, replay = config.train, config.train.replay
    activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[train.network.activation]
    options: dict[str, Any] = {
        "learning_rate": train.learning_rate,
        "batch_size": train.minibatch,
        "gamma": train.discount,
        "policy_kwargs": {"net_arch": list(train.network.hidden), "activation_fn": activation},
        "device": "cpu",
    }
    bursts = {
        "buffer_size": replay.capacity,
        "learning_starts": replay.warm_up,
        "train_freq": replay.burst_steps // train.envs,
        "gradient_steps": round(replay.burst_steps * replay.updates_per_step),
    }
    noise = OrnsteinUhlenbeckActionNoise(
        np.zeros(1), np.full(1, train.ddpg.noise), train.ddpg.reversion, dt=1
    )
    kind, own = {
        "sac": (SAC, bursts | {"tau": replay.target_rate}),
        "ddpg": (DDPG, bursts | {"tau": replay.target_rate, "action_noise": noise}),
        "dqn": (
            DQN,
            bursts | {"target_update_interval": round(train.dqn.target_interval / replay.updates_per_step)},
        ),
        "trpo": (
            TRPO,
            {
                "n_steps": train.epoch_steps // train.envs,
                "n_critic_updates": train.passes,
                "cg_max_steps": train.trust_region.iterations,
                "gae_lambda": train.gae_lambda,
            },
        ),
    }[train.algorithm]
    kind("MlpPolicy", make_vec_env(config.env, train.envs), **options, **own).learn(train.steps)


def main() -> None:
    torch.set_num_threads(1)
    results = {}
    for preset, steps in STEPS.items():
        sizes = {"steps": steps, "evaluations": 1, "evaluation_episodes": 1}
        config = sim2real.load_config(preset, {"train": sizes, "env_vectorized": False})
        speeds: dict[str, list[int]] = {"ours": [], "theirs": []}
        for train in [ours, theirs] * REPEATS:
            started = time.monotonic()
            train(config)
            speeds[train.__name__].append(round(steps / (time.monotonic() - started)))
        ratio = statistics.median(speeds["ours"]) / statistics.median(speeds["theirs"])
        results[preset] = {"steps_per_second": speeds, "ratio_of_medians": round(ratio, 2)}
    save("algorithm_speed", results)


if __name__ == "__main__":
    main()
