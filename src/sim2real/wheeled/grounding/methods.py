"""Each value of `grounding.method`: what it stores, and how that is fitted."""

import math
from typing import Protocol

import numpy as np

from sim2real.core.arrays import join
from sim2real.grounding.settings import GroundingSettings
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.forward import ForwardFit
from sim2real.wheeled.grounding.interface import PhysicalModel
from sim2real.wheeled.grounding.rivals import OneStepFit, RandomisedFit
from sim2real.wheeled.grounding.stretches import Stretches
from sim2real.wheeled.grounding.windows import Windows

FITS: dict[str, type[ForwardFit]] = {
    "ensemble": EnsembleFit,
    "physical": EnsembleFit,
    "randomize": RandomisedFit,
    "gat": OneStepFit,
    "gat_history": OneStepFit,
    "sgat": OneStepFit,
}

_FINEST_STEP, _COARSEST_STEP = 0.05, 0.1  # seconds; finer steps take longer, and show only more noise
_CLEARLY_BETTER = 0.9  # the misfit with a command timeout, over that with none


class Examples(Protocol):
    """Recordings, each with a part at its end held out."""

    def possible_timeouts(self) -> list[float]: ...

    def stretches(self, period: float, timeout: float | None) -> Stretches: ...

    def windows(self, history_length: int) -> tuple[Windows, Windows]:
        """Those to train on, and the held-out ones."""


def fit_forward(
    examples: Examples, physical: PhysicalModel, settings: GroundingSettings, seed: int
) -> tuple[ForwardFit, ForwardFit] | tuple[None, None]:
    """A fit that has not seen what is held out, and one that has."""
    history_length = 1 + round(settings.memory / physical.period)
    match settings.method:
        case "ensemble" | "physical":
            return _fit_physics(examples, physical, settings.members * (settings.method == "ensemble"), seed)
        case "gat" | "gat_history" | "sgat":
            training, held_out = examples.windows(history_length)
            seen = history_length if settings.method == "gat_history" else 1
            generator = np.random.default_rng(seed)
            validated, final = (
                OneStepFit.of(windows, physical, settings.method == "sgat", settings.blend, seen, generator)
                for windows in (training, join([training, held_out]))
            )
            return validated, final
        case "randomize":
            ranges = RandomisedFit.of(physical, history_length)
            return ranges, ranges
        case "none":
            return None, None


def _fit_physics(
    examples: Examples, physical: PhysicalModel, members: int, seed: int
) -> tuple[EnsembleFit, EnsembleFit]:
    from sim2real.wheeled.grounding.fitting import EnsembleFitter  # which needs SciPy

    periods_a_step = max(1, math.floor(_FINEST_STEP / physical.period + 1e-6))
    model = physical.at(min(periods_a_step * physical.period, _COARSEST_STEP))
    fitters = {
        timeout: EnsembleFitter(model, examples.stretches(model.period, timeout), members, seed)
        for timeout in (None, *examples.possible_timeouts())
    }
    timeout = None
    if len(fitters) > 1:
        misfits = {each: fitter.identification.rough_misfit() for each, fitter in fitters.items()}
        timeout = min(misfits, key=lambda each: misfits[each] / (_CLEARLY_BETTER if each else 1))
    validated, final = fitters[timeout].fit(physical.period)
    timing = {"command_timeout": timeout}
    return validated.model_copy(update=timing), final.model_copy(update=timing)
