"""Commands that make a robot show its dynamics."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

_CANDIDATES = 4  # random levels, of which the least known is taken
_NEAR = 0.12  # a share of the limits
_ENOUGH = 0.8  # seconds so near a wanted level
_REMEMBERED = 600.0  # seconds


class Excitation:
    """Steps, ramps, chirps, reversals and creeping within ±`limits`, for ever.

    They go first to the commands that are `wanted`, and then to wherever least has been recorded. Between
    their rounds, each of the (step, channel) `interludes` is played in turn.
    """

    def __init__(
        self,
        limits: np.ndarray,
        wanted: np.ndarray,
        period: float,
        generator: np.random.Generator,
        interludes: Sequence[np.ndarray] = (),
    ) -> None:
        self._limits = limits
        self._period = period
        self._generator = generator
        self._wanted = (wanted / limits).clip(-1, 1)
        self._interludes = itertools.cycle(interludes)
        self._sent = deque([np.zeros(len(limits))], maxlen=round(_REMEMBERED / period))

    def __iter__(self) -> Iterator[np.ndarray]:
        signals = [self._steps, self._ramp, self._chirp, self._reversal, self._creep]
        while True:
            for index in self._generator.permutation(len(signals)):
                yield from self._limits * signals[index]().clip(-1, 1)
            yield from next(self._interludes, [])

    def note(self, command: np.ndarray) -> None:
        """What the robot was really sent, which something may have overridden."""
        self._sent.append(command / self._limits)

    def _steps(self) -> np.ndarray:
        missing = self._generator.permutation(self._wanted[self._seconds_near(self._wanted) < _ENOUGH])
        levels = [*missing, *(self._level() for _ in range(4))][:4]
        return np.vstack([level + 0 * self._times(0.4, 1.4) for level in levels])

    def _ramp(self) -> np.ndarray:
        return np.linspace(self._level(), self._level(), len(self._times(1.5, 3)))

    def _chirp(self) -> np.ndarray:
        t = self._times(3, 4)
        middle, size, phase = self._random_levels(3)
        return middle / 2 + size * np.sin(2 * np.pi * (0.3 * t + 0.15 * t**2) + np.pi * phase)

    def _reversal(self) -> np.ndarray:
        held = self._level() + 0 * self._times(0.6, 1.4)
        mirrored = np.hstack([held[:, :1], -held[:, 1:]])
        return np.vstack([held, -held, mirrored])

    def _creep(self) -> np.ndarray:
        """Finds the dead band."""
        return 0.25 * self._ramp()

    def _level(self) -> np.ndarray:
        candidates = self._random_levels(_CANDIDATES)
        return candidates[self._seconds_near(candidates).argmin()]

    def _random_levels(self, count: int) -> np.ndarray:
        """Often at the limits, where policies live."""
        return self._generator.uniform(-1.25, 1.25, (count, len(self._limits))).clip(-1, 1)

    def _seconds_near(self, levels: np.ndarray) -> np.ndarray:
        return (abs(levels[:, None] - np.array(self._sent)) < _NEAR).all(axis=2).sum(axis=1) * self._period

    def _times(self, shortest: float, longest: float) -> np.ndarray:
        return np.arange(0, self._generator.uniform(shortest, longest), self._period)[:, None]
