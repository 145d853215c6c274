"""Grounding a Gymnasium environment: Pendulum, with a heavier and delayed copy as the target."""

import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import PendulumEnv

import sim2real

from common import save


class HeavyPendulum(PendulumEnv):
    """Half as heavy again, and each torque acts one step late."""

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        self.m, self._pending = 1.5, np.zeros(1, np.float32)
        return super().reset(seed=seed, options=options)

    def step(self, action: np.ndarray) -> tuple:
        action, self._pending = self._pending, action
        return super().step(action)


gym.register("HeavyPendulum-v0", HeavyPendulum, max_episode_steps=200)
SETTINGS = {
    "real.env": "HeavyPendulum-v0",
    "real.backend": "standin",  # hardware would be scored on one episode
    "grounding.fields": [2],  # angular velocity
    "grounding.memory": 0.15,
    "task.rate": 20,
    "train.discount": 0.98,  # a heavier pendulum takes more swings
}


def compare(seed: int, folder: Path) -> dict[str, float]:
    config = sim2real.load_config("ppo-pendulum", SETTINGS | {"seed": seed})
    sim2real.record(config, folder / "log", seconds=300)
    sim2real.ground(config, folder / "log", folder / "grounding")
    returns = {}
    for name, grounding in {"ungrounded": None, "grounded": folder / "grounding"}.items():
        sim2real.train(config, folder / name, grounding)
        returns[name] = round(sim2real.evaluate(folder / name, on="real")["return"], 1)
    return returns


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        save("pendulum", {"return_on_target": [compare(seed, Path(work, str(seed))) for seed in range(3)]})
