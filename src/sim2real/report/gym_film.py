"""An environment's own pictures, as a film."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from sim2real.core.arrays import Array
from sim2real.core.vec_env import Transition, VecEnv, VecEnvWrapper
from sim2real.report import video


class FilmedEnv(VecEnvWrapper):
    def __init__(self, env: VecEnv, picture: Callable[[], np.ndarray], period: float, path: Path) -> None:
        super().__init__(env)
        self._picture = picture
        self._period = period
        self._path = path
        self._frames: list[Image.Image] = []

    def step(self, action: Array) -> Transition:
        self._frames.append(Image.fromarray(self._picture()))
        return self.env.step(action)

    def close(self) -> None:
        try:
            self.env.close()
        finally:
            if self._frames:
                video.save(self._frames, self._period, self._path)
