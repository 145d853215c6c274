"""Notice when a robot no longer moves as its forward model says."""

import math
from collections import deque

import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Arrays, push
from sim2real.logs.recording import LONGEST_GAP
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.stretches import MEDIUM, SETTLING, SPANS
from sim2real.wheeled.pose_source import PLAIN, PoseSource
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.tracking import relative

_BLOCKS = 7  # seconds of driving, in most of which a mismatch must show
_LEAST_LIMIT = 0.18  # of the motion
_TIMES_THE_USUAL = 3.0  # the limit, over what the fit left unexplained
_PATIENCE = 0.5  # seconds at twice the limit; a few hard turns can take a robot just over it
_BACKLOG = 100  # rows; more pile up only while the robot waits, and would then hold up its first step
_DRIVING = 0.05  # of a large velocity
_NEVER_EXPLAINED = 0.25  # for a fit that did not measure what it misses


class Monitor:
    """Runs the model on the commands that were sent, and compares its motion with the poses.

    Its figure is that of a grounding's `unexplained`: the error over a short span, as a share of the motion.
    """

    def __init__(self, fit: EnsembleFit, rig: Rig, source: PoseSource = PLAIN) -> None:
        self._fit = fit
        self._rig = rig
        self._source = source
        self._physical = WheeledModel(rig)
        self._model = fit.model(self._physical, 1, Arrays(), stochastic=False)
        known = (fit.with_jitter, fit.usually_unexplained, fit.unexplained, _NEVER_EXPLAINED)
        self.usual = next(share for share in known if share is not None)
        self.limit = max(_LEAST_LIMIT, _TIMES_THE_USUAL * self.usual)
        self.commands: deque[np.ndarray] = deque(maxlen=_BACKLOG)
        self.poses: deque[np.ndarray] = deque(maxlen=_BACKLOG)
        """Rows as a log has them, which any thread may add."""
        self._command = np.zeros(len(rig.channels))
        self._errors: deque[np.ndarray] = deque(maxlen=max(1, round(SPANS[MEDIUM] / rig.period)))
        self._block: list[tuple[np.ndarray, np.ndarray]] = []  # each step's error and velocity
        self._blocks: deque[tuple[float, np.ndarray, np.ndarray]] = deque(maxlen=_BLOCKS)
        self._excess = 0.0  # of the mismatch over the limit, as a share of it, summed over the seconds
        self._clock = -math.inf
        self._settled = math.inf
        self._sample: tuple[float, ...] = ()  # the last pose before the clock, with its time
        self._pose = np.zeros(3)

    @property
    def mismatch(self) -> float:
        """The error as a share of the motion, in the worst coordinate and the median recent second.

        The robot's usual noise is taken off: on a straight, that alone is a large share of its turning.
        """
        if len(self._blocks) < _BLOCKS:
            return 0.0
        _, errors, speeds = zip(*self._blocks, strict=True)
        excess = (np.median(errors, axis=0) - self._fit.noise).clip(min=0)
        return float((excess / self._physical.typical_motion(np.array(speeds))).max())

    @property
    def has_changed(self) -> bool:
        """Whether Page's CUSUM test has fired: at once for a large mismatch, and in time for a slight one."""
        return self._excess > _PATIENCE

    @property
    def since(self) -> float:
        """When the driving that `mismatch` is of began, on the rows' clock."""
        return self._blocks[0][0] - 1

    def update(self) -> None:
        """Take in the rows so far."""
        period = self._rig.period
        while self.poses:
            time, *reported = self.poses.popleft().tolist()
            sample = time, *self._source.of_centre(reported)
            if self._is_unbroken_to(sample):
                while self._clock + period <= time:
                    self._step(self._between(self._sample, sample, self._clock + period))
            else:
                self._restart(sample)
            self._sample = sample

    def _is_unbroken_to(self, sample: tuple[float, ...]) -> bool:
        """Whether the sample follows the last one with no gap and no jump."""
        if not self._sample:
            return False
        duration = sample[0] - self._sample[0]
        if not 0 <= duration <= LONGEST_GAP:
            return False
        x, y, turn = relative(sample[1:], self._sample[1:])
        return not self._rig.drive.is_jump(math.hypot(x, y), turn, duration)

    def _restart(self, sample: tuple[float, ...]) -> None:
        self._clock = sample[0]
        self._settled = sample[0] + SETTLING
        self._pose = np.array(sample[1:])
        self._history = np.zeros((1, self._fit.history_length, len(self._command)), np.float32)
        self._model.synchronise(np.ones(1, bool), np.zeros((1, 3), np.float32), self._history)

    @staticmethod
    def _between(before: tuple[float, ...], after: tuple[float, ...], time: float) -> np.ndarray:
        change = np.array([after[1] - before[1], after[2] - before[2], geometry.wrap(after[3] - before[3])])
        return before[1:] + change * (time - before[0]) / (after[0] - before[0])

    def _step(self, pose: np.ndarray) -> None:
        """Compare one period of the model with the motion to `pose`, and add up each second of driving."""
        period = self._rig.period
        # The command of mid-period: a mean of two would set off a rate-limited model early.
        while self.commands and self.commands[0][0] <= self._clock + period / 2:
            self._command = self.commands.popleft()[1:]
        self._history = push(self._history, self._rig.clamp(np.array([self._command], np.float32)))
        (predicted,), _ = self._model.predict(self._history, None)
        measured = geometry.velocity_between(self._pose, pose, period)
        self._clock = self._clock + period
        self._pose = pose
        self._errors.append(measured - predicted)

        velocity = np.maximum(abs(predicted), abs(np.mean(self._errors, axis=0) + predicted))
        if self._clock > self._settled and (velocity > _DRIVING * self._physical.motion_scale).any():
            self._block.append((np.mean(self._errors, axis=0), velocity))
        if len(self._block) * period >= 1 - 1e-6:
            errors, speeds = np.sqrt(np.mean(np.square(self._block), axis=0))
            self._blocks.append((self._clock, errors, speeds))
            self._block = []
            self._excess = max(0.0, self._excess + self.mismatch / self.limit - 1)
