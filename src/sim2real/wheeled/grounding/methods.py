"""Each value of `grounding.method`: what it stores, and how that is fitted."""

import math

import numpy as np

from sim2real.core.arrays import join
from sim2real.grounding.settings import GroundingSettings
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.examples import WheeledExamples
from sim2real.wheeled.grounding.forward import ForwardFit
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.rivals import OneStepFit, RandomisedFit
from sim2real.wheeled.grounding.stretches import SETTLING

FITS: dict[str, type[ForwardFit]] = {
    "ensemble": EnsembleFit,
    "physical": EnsembleFit,
    "randomize": RandomisedFit,
    "gat": OneStepFit,
    "gat_history": OneStepFit,
    "sgat": OneStepFit,
}

_FINEST_STEP = 0.05  # seconds; finer steps take longer, and show only more noise
_COARSEST_STEP = 0.1  # seconds
_CLEARLY_BETTER = 0.9  # the cost with a command timeout, over that with none


def fit_forward(
    examples: WheeledExamples, physical: WheeledModel, settings: GroundingSettings, seed: int
) -> tuple[ForwardFit, ForwardFit] | tuple[None, None]:
    """Two fits by `settings.method`: one that has not seen what is held out, and one that has."""
    history_length = 1 + round(settings.memory / physical.period)
    match settings.method:
        case "ensemble":
            return _fit_physics(examples, physical, settings.members, seed)
        case "physical":
            return _fit_physics(examples, physical, 0, seed)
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
            ranges = RandomisedFit.of(physical, history_length, settings.spread)
            return ranges, ranges
        case "none":
            return None, None


def _fit_physics(
    examples: WheeledExamples, physical: WheeledModel, members: int, seed: int
) -> tuple[EnsembleFit, EnsembleFit]:
    """Fit the physics and any networks, under the command timeout that best explains the log's silences."""
    from sim2real.wheeled.grounding.fitting import EnsembleFitter  # which needs SciPy

    periods_a_step = max(1, math.floor(_FINEST_STEP / physical.period + 1e-6))
    model = physical.at(min(periods_a_step * physical.period, _COARSEST_STEP))
    timeouts = examples.possible_timeouts()
    fitters = {
        timeout: EnsembleFitter(model, examples.stretches(model.period, timeout), members, seed)
        for timeout in (None, *timeouts)
    }
    timeout = None
    if timeouts:
        costs = {each: fitter.identification.rough_cost() for each, fitter in fitters.items()}
        costs[None] *= _CLEARLY_BETTER
        timeout = min(costs, key=costs.__getitem__)
    validated, final = fitters[timeout].fit(physical.period)
    if final.settling > SETTLING:  # so the stretches were too short for it, and have bent its fit
        stretches = examples.stretches(model.period, timeout, final.settling)
        refitter = EnsembleFitter(model, stretches, members, seed)
        validated, final = refitter.fit(physical.period, start=validated.parameters)
    timing = {"command_timeout": timeout}
    return validated.model_copy(update=timing), final.model_copy(update=timing)
