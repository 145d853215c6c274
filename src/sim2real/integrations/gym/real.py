"""An environment that may be hardware."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.errors import SafetyStop, Sim2RealError
from sim2real.core.vec_env import Transition, VecEnv, VecEnvWrapper


class RealEnv(VecEnvWrapper):
    """Turns an environment's failures into a `SafetyStop`.

    To stop what it drives is its own `close`'s job.
    """

    def __init__(self, env: VecEnv, name: str) -> None:
        super().__init__(env)
        self._name = name
        self.resumable = False  # an environment is restored by repeating its actions

    def reset(self, seed: int) -> Array:
        with self._failing_to_a_stop():
            return self.env.reset(seed)

    def restart(self, mask: Array) -> Array:
        with self._failing_to_a_stop():
            return self.env.restart(mask)

    def step(self, action: Array) -> Transition:
        if not np.isfinite(action).all():
            raise SafetyStop(f"an action for {self._name} is not finite, so it was not sent")
        with self._failing_to_a_stop():
            return self.env.step(action)

    @contextmanager
    def _failing_to_a_stop(self) -> Iterator[None]:
        try:
            yield
        except Sim2RealError:
            raise
        except Exception as error:  # someone else's code may raise anything
            raise SafetyStop(f"{self._name} raised {error!r}") from error
