"""How soon the A1 walks, beside rsl_rl (`pip install rsl-rl-lib`). It needs an idle machine.

    python benchmarks/time_to_walk.py GROUNDING      such as the last one of `sim2real run a1`

Both learn the same task from nothing, in our grounded simulator. The gate is an error in speed of 0.13 m/s,
with no fall in 64 episodes there. We train anew with more steps until we pass. rsl_rl then gets four times
as long.
"""

import contextlib
import sys
import tempfile
import time
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

import sim2real
from sim2real.core.playing import Player, tally
from sim2real.core.threads import tuned_numpy
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.measures import measured

from common import save
from rival_ppo import for_legs

GATE = 0.13  # m/s
EPISODES = 64
PATIENCE = 4
CONFIG = sim2real.load_config("a1", {"device": "cpu"})
A1 = embodiment_of(CONFIG)


def judged(player: Player, grounding: str) -> dict[str, Any]:
    with contextlib.closing(A1.sim_env("mujoco", EPISODES, load_grounding(CONFIG, grounding))) as env:
        scores = measured(A1.metrics, tally(env, player, EPISODES, seed=5))
    error = round(scores["speed_error"], 3)
    return {"speed_error": error, "falls": scores["cost"], "passes": error <= GATE and not scores["cost"]}


def ours(grounding: str) -> dict[str, Any]:
    for steps in range(CONFIG.train.steps, 3_000_000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            started = time.monotonic()
            sim2real.train(sim2real.load_config(CONFIG, {"train.steps": steps}), folder, grounding)
            result = {"steps": steps, "seconds": round(time.monotonic() - started, 1)}
            result |= judged(sim2real.load_policy(folder).player, grounding)
        if result["passes"]:
            break
    return result


def theirs(grounding: str, robots: int, seconds: float) -> dict[str, Any]:
    started = time.monotonic()
    steps = 0
    env = A1.in_training.learners_env("mujoco", robots, load_grounding(CONFIG, grounding))
    with contextlib.closing(env), tuned_numpy(), contextlib.redirect_stdout(sys.stderr):
        runner = for_legs(env)
        while time.monotonic() - started < seconds:
            runner.learn(1)
            steps += robots * runner.cfg["num_steps_per_env"]
    result = {"robots": robots, "steps": steps, "seconds": round(time.monotonic() - started, 1)}
    policy = runner.get_inference_policy()

    @torch.inference_mode()
    def act(observations: np.ndarray) -> np.ndarray:
        return policy(TensorDict({"policy": torch.from_numpy(observations)}, [EPISODES])).numpy()

    return result | judged(Player(act, lambda _: None), grounding)


def main(grounding: str) -> None:
    result = ours(grounding)
    # Its usual 4,096 robots are for a GPU. Fewer give it more updates in the time.
    save("time_to_walk", {"ours": result, "rsl_rl": theirs(grounding, 512, PATIENCE * result["seconds"])})


if __name__ == "__main__":
    main(sys.argv[1])
