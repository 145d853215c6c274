"""How far the joints' fit may be off: an interval for each parameter, and an ensemble that spans them."""

from dataclasses import replace

import numpy as np

from sim2real.grounding import uncertainty
from sim2real.grounding.solver import Solution
from sim2real.jointed.grounding.problem import Replays
from sim2real.jointed.parameters import Values

_USUAL_ZERO = 0.01  # rad, by which a member's is off where the log does not show it
_SHARES = (1.0, 0.6, 0.3, 0.1)  # of a member's step from the fit
_STILL_FITS = 0.3  # the most by which its log error may exceed the fit's, as a mean over the joints


def intervals(solution: Solution, step: float, knows_its_gains: bool) -> Values:
    """Each parameter's 90% interval, as a row of the lowest values and one of the highest.

    To what the log leaves open are added errors that no log shows: those of the simulator, whose `step` that
    is, of the actuator model, and of the scale of all torques. Gains or masses set that scale.
    """
    values = solution.values
    scale = 0.05 if knows_its_gains else 0.1
    least = dict.fromkeys(("stiffness", "damping", "mass"), scale)
    least |= {name: np.hypot(scale, 0.1) * values[name] for name in ("friction", "viscous", "armature")}
    least |= {"delay": np.hypot(step / 2, 0.001), "payload": 2 * scale * values["payload"], "zero": 0.005}
    return uncertainty.intervals(solution, least)


def unshown(solution: Solution) -> Values:
    """Whether each parameter keeps over half of its prior's standard deviation."""
    deviations = uncertainty.standard_deviations(solution)
    of_priors = solution.space.distances(np.ones(len(solution.equations.point)))
    return {name: deviations[name] > of_priors[name] / 2 for name in deviations}


def members(solution: Solution, replays: Replays, count: int, generator: np.random.Generator) -> list[Values]:
    """Draws from the posterior. A rollout is not linear, so each is drawn in until it still fits the log."""
    if not count:
        return []
    space = solution.space
    equations = solution.equations
    is_zero = np.array([name == "zero" for name, _ in space.coordinates])
    firmness = np.divide(1, space.lengths({"zero": _USUAL_ZERO}) ** 2, where=is_zero, out=0.0 * is_zero)
    hessians = np.concatenate([equations.hessians, np.diag(firmness)[None]])
    steps = uncertainty.plausible_steps(replace(equations, hessians=hessians), count, generator)
    (fitted,) = replays.log_errors([solution.values])
    found: dict[int, Values] = {}
    for share in _SHARES:
        left = [number for number in range(count) if number not in found]
        sets = [solution.values | space.values(equations.point + share * steps[number]) for number in left]
        excesses = (replays.log_errors(sets) - fitted).mean(axis=1) if left else []
        for number, values, excess in zip(left, sets, excesses, strict=True):
            if excess < _STILL_FITS or share == _SHARES[-1]:
                found[number] = values
    return [found[number] for number in range(count)]
