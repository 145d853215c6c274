"""Held-out validation: which part of a log a fit may not see, and how it does there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from typing_extensions import NotRequired, TypedDict

from sim2real.grounding.results import Errors

_EVIDENCE = 1.5  # standard errors
_FEWEST_BLOCKS = 4


class Split(NamedTuple):
    """Masks over pieces of a log. A piece that straddles the boundary is in neither."""

    training: np.ndarray
    held_out: np.ndarray


class Validation(TypedDict):
    """Replay errors on the held-out part, without a grounding and with a fit that did not see that part."""

    ungrounded: Errors
    grounded: Errors
    exported: NotRequired[Errors]
    """With only what an exported model holds."""
    following: NotRequired[dict[str, Errors]]
    """By simulator, how far it strays from the forward model's own prediction."""
    by_joint: NotRequired[dict[str, dict[str, float]]]
    """Each one's mean `motion` in a window, and its `ungrounded` and `grounded` errors at a window's end."""
    paths: NotRequired[dict[str, np.ndarray]]
    """A few windows' (window, step, coordinate) positions, as `ungrounded`, `grounded` and `real`."""


def held_out_from(starts: np.ndarray, share: float) -> float:
    """The boundary after which the last `share` of some pieces begin, given their rising `starts`.

    The end is held out, and no random sample, since neighbouring pieces of a log are much alike.
    """
    return float(starts[int((1 - share) * len(starts))])


def split(starts: np.ndarray, ends: np.ndarray, boundary: float) -> Split:
    """Pieces that end by the `boundary` are for training, and those that start from it on are held out."""
    return Split(training=ends <= boundary, held_out=starts >= boundary)


def validate(
    real: np.ndarray,
    ungrounded: np.ndarray,
    grounded: np.ndarray,
    measure: Callable[[np.ndarray, np.ndarray], Errors],
    shown: int = 0,
) -> Validation:
    """Score two replays of the held-out windows against the `real` ones, by `measure(replayed, real)`.

    To keep the paths of `shown` windows for the report, all three must be (window, step, coordinate).
    """
    validation: Validation = {"ungrounded": measure(ungrounded, real), "grounded": measure(grounded, real)}
    if shown:
        rows = _lively_windows(real, shown)
        validation["paths"] = {"real": real[rows], "ungrounded": ungrounded[rows], "grounded": grounded[rows]}
    return validation


def is_consistent(gains: np.ndarray) -> bool:
    """Whether a model's gain shows across the blocks of a log, and not just in an incident or two.

    `gains` has the fall of the cost in each block. Their mean must be clearly above its standard error.
    """
    if len(gains) < _FEWEST_BLOCKS:
        return False
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() > _EVIDENCE * standard_error)


def _lively_windows(paths: np.ndarray, count: int) -> np.ndarray:
    """The rows of up to `count` windows, evenly spread in time over the half that moves most."""
    by_motion = np.argsort(-paths.std(axis=1).sum(axis=1))
    lively = np.sort(by_motion[: max(count, len(paths) // 2)])
    return lively[np.linspace(0, len(lively) - 1, min(count, len(lively))).astype(int)]
