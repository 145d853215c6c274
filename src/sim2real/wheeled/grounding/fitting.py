"""Fit the default forward model: the physics, then the learned part, then the noise that is left."""

import math

import numpy as np
from scipy.optimize import nnls

from sim2real.wheeled.grounding.ensemble import NOISE_TIME, EnsembleFit
from sim2real.wheeled.grounding.identification import Identification
from sim2real.wheeled.grounding.jitter import fit_jitter
from sim2real.wheeled.grounding.physical import WheeledModel, as_arrays
from sim2real.wheeled.grounding.residual import (
    LOAD_TIMES,
    MOTION_TIMES,
    TIME_CONSTANTS,
    FilterBank,
    disagreement_of,
    fit_residual,
    in_motion,
)
from sim2real.wheeled.grounding.stretches import LONG, MEDIUM, SHORT, SPANS, Spans, Stretches, roll_out
from sim2real.wheeled.parameters import Values

_MEDIAN = 0.6745  # of a normal error's size, in standard deviations
_NEARLY_ALL = 0.99


class EnsembleFitter:
    def __init__(self, model: WheeledModel, stretches: Stretches, members: int, seed: int) -> None:
        """`model` has the stretches' period. With no `members`, the fit is the physics alone."""
        self._model = model
        self._stretches = stretches
        self._members = members
        self._seed = seed
        self._memory = FilterBank(
            TIME_CONSTANTS, LOAD_TIMES, MOTION_TIMES, model.period, model.limits, model.motion_scale
        )
        self.identification = Identification(model, stretches)

    def fit(self, period: float, start: Values | None = None) -> tuple[EnsembleFit, EnsembleFit]:
        """Fit for a control `period` (s).

        Gives a model that never saw the held-out steps, and one that has.
        """
        values = self.identification.polish(self.identification.search(start), with_held_out=False)
        validated, errors = self._with_learned_part(values, self._stretches.training, period)
        noise_fields = self._noise_fields(values, errors)
        values = self.identification.polish(values, with_held_out=True)
        final, errors = self._with_learned_part(values, self._stretches.scored, period)
        final = self._with_jitter(final.model_copy(update=noise_fields), errors, period)
        return validated.model_copy(update=noise_fields), final

    def _with_learned_part(
        self, values: Values, scored: np.ndarray, period: float
    ) -> tuple[EnsembleFit, np.ndarray]:
        """A fit with no noise yet, and the (stretch, step, coordinate) velocity that it misses."""
        model = self._model
        scale = model.motion_scale
        values = model.nominal | values
        (commands,), (velocity,) = roll_out(model, self._stretches, [values])
        errors = self._stretches.velocity - velocity
        residual = None
        usual_disagreement = 0.0
        if self._members:
            inputs = self._inputs(commands, velocity)
            activity = in_motion(velocity, scale)
            spans = Spans(scored, model.period)
            usual = self.identification.usual[spans.kind] / scale
            residual = fit_residual(inputs, activity, errors / scale, spans, usual, self._members, self._seed)
        if residual:
            residuals = residual(np.concatenate(inputs)).swapaxes(0, 1)
            errors = errors - activity * residuals.mean(axis=1).reshape(errors.shape) * scale
            usual_disagreement = float(np.quantile(disagreement_of(residuals)[scored.ravel()], _NEARLY_ALL))
        longest_delay = model.physics(as_arrays(values)).delays.max()
        fit = EnsembleFit(
            history_length=math.floor(longest_delay / period) + 2,
            parameters=values,
            residual=residual,
            usual_disagreement=usual_disagreement,
            time_constants=TIME_CONSTANTS,
            load_times=LOAD_TIMES,
            motion_times=MOTION_TIMES,
            noise=[0.0] * len(scale),
            exact=True,
        )
        return fit, errors

    def _with_jitter(self, fit: EnsembleFit, errors: np.ndarray, period: float) -> EnsembleFit:
        """Add jitter if it explains the errors, in place of that share of the noise of changing commands."""
        if not fit.unrest:
            return fit
        found = fit_jitter(self._model, self._stretches, fit.parameters, errors, self.identification.usual)
        if found is None:
            return fit
        jitter, share_left = found
        changes = {
            "jitter": jitter,
            "history_length": fit.history_length + math.ceil(max(jitter) / period),
            "unrest": (share_left * np.array(fit.unrest)).tolist(),
            "with_jitter": fit.unexplained,
            "unexplained": (fit.unexplained or 0) * math.sqrt(share_left[self._model.commanded].max()),
        }
        return fit.model_copy(update=changes)

    def _inputs(self, commands: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        """The learned part's (stretch, step, input)s, along rollouts of the physics."""
        memory = self._memory.settled(commands[:, 0], velocity[:, 0])
        inputs = []
        for step in range(commands.shape[1]):
            memory, seen = self._memory.step(memory, commands[:, step], velocity[:, step])
            inputs.append(seen)
        return np.stack(inputs, axis=1).astype(np.float32)

    def _noise_fields(self, values: Values, errors: np.ndarray) -> dict[str, object]:
        """The fields of a fit that say what it fails to explain in the held-out steps."""
        spans = Spans(self._stretches.held_out, self._model.period)
        distances = spans.totals(errors)
        # A pose's own noise is the same in a span of any length, and so drops out of the growth.
        variances = spans.sizes(distances) ** 2
        growth = (variances[LONG] - variances[SHORT]).clip(min=0)
        noise = np.sqrt(growth / (_drift(SPANS[LONG]) - _drift(SPANS[SHORT])))
        typical = self._model.typical_motion(self._stretches.velocity[self._stretches.scored])
        unexplained = np.sqrt((distances[spans.kind == MEDIUM] ** 2).mean(axis=0)) / (SPANS[MEDIUM] * typical)
        usual = np.median(abs(distances[spans.kind == MEDIUM]), axis=0) / _MEDIAN / (SPANS[MEDIUM] * typical)
        return {
            "usually_unexplained": float(usual.max()),
            "noise": noise.tolist(),
            "unrest": self._unrest(values, errors, noise) if self._members else None,
            "unexplained": float(unexplained.max()),
        }

    def _unrest(self, values: Values, errors: np.ndarray, noise: np.ndarray) -> list[list[float]]:
        """Give (lead, coordinate) growths of the errors' variance as commands change, over `noise`'s."""
        (commands,), (velocity,) = roll_out(self._model, self._stretches, [values])
        spans = Spans(self._stretches.scored, self._model.period)
        # The constant term is the poses' noise, or the steady one.
        terms = np.insert(self._memory.unrest(self._inputs(commands, velocity)), 0, 1, axis=-1)
        totals = spans.totals(terms)[spans.kind == MEDIUM]
        means = totals / totals[:, :1]
        distances = spans.totals(errors)[spans.kind == MEDIUM]
        weights = np.stack([nnls(means, each**2)[0] for each in distances.T], axis=1)
        return (weights[1:] / (_drift(SPANS[MEDIUM]) * noise**2 + 1e-12)).tolist()


def _drift(seconds: float) -> float:
    """The variance of the distance that the model's noise covers in this time, for a noise of size 1."""
    return 2 * NOISE_TIME * (seconds - NOISE_TIME * (1 - math.exp(-seconds / NOISE_TIME)))
