"""Begin a training from the weights of an imported policy."""

import logging

import numpy as np
import torch

from sim2real.config import Config, load_config
from sim2real.core.errors import InputError
from sim2real.core.vec_env import VecEnv
from sim2real.integrations.policies.mlp import MlpWeights, weights_of
from sim2real.learning.networks.policy import TorchPolicy
from sim2real.pipeline.policies import with_keys_of
from sim2real.runs.policy import Policy

log = logging.getLogger(__name__)

_NOISE = 0.08  # rad of each target, at first
_GENTLY = {"train.policy_rate_share": 0.1, "train.critics_first": 0.08}
_GAINS = (1.0, 0.8, 0.65, 0.5, 1.25)
_CLEARLY = 0.1  # of the return, by which another gain must beat its own
_WATCHED_STEPS = 150
_LEAST_SPREAD = 0.05  # of a term that hardly varied while it was watched
_FOR_GOOD = 1e15  # observations that the normaliser is told it has seen, so that no more move it


def for_fine_tuning(policy: Policy, config: Config) -> Config:
    """The config with the policy's own network, and steps small enough not to undo what it knows."""
    config = with_keys_of(policy, config)
    if config.train.algorithm not in ("ppo", "ppo_lagrangian"):
        raise InputError("an imported policy is fine-tuned with train.algorithm: ppo_lagrangian or ppo")
    weights = _weights(policy)
    low, high = np.array(policy.metadata["command_range"])
    network = {
        "kind": "mlp",
        "hidden": weights.hidden,
        "activation": weights.activation,
        "output": weights.output,
        "initial_std": round(_NOISE / float(np.median(high - low) / 2), 3),
    }
    usual = Config.model_fields["train"].default.dotted()
    gentler = {
        key: value
        for key, value in _GENTLY.items()
        if config.dotted()[key] == usual[key.removeprefix("train.")]
    }
    return load_config(config, {"train.network": network} | gentler)


def take_weights(policy: Policy, learning: TorchPolicy, env: VecEnv, seed: int) -> None:
    """Give a learner's policy those weights, with a normaliser that suits what the policy sees in `env`."""
    weights, seen = _with_best_gain(_weights(policy), env, seed)
    mean = np.mean(seen, axis=(0, 1))
    spread = np.maximum(2 * np.std(seen, axis=(0, 1)), _LEAST_SPREAD)  # twice, as it clips at ten of these

    (weight, bias), *rest = weights.layers
    layers = [(weight * spread, bias + weight @ mean), *rest]
    state = {"normaliser.count": _FOR_GOOD, "normaliser.mean": mean, "normaliser.variance": spread**2 - 1e-6}
    for number, layer in enumerate(layers):
        state |= {
            f"network.dense.layers.{number}.{name}": each
            for name, each in zip(("weight", "bias"), layer, strict=True)
        }
    learning.load_state_dict(
        learning.state_dict() | {name: torch.tensor(each) for name, each in state.items()}
    )


def _with_best_gain(weights: MlpWeights, env: VecEnv, seed: int) -> tuple[MlpWeights, np.ndarray]:
    """The weights with their output scaled as plays best, and the observations that they saw.

    A late robot shakes until the loop's gain comes down, which PPO is slow to find.
    """
    *hidden, (weight, bias) = weights.layers
    gains = _GAINS[: env.count]
    networks = [weights._replace(layers=[*hidden, (gain * weight, gain * bias)]) for gain in gains]
    groups = np.array_split(np.arange(env.count), len(gains))
    seen = [np.asarray(env.reset(seed))]
    returns = np.zeros(env.count)
    is_playing = np.ones(env.count, bool)
    for _ in range(_WATCHED_STEPS):
        actions = np.vstack([network(seen[-1][rows]) for network, rows in zip(networks, groups, strict=True)])
        step = env.step(np.float32(actions))
        returns += is_playing * step.reward
        is_playing &= ~step.ended
        seen.append(np.asarray(env.restart(step.ended)))
    scores = np.array([returns[rows].mean() for rows in groups])
    best = int(scores.argmax()) if scores.max() - scores[0] > _CLEARLY * abs(scores[0]) else 0
    if best:
        log.info(
            "It does better here with its actions scaled by %g, so training begins from that", gains[best]
        )
    return networks[best], np.array(seen)[:, groups[best]]


def _weights(policy: Policy) -> MlpWeights:
    return weights_of(policy.path.read_bytes(), policy.metadata["layout"]["action_clip"])
