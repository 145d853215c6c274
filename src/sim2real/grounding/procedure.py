"""From recordings to a validated grounding."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.seeds import derive
from sim2real.core.threads import tuned_numpy
from sim2real.grounding import replay
from sim2real.grounding.coverage import Coverage
from sim2real.grounding.fitting import EnsembleFitter
from sim2real.grounding.grounding import Grounding, motion_keys
from sim2real.grounding.network import Network
from sim2real.grounding.rivals import OneStepModel, RandomisedModel
from sim2real.grounding.settings import GroundingSettings
from sim2real.recordings.recording import Recording, Windows
from sim2real.robots.base import Rig, Robot

log = logging.getLogger(__name__)

Simulator = Callable[[int], Robot]
"""What makes a simulator of so many robots."""

_STRIDE, _MOST_WINDOWS = 0.3, 12_000  # seconds between those that are fitted; more for over an hour of log
_MOST_VALIDATED, _SHOWN = 128, 8  # held-out windows


@tuned_numpy()
def ground(
    recordings: list[Recording],
    rig: Rig,
    simulator: Simulator,
    inverses: dict[str, Network],
    settings: GroundingSettings,
    seed: int,
) -> Grounding:
    """Fit the forward model, and validate it on `simulator`, which the last of `inverses` belongs to."""
    training, held_out = _split(recordings, rig, settings)
    generator = np.random.default_rng(derive(seed, "forward"))
    validated, forward = _fit_forward(training, held_out, rig, settings, generator)
    candidate = Grounding(
        settings.method,
        motion_keys(rig),
        validated,
        {name: network._asdict() for name, network in inverses.items()},
        Coverage.of(recordings, rig.spec, rig.period).seconds,
        validation={},
    )

    def grounded(count: int) -> Robot:
        robot = simulator(count)
        return candidate.wrap(robot, [*inverses.values()][-1], stochastic=False) if inverses else robot

    validation = _validate({"ungrounded": simulator, "grounded": grounded}, held_out)
    return replace(candidate, forward=forward, validation=validation)


def _split(recordings: list[Recording], rig: Rig, settings: GroundingSettings) -> tuple[Windows, Windows]:
    """Windows to fit, and those of one stretch at the end of each log, which no fitted one overlaps."""
    training, held_out, ages = [], [], 1 + round(settings.memory / rig.period)
    stride = max(_STRIDE, sum(recording.seconds for recording in recordings) / _MOST_WINDOWS)
    for recording in recordings:
        starts, windows = replay.cut(recording, rig.period, ages, stride)
        moving = (abs(windows.poses[:, -1]) > 0.05 * rig.spec.motion_scale).any(axis=1)
        if not (moving & windows.commands.any(axis=(1, 2))).any():
            log.warning("%s shows no commanded motion, and is left out", recording.name)
            continue
        if lost := np.diff(recording.span)[0] - recording.seconds:
            log.warning("%s: %.1f s of gaps, jumps and being carried are left out", recording.name, lost)
        # Counted in windows with motion, so that standing about at the end validates nothing.
        boundary = starts[moving][int((1 - settings.held_out) * moving.sum())]
        training.append(windows.take(starts + replay.DURATION <= boundary))
        held_out.append(windows.take(starts >= boundary))
    if not training:
        raise InputError("no commanded motion was logged, so there is nothing to learn from")
    if sum(len(part.poses) for part in training) < 10:
        raise InputError("too little driving to fit and validate a model: record 10 s at the very least")
    return Windows.join(training), Windows.join(held_out)


def _fit_forward(
    training: Windows,
    held_out: Windows,
    rig: Rig,
    settings: GroundingSettings,
    generator: np.random.Generator,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A fit that has not seen `held_out`, and one that has."""
    everything = Windows.join([training, held_out])
    match settings.method:
        case "ensemble":
            return EnsembleFitter(everything, rig, settings.members, generator).fit(training, held_out)
        case "gat" | "sgat":
            validated, final = (
                OneStepModel.fit(windows, rig, settings.method == "sgat", settings.blend, generator)
                for windows in (training, everything)
            )
            return validated, final
        case "randomize":
            ranges = RandomisedModel.ranges(rig, training.history.shape[1])
            return ranges, ranges
        case "none":
            return {}, {}


def _validate(simulators: Mapping[str, Simulator], held_out: Windows) -> dict[str, Any]:
    """Each simulator's replay error, and a few of its paths beside the real ones."""
    held_out = held_out.take(_spread(len(held_out.poses), _MOST_VALIDATED))
    paths = {kind: replay.play(make, held_out) for kind, make in simulators.items()}
    errors = {kind: replay.errors(path, held_out) for kind, path in paths.items()}
    shown = _spread(len(held_out.poses), _SHOWN)
    return errors | {
        "paths": {kind: path[shown] for kind, path in (paths | {"real": held_out.poses}).items()}
    }


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(int)
