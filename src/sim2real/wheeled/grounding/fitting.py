"""Fit the default forward model: the physics, then the learned part, then the noise that is left."""

import math

import numpy as np
from scipy.optimize import nnls

from sim2real.wheeled.grounding.ensemble import NOISE_TIME, EnsembleFit
from sim2real.wheeled.grounding.identification import Identification
from sim2real.wheeled.grounding.interface import PhysicalModel, as_arrays
from sim2real.wheeled.grounding.jitter import fit_jitter
from sim2real.wheeled.grounding.residual import (
    LOAD_TIMES,
    MOTION_TIMES,
    TIME_CONSTANTS,
    Memory,
    fit_residual,
    in_motion,
)
from sim2real.wheeled.grounding.stretches import SPANS, Spans, Stretches, roll_out
from sim2real.wheeled.parameters import Values


class EnsembleFitter:
    def __init__(self, model: PhysicalModel, stretches: Stretches, members: int, seed: int) -> None:
        """`model` has the stretches' period. With no `members`, the fit is the physics alone."""
        self._model, self._stretches, self._members, self._seed = model, stretches, members, seed
        self.identification = Identification(model, stretches)
        times = TIME_CONSTANTS, LOAD_TIMES, MOTION_TIMES
        self._memory = Memory(*times, model.period, model.limits, model.motion_scale)

    def fit(self, period: float) -> tuple[EnsembleFit, EnsembleFit]:
        """For a control `period`: a model that never saw the held-out steps, and one that has."""
        stretches = self._stretches
        values = self.identification.polish(self.identification.search(), with_held_out=False)
        validated, misses = self._learned(values, stretches.training, period)
        left = self._what_is_left(values, misses)
        values = self.identification.polish(values, with_held_out=True)
        final, misses = self._learned(values, stretches.training | stretches.held_out, period)
        final = self._with_jitter(final.model_copy(update=left), misses, period)
        return validated.model_copy(update=left), final

    def _with_jitter(self, fit: EnsembleFit, misses: np.ndarray, period: float) -> EnsembleFit:
        """What jitter explains is taken out of the noise that comes with changes of command."""
        usual = self.identification.usual
        found = fit.unrest and fit_jitter(self._model, self._stretches, fit.parameters, misses, usual)
        if not found:
            return fit
        jitter, left = found
        longer = fit.history_length + math.ceil(max(jitter) / period)
        unrest = (left * np.array(fit.unrest)).tolist()
        return fit.model_copy(update={"jitter": jitter, "history_length": longer, "unrest": unrest})

    def _learned(self, values: Values, scored: np.ndarray, period: float) -> tuple[EnsembleFit, np.ndarray]:
        """A fit with no noise yet, and the velocity that it misses at every step."""
        model, scale, values = self._model, self._model.motion_scale, self._model.nominal | values
        (commands,), (velocity,) = roll_out(model, self._stretches, [values])
        misses, residual = self._stretches.velocity - velocity, None
        if self._members:
            inputs = self._inputs(commands, velocity)
            activity = in_motion(velocity, scale)
            spans = Spans(scored, model.period)
            usual = self.identification.usual[spans.kind] / scale
            residual = fit_residual(inputs, activity, misses / scale, spans, usual, self._members, self._seed)
        if residual:
            learned = residual(np.concatenate(inputs)).mean(axis=0).reshape(misses.shape)
            misses = misses - activity * learned * scale
        longest = model.physics(as_arrays(values)).delays.max()
        fit = EnsembleFit(
            history_length=math.floor(longest / period) + 2,
            parameters=values,
            residual=residual,
            time_constants=TIME_CONSTANTS,
            load_times=LOAD_TIMES,
            motion_times=MOTION_TIMES,
            noise=[0.0] * len(scale),
            exact=True,
        )
        return fit, misses

    def _inputs(self, commands: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        memory = self._memory
        state, inputs = memory.settled(commands[:, 0], velocity[:, 0]), []
        for step in range(commands.shape[1]):
            state, seen = memory.step(state, commands[:, step], velocity[:, step])
            inputs.append(seen)
        return np.stack(inputs, axis=1).astype(np.float32)

    def _unrest(self, values: Values, misses: np.ndarray, noise: np.ndarray) -> list[list[float]] | None:
        """How errors grow as commands change. Their constant part is the poses' noise, or the steady one."""
        if not self._members:
            return None
        stretches = self._stretches
        (commands,), (velocity,) = roll_out(self._model, stretches, [values])
        spans = Spans(stretches.training | stretches.held_out, self._model.period)
        unrest = np.insert(self._memory.unrest(self._inputs(commands, velocity)), 0, 1, axis=-1)
        driving, errors = (spans.totals(each)[spans.kind == 1] for each in (unrest, misses))
        weights = np.stack([nnls(driving / driving[:, :1], each**2)[0] for each in errors.T], axis=1)
        return (weights[1:] / (_drift(SPANS[1]) * noise**2 + 1e-12)).tolist()

    def _what_is_left(self, values: Values, misses: np.ndarray) -> dict[str, object]:
        """The fields of a fit that say what it fails to explain in the held-out steps."""
        model, stretches = self._model, self._stretches
        spans = Spans(stretches.held_out, model.period)
        errors = spans.totals(misses)
        # A pose's own noise is the same in a span of any length, and so drops out of the growth.
        (short, _, long), drift = spans.sizes(errors) ** 2, [_drift(seconds) for seconds in SPANS]
        noise = np.sqrt((long - short).clip(min=0) / (drift[-1] - drift[0]))
        typical = model.typical_motion(stretches.velocity[stretches.training | stretches.held_out])
        unexplained = np.sqrt((errors[spans.kind == 1] ** 2).mean(axis=0)) / (SPANS[1] * typical)
        unrest = self._unrest(values, misses, noise)
        return {"noise": noise.tolist(), "unrest": unrest, "unexplained": float(unexplained.max())}


def _drift(seconds: float) -> float:
    """The variance of the distance that the model's noise covers in this time, for a noise of size 1."""
    return 2 * NOISE_TIME * (seconds - NOISE_TIME * (1 - math.exp(-seconds / NOISE_TIME)))
