"""Several agents, and a person in the loop.

    python benchmarks/agents.py [PATTERN]

runs the cases whose names (`case seed`) match PATTERN on one core, and prints each case's results.
An interrupted run resumes.
"""

import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import sim2real
from sim2real.envs.pursuit import parallel_env

from common import COMMIT, WORK, Table

sys.path.append(str(Path(__file__).parents[1] / "examples" / "assistive_bandit"))

SEEDS, EPISODES = 3, 100
Result = dict[str, Any]


def pursuit(control: str | None, out: Path, seed: int) -> Result:
    """Evaders caught in an episode. With no `control`, by pursuers that move at random."""
    config = sim2real.load_config("ppo-pursuit", {"seed": seed, "agents.control": control})
    env, random, caught, policy = parallel_env(**config.env_options), np.random.default_rng(seed), [], None
    if control:
        joint = config.train.model_dump(include={"steps", "epoch_steps"}) if control == "centralized" else {}
        same_experience = {key: steps // env.max_num_agents for key, steps in joint.items()}
        sim2real.train(sim2real.load_config(config, {"train": same_experience}), out)
        policy = sim2real.load_policy(out)
    for episode in range(EPISODES):
        observations, _ = env.reset(seed=EPISODES * seed + episode)
        while env.agents:
            actions = (
                policy.act(observations) if policy else {agent: random.integers(5) for agent in env.agents}
            )
            observations, *_ = env.step(actions)
        caught.append(env.unwrapped.env.evaders_gone.sum())
    return {"caught": np.mean(caught)}


def fleet(robots: int, out: Path, seed: int) -> Result:
    """Each robot's return and cost on the stand-in, after training in the grounded planar simulator."""
    config = sim2real.load_config("fleet" if robots > 1 else "demo", {"seed": seed, "sim.backend": "planar"})
    log, grounding = (out.parents[1] / "driving" / f"{name}-{seed}" for name in ("log", "grounding"))
    if not (grounding / "grounding.pkl").exists():
        sim2real.record(config, log, 300)
        sim2real.ground(config, log, grounding)
    sim2real.train(config, out, grounding)
    scores = sim2real.evaluate(out, "real", EPISODES)
    return {"return": scores["return"], "cost": scores["cost"]}


def bandit(person: str, out: Path, seed: int) -> Result:
    """Wins in a game, and the reach of their 95% interval, of the person that it trained with."""
    from games import Games
    from run import train_assistant

    assistant = train_assistant(out, {"env_options.person": person, "seed": seed})
    return {
        "alone": Games.play(person, seed=seed).wins(),
        "helped": Games.play(person, assistant, seed=seed).wins(),
    }


CASES: dict[str, Callable[[Path, int], Result]] = {
    "pursuit, random": partial(pursuit, None),
    **{
        f"pursuit, {control}": partial(pursuit, control)
        for control in ("decentralized", "concurrent", "centralized")
    },
    "fleet of one": partial(fleet, 1),
    "fleet of three": partial(fleet, 3),
    **{f"bandit, {person}": partial(bandit, person) for person in ("epsilon-greedy", "win-stay-lose-shift")},
}


def main(pattern: str = "") -> None:
    torch.set_num_threads(1)
    table = Table("agents")
    for name, run in CASES.items():
        for seed in range(SEEDS):
            case = {"case": name, "seed": seed}
            if re.search(pattern, f"{name} {seed}") and table.lacks(case):
                started = time.process_time()
                result = run(WORK / "agents" / COMMIT / name / str(seed), seed)
                table.keep(case, {"cpu_seconds": round(time.process_time() - started)} | result)
    print(*table.rows(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
