"""The stretches of a training: each simulator in turn, through each stage of a curriculum."""

import math
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path

from sim2real.config import Config, load_config
from sim2real.control.teams import controlled
from sim2real.core.errors import InputError
from sim2real.core.vec_env import VecEnv
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.grounding.grounding import Grounding
from sim2real.learning.learner import Phase

_REAL = "real"


def phases_of(
    config: Config, grounding: Grounding | None, device: str, folder: Path | None = None
) -> list[Phase]:
    """A training's phases, in order. A live robot's motion is logged in the training's `folder`."""
    train = config.train
    embodiment = embodiment_of(config)
    if train.traits.own_workers and train.ray_address:
        device = "cpu"  # its actors ask for no GPU
    final = _REAL if train.target == "real" else embodiment.simulation.backend
    fast = embodiment.fast_simulator or final
    switch = 0 if final in (fast, _REAL) else _pretraining_steps(config)
    stages = {stage.until: _staged(config, number) for number, stage in enumerate(train.curriculum, 1)}

    def phase(start: int, end: int) -> Phase:
        is_pretraining = start < switch
        backend = fast if is_pretraining else final
        count = _fast_count(config) if is_pretraining else _count(config, final)
        later = [until for until in stages if end <= until]
        name = f"{backend}, stage {len(stages) - len(later) + 1}" if later else backend
        staged = stages[later[0]] if later else config
        env = partial(_env, embodiment_of(staged).practice_config, grounding, device, folder, backend, count)
        judged_on = fast if is_pretraining else embodiment.simulation.local_backend
        judge = partial(
            _env, _in_process(staged), grounding, device, folder, judged_on, train.evaluation_episodes
        )
        return Phase(name, start, end, env, None if backend == _REAL else judge)

    return [phase(*ends) for ends in pairwise(sorted({0, switch, *stages, train.steps}))]


def _in_process(config: Config) -> Config:
    """The config with no workers. The training's stay open meanwhile, and more would take 100 MB each."""
    return load_config(config, {"sim.workers": 0}) if config.kind == "wheeled" else config


def _pretraining_steps(config: Config) -> int:
    """The steps on the fast simulator, rounded down to whole epochs so that some are left for the last."""
    train = config.train
    count = _fast_count(config)
    epoch = math.ceil(train.epoch_steps / count) * count
    return int(train.pretrain.share * train.steps) // epoch * epoch


def _env(
    config: Config, grounding: Grounding | None, device: str, folder: Path | None, backend: str, count: int
) -> VecEnv:
    embodiment = embodiment_of(config).in_training
    if backend != _REAL:
        env = embodiment.learners_env(backend, count, grounding, device)
    else:
        deployment = Deployment(folder) if folder and embodiment.real.is_live else None
        env = embodiment.loop(Plan(count=count, deployment=deployment))
    return controlled(env, config.agents)


def _count(config: Config, backend: str) -> int:
    embodiment = embodiment_of(config)
    if backend == _REAL and embodiment.real.is_live:
        return 1
    if config.train.envs:
        return config.train.envs
    if backend == embodiment.fast_simulator:
        return _fast_count(config)
    return _arenas(config, embodiment.simulation.robots_at_once(backend))


def _fast_count(config: Config) -> int:
    return config.train.pretrain.envs or _arenas(config, config.train.planar_robots)


def _arenas(config: Config, robots: int) -> int:
    return math.ceil(robots / config.task.robots)


def _staged(config: Config, number: int) -> Config:
    """The config during a stage, which one policy must be able to serve."""
    staged = load_config(config, config.train.curriculum[number - 1].set)

    def interface(config: Config) -> object:
        embodiment = embodiment_of(config)
        with closing(
            embodiment.sim_env(embodiment.fast_simulator or embodiment.simulation.backend, 1, None)
        ) as env:
            return env.spaces, embodiment.interface()

    if interface(staged) != interface(config):
        raise InputError(f"train.curriculum: stage {number} changes the agents, or what they see or do")
    return staged
