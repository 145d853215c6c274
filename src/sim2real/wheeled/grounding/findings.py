"""The reasons to doubt a wheeled base's fit: the shared rules, and two of its own."""

from collections.abc import Iterator

import numpy as np

from sim2real.grounding import verdict
from sim2real.grounding.findings import Finding, finding
from sim2real.grounding.results import in_words
from sim2real.grounding.validation import Validation
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.forward import ForwardFit
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.windows import Windows
from sim2real.wheeled.rig import Rig

_CRITERIA = verdict.Criteria(
    error="position_error",
    remedy_for_no_improvement="Check the log, or record for longer.",
    remedy_for_unexplained=(
        "The pose may be noisy, or not that of the robot's centre. Commands may be getting lost, or "
        "something else may move the robot. Check the log, or record for longer."
    ),
    remedy_for_bound="Check the robot's dimensions and limits, and the log's units and clocks.",
)

_ON_A_BOUND = 0.02  # of the way from it to the nominal value
_FEWEST_CHANGES = 1.9  # a start and a stop


def judge(
    fit: ForwardFit, rig: Rig, validation: Validation, held_out: Windows, speed_changes: float
) -> list[Finding]:
    """Judge a fit. `speed_changes` counts the log's changes of speed, in steps from rest to its fastest."""
    distance = _distance_driven(held_out, rig)
    strays = list(_straying_simulators(validation, distance))
    if not isinstance(fit, EnsembleFit):
        return verdict.judge(_CRITERIA, validation, distance) + strays
    bounds = _alarming_bounds(fit, rig)
    findings = verdict.judge(_CRITERIA, validation, distance, fit.unexplained or 0.0, bounds) + strays
    if speed_changes < _FEWEST_CHANGES:
        sentence = (
            "The commanded speed hardly changes, so the log cannot show how late or sluggish the robot is. "
            "Record several starts and stops."
        )
        findings.append(finding("too_steady", sentence))
    return findings


def _distance_driven(windows: Windows, rig: Rig) -> float:
    """In a mean window, by the robot's rim (m), so that turning on the spot counts."""
    steps = np.diff(windows.positions, axis=1)
    lengths = np.hypot(steps[..., 0], steps[..., 1]) + rig.spec.footprint_radius * abs(steps[..., 2])
    return float(lengths.sum(axis=1).mean())


def _alarming_bounds(fit: EnsembleFit, rig: Rig) -> Iterator[verdict.Bound]:
    table = WheeledModel(rig).all_parameters()
    for name, value in fit.parameters.items():
        row = table[name]
        for side in row.alarming:
            limit = row.low if side == "low" else row.high
            margin = _ON_A_BOUND * min(abs(row.nominal - limit), 5 * abs(limit))
            yield verdict.Bound(name, value, side, limit, margin, row.unit)


def _straying_simulators(validation: Validation, distance: float) -> Iterator[Finding]:
    for name, errors in validation["following"].items():
        if errors["position_error"] > verdict.NEGLIGIBLE * distance:
            sentence = (
                f"The {name} simulator cannot follow the fitted model, and strays by {in_words(errors)} "
                "in 2 s. Raise robot.max_acceleration and robot.friction."
            )
            yield finding("cannot_follow", sentence)
