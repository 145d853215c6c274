"""Whether the motion follows the commands, and how soon.

The commands are slid along the motion. At each shift the measure is the share of the motion's variance
that they explain. It takes the size of a correlation and not its angle, so no fault of the frame hides it.
"""

import numpy as np

from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.logs.checks.findings import Keys, LogFault
from sim2real.wheeled.logs.checks.motion import DELAYS, PERIOD, LoggedMotion

_USUAL_DELAY = 0.1  # seconds; a log cannot tell an offset from a delay
_JITTER = 0.15  # seconds that stamps, or the models' crudeness, may put the motion early by
_VARIED = 0.04  # of a large velocity: the least standard deviation that shows any timing
_SHORTEST = 6.0  # seconds of overlap


class Timing:
    """The share of the motion that the commands explain, at each shift in time between the two."""

    def __init__(self, motion: LoggedMotion, drive: Drive) -> None:
        count = len(motion.seen)
        self.shifts = np.arange(1 - count, count)
        """Periods by which the motion may come after its commands."""
        self._motion = motion
        self._size = 2 ** (2 * count).bit_length()
        self._overlap = self._sums(motion.seen, motion.told).real.clip(min=1)

        speed, _, yaw_rate = drive.motion_scale
        travel = motion.asked[:, 0] + 1j * motion.asked[:, 1]
        turn = motion.asked[:, 2]
        shares = []
        if _varies(travel[0, motion.told], speed):
            either = np.array([motion.velocity(), motion.velocity(mirrored=True)])
            either = np.vstack([either, either.conj()]) if travel.imag.any() else either
            shares.append(self._explained(either, travel))
        if _varies(turn[0, motion.told], yaw_rate):
            shares.append(self._explained(motion.turning()[None], turn))
        enough = self._overlap >= max(0.6 * self._overlap.max(), _SHORTEST / PERIOD)
        self.known = bool(shares and enough.any())
        """Whether the commands vary enough, for long enough, to show anything."""
        self.explained = np.mean(shares, axis=0) * enough if shares else np.zeros(len(self.shifts))

    def _sums(self, done: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """Cross-correlate: give the sum over t of done(t) · conj(asked(t - shift)), for each shift."""
        spectrum = np.fft.fft(done, self._size) * np.fft.fft(asked, self._size).conj()
        return np.fft.ifft(spectrum)[..., self.shifts]

    def _explained(self, done: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """The squared correlation at each shift, of whichever rows of the two agree best."""
        seen = self._motion.seen
        told = self._motion.told
        overlap = self._overlap
        done = done[:, None]
        asked = asked * told
        done_sum = self._sums(done, told)
        asked_sum = self._sums(seen, asked)
        covariance = self._sums(done, asked) - done_sum * asked_sum / overlap
        done_variance = self._sums(abs(done) ** 2, told).real - abs(done_sum) ** 2 / overlap
        asked_variance = self._sums(seen, abs(asked) ** 2).real - abs(asked_sum) ** 2 / overlap
        # A stretch in which little changes would agree with anything.
        asked_variance = np.maximum(asked_variance, 0.3 * asked_variance.max(axis=-1, keepdims=True))
        return (abs(covariance) ** 2 / (done_variance * asked_variance).clip(min=1e-9)).max(axis=(0, 1))


def check_offset(timing: Timing, keys: Keys) -> LogFault | None:
    """Find commands whose stamps are on another clock than the poses'."""
    best = timing.explained.max()
    sound = timing.explained[np.isin(timing.shifts, DELAYS)].max()
    shift = PERIOD * timing.shifts[timing.explained.argmax()]
    # Among many shifts one fits by chance, so a far one needs more evidence than a near one.
    margin = 0.005 if -1 < shift < 0 else 0.1
    if -_JITTER < shift <= 0 or best < 0.6 or 1 - sound < 1.5 * (1 - best) + margin:
        return None
    cause = (
        f"the robot moves {-shift:.1f} s before it is told to, so the commands are stamped late"
        if shift < 0
        else f"the robot moves {shift:.1f} s after it is told to, so the commands are stamped early"
    )
    return LogFault(
        f"{cause}. Set {keys.commands_shifted(shift - _USUAL_DELAY)}, which supposes a true delay of "
        f"{_USUAL_DELAY:g} s, or better the clocks' own difference if you know it"
    )


def check_related(timing: Timing) -> LogFault | None:
    """Find commands that do not explain the motion at any sound delay."""
    sound = timing.explained[np.isin(timing.shifts, DELAYS)].max()
    if not timing.known or sound > 0.35:
        return None
    return LogFault(
        f"its commands explain only {sound:.0%} of how its motion varies. See that both are of one robot and "
        "one drive: real.topics.command and real.topics.pose choose a bag's, and the `log` section a table's",
        certain=sound < 0.2,
    )


def _varies(asked: np.ndarray, scale: float) -> bool:
    return len(asked) > 1 and bool(asked.std() > _VARIED * scale)
