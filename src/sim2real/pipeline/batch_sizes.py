"""Larger batches, for a device that has room for them."""

import logging
import math

from sim2real.config import Config, load_config
from sim2real.embodiments.catalogue import embodiment_of

log = logging.getLogger(__name__)


def batch_scale(config: Config, capacity: int) -> int:
    """The factor for the batches: up to `capacity`, while it leaves as many updates as a usual training has.

    Sizes that the config sets are kept, and so are those of an algorithm that replays or has its own workers.
    """
    train = config.train
    usual = config.train.traits.defaults
    sizes = train.envs, train.pretrain.envs, train.epoch_steps, train.minibatch
    is_free = sizes == (None, None, usual.epoch_steps, usual.minibatch)
    embodiment = embodiment_of(config)
    is_batched = embodiment.fast_simulator and (
        train.pretrain.share or embodiment.simulation.backend == embodiment.fast_simulator
    )
    if (
        not (is_free and is_batched)
        or train.target == "real"
        or train.traits.off_policy
        or train.traits.own_workers
    ):
        return 1
    return max(1, min(capacity, train.steps // usual.steps))


def scaled(config: Config, scale: int) -> Config:
    if scale == 1:
        return config
    train = config.train
    robots = scale * train.planar_robots
    log.info("Batches are %d times the usual size: %d robots at once", scale, robots)
    sizes = {
        "train.pretrain.envs": math.ceil(robots / config.task.robots),
        "train.epoch_steps": scale * train.epoch_steps,
        "train.minibatch": scale * train.minibatch,
    }
    return load_config(config, sizes)
