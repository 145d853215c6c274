"""rsl_rl's PPO on our batched environments."""

import time
from pathlib import Path
from typing import Any

import torch
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from sim2real.config import Config
from sim2real.core.threads import tuned_numpy
from sim2real.core.vec_env import VecEnv
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.environments import env_on
from sim2real.pipeline.folders import load_grounding


class RslEnv:
    device, cfg = "cpu", None

    def __init__(self, env: VecEnv) -> None:
        self._env, self._observation = env, env.reset(0)
        self.num_envs, self.num_actions = env.count, len(env.spaces.low)

    def get_observations(self) -> TensorDict:
        truth = self._env.privileged_observation()
        seen = torch.from_numpy(self._observation)
        known = seen if truth is None else torch.cat([seen, torch.from_numpy(truth).float()], dim=1)
        return TensorDict({"policy": seen, "critic": known}, [self.num_envs])

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        step = self._env.step(actions.numpy())
        self._observation = self._env.restart(step.ended)
        reward, ended, truncated = map(torch.from_numpy, (step.reward, step.ended, step.truncated))
        return self.get_observations(), reward, ended, {"time_outs": truncated}


def for_legs(env: VecEnv) -> OnPolicyRunner:
    """With the settings of legged_gym, which Isaac Lab and mjlab largely keep."""
    network = {
        "class_name": "MLPModel",
        "hidden_dims": [512, 256, 128],
        "activation": "elu",
        "obs_normalization": True,
    }
    settings = {
        "num_steps_per_env": 24,
        "save_interval": 10**9,
        "check_for_nan": False,
        "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 1.0}},
        "critic": network,
        "algorithm": {
            "class_name": "PPO",
            "num_learning_epochs": 5,
            "num_mini_batches": 4,
            "learning_rate": 1e-3,
            "schedule": "adaptive",
            "desired_kl": 0.01,
            "entropy_coef": 0.01,
            "gamma": 0.99,
            "lam": 0.95,
        },
    }
    return OnPolicyRunner(RslEnv(env), settings)


def steps_per_second(config: Config, grounding: Path) -> float:
    """With our network, batch sizes and passes."""
    train, started = config.train, time.monotonic()
    env = env_on(embodiment_of(config), "sim", train.planar_robots, load_grounding(config, grounding))
    network = {
        "class_name": "MLPModel",
        "hidden_dims": train.network.hidden,
        "activation": train.network.activation,
        "obs_normalization": True,
    }
    exploration = {"class_name": "GaussianDistribution", "init_std": train.network.initial_std}
    settings = {
        "num_steps_per_env": train.epoch_steps // env.count,
        "save_interval": train.steps,
        "check_for_nan": False,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "actor": network | {"distribution_cfg": exploration},
        "critic": network,
        "algorithm": {
            "class_name": "PPO",
            "num_learning_epochs": train.passes,
            "num_mini_batches": train.epoch_steps // train.minibatch,
            "gamma": train.discount,
            "lam": train.gae_lambda,
        },
    }
    epochs = train.steps // train.epoch_steps
    with tuned_numpy():
        OnPolicyRunner(RslEnv(env), settings).learn(epochs)
    return epochs * train.epoch_steps / (time.monotonic() - started)
