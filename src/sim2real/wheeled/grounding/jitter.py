"""Commands that take now more and now less time to arrive, as on a lossy link or in a slow firmware loop.

Noise cannot stand in for this. It pushes either way, whereas a late command always lets the robot run on.
"""

import numpy as np

from sim2real.core.arrays import Array, Arrays, namespace
from sim2real.core.fusion import fused
from sim2real.wheeled.grounding.physical import WheeledModel, as_arrays
from sim2real.wheeled.grounding.stretches import SHORT, SPANS, Spans, Stretches, roll_out
from sim2real.wheeled.parameters import Values

Lateness = dict[float, float]
"""For so many seconds beyond the fitted delay, the share of the time that commands are so late."""

_TRIED = (0.0, -0.1, -0.05, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
_DEGREES = 4  # of the Student's t that errors follow, so that a glitch is no evidence
_LEAST_GAIN = 0.05  # in the mean log-likelihood of a span, over that with a steady delay


def fit_jitter(
    model: WheeledModel, stretches: Stretches, values: Values, errors: np.ndarray, usual: np.ndarray
) -> tuple[Lateness, np.ndarray] | None:
    """The mixture of delays that best explains the model's velocity `errors`; or None, if one delay will do.

    One lateness is taken to last for a short span. With the mixture comes the share of each coordinate's
    squared error that it leaves.
    """
    least_delay = model.physics(as_arrays(values)).delays.min()
    tried = [seconds for seconds in _TRIED if seconds >= -least_delay]
    sets = [values | {"delay": values["delay"] + seconds} for seconds in tried]
    velocity = roll_out(model, stretches, sets).velocity
    spans = Spans(stretches.scored, model.period)
    squares = (spans.totals(errors + velocity[0] - velocity)[:, spans.kind == SHORT] / usual[SHORT]) ** 2
    likelihoods = (1 + squares[..., model.commanded] / _DEGREES).prod(axis=-1) ** (-(_DEGREES + 1) / 2)
    shares = np.full(len(tried), 1 / len(tried))
    for _ in range(100):  # expectation-maximisation
        posterior = shares[:, None] * likelihoods / (shares @ likelihoods)
        shares = posterior.mean(axis=1)
    if np.log(shares @ likelihoods / likelihoods[0]).mean() < _LEAST_GAIN:
        return None
    left = (posterior[..., None] * squares).sum(axis=(0, 1)) / (squares[0].sum(axis=0) + 1e-12)
    return dict(zip(tried, shares.tolist(), strict=True)), left.clip(max=1)


def worst(lateness: Lateness) -> float:
    """Give the 95th percentile of the lateness, and at least 0 (s)."""
    seconds, shares = np.array(sorted(lateness.items())).T
    return max(0.0, float(seconds[shares.cumsum().searchsorted(0.95)]))


class Jitter:
    """Draws how late each robot's commands are, in periods."""

    def __init__(self, lateness: Lateness, period: float, arrays: Arrays) -> None:
        seconds, shares = np.array(sorted(lateness.items())).T
        self._steps = arrays.asarray(np.diff(seconds, prepend=0) / period)
        self._thresholds = arrays.asarray((shares.cumsum() - shares) / shares.sum())
        self._renewed = period / SPANS[SHORT]
        self._arrays = arrays

    def __call__(self, lateness: Array) -> Array:
        """The (batch, 1) lateness one period later."""
        return self._next(lateness, (self._arrays.uniform(len(lateness), 2) + 1) / 2)

    @fused
    def _next(self, lateness: Array, draws: Array) -> Array:
        drawn = ((draws[:, :1] >= self._thresholds) * self._steps).sum(axis=1)[:, None]
        return namespace(lateness).where(draws[:, 1:] < self._renewed, drawn, lateness)
