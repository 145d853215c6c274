"""From recordings to a validated grounding."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from sim2real.core.robot import Robot
from sim2real.core.seeds import derive
from sim2real.core.threads import tuned_numpy
from sim2real.grounding import verdict
from sim2real.grounding.grounding import Grounding, Validation
from sim2real.grounding.results import in_words
from sim2real.grounding.settings import GroundingSettings
from sim2real.logs.recording import Recording
from sim2real.wheeled.grounding import replay
from sim2real.wheeled.grounding.coverage import Coverage
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.examples import WheeledExamples
from sim2real.wheeled.grounding.forward import ForwardFit
from sim2real.wheeled.grounding.methods import fit_forward
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.windows import Windows
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.simulators.factory import Simulators

_MOST_VALIDATED, _SHOWN = 96, 8  # held-out windows
_SLIGHT = 0.03  # an error of this share of the distance driven is no matter


@tuned_numpy()
def ground(
    recordings: list[Recording], simulators: Simulators, backend: str, settings: GroundingSettings, seed: int
) -> Grounding:
    """Fit the forward model, and validate it on the simulator `backend`."""
    rig, model = simulators.rig, WheeledModel(simulators.rig)
    examples = WheeledExamples(recordings, rig, settings.held_out)
    validated, final = fit_forward(examples, model, settings, derive(seed, "forward"))
    timeout = validated.command_timeout if validated else None
    held_out = examples.held_out(replay.history_for(validated, rig.period), timeout, _MOST_VALIDATED)
    if isinstance(validated, EnsembleFit) and final:
        trust = {"trust": _best_trust(validated, model, held_out)}
        validated = validated.model_copy(update=trust)
        final = final.model_copy(update=trust)

    candidate = Grounding(
        method=settings.method,
        fitted_for=motion_keys(rig),
        forward=validated,
        inverses={},
        coverage=Coverage.of([run.timed_out(timeout) for run in recordings], rig.drive, rig.period).seconds,
        validation={"ungrounded": {}, "grounded": {}},
    )
    validation = _validate(candidate, simulators, backend, held_out)
    warnings = [*_doubts_of_replay(validation, held_out, rig)] if final else []
    if isinstance(final, EnsembleFit):
        warnings += [
            *verdict.too_steady(examples.speed_changes()),
            *verdict.pinned(final.parameters, model.all_parameters()),
            *verdict.unexplained(final.unexplained or 0),
        ]
    return candidate.model_copy(update={"forward": final, "validation": validation, "warnings": warnings})


def motion_keys(rig: Rig) -> dict[str, object]:
    """The config keys that decide how a simulator moves."""
    keys = rig.spec.dotted().items()
    idle = "name", "lidar", "urdf", "footprint", "base_link"
    moving = {f"robot.{key}": value for key, value in keys if key.partition(".")[0] not in idle}
    return moving | {"task.rate": round(1 / rig.period, 6)}


def _best_trust(fit: EnsembleFit, model: WheeledModel, held_out: Windows) -> float:
    def error(trust: float) -> float:
        paths = replay.predict(fit.model_copy(update={"trust": trust}), model, held_out)
        return replay.errors(paths, held_out.positions)["position_error"]

    return min((0.5, 1.0), key=error)  # with less, a fit that is a little wrong would start far off


def _validate(grounding: Grounding, simulators: Simulators, backend: str, held_out: Windows) -> Validation:
    """This also gives the grounding each simulator's inverse model."""

    def grounded(each: str, count: int) -> Robot:
        return simulators.grounded(simulators.bare(each, count), each, grounding, stochastic=False)

    before = replay.play(partial(simulators.bare, backend), held_out)
    after = {
        each: replay.play(partial(grounded, each), held_out) for each in dict.fromkeys(["planar", backend])
    }
    shown = np.linspace(0, len(before) - 1, min(len(before), _SHOWN)).astype(int)
    validation: Validation = {
        "ungrounded": replay.errors(before, held_out.positions),
        "grounded": replay.errors(after[backend], held_out.positions),
        "paths": {
            "ungrounded": before[shown],
            "grounded": after[backend][shown],
            "real": held_out.positions[shown],
        },
    }
    if isinstance(grounding.forward, ForwardFit):
        predicted = replay.predict(grounding.forward, WheeledModel(simulators.rig), held_out)
        validation["following"] = {each: replay.errors(paths, predicted) for each, paths in after.items()}
    return validation


def _doubts_of_replay(validation: Validation, held_out: Windows, rig: Rig) -> Iterator[str]:
    before, after = validation["ungrounded"], validation["grounded"]
    steps = np.diff(held_out.positions, axis=1)
    by_its_rim = np.hypot(steps[..., 0], steps[..., 1]) + rig.spec.footprint_radius * abs(steps[..., 2])
    slight = _SLIGHT * by_its_rim.sum(axis=1).mean()
    if after["position_error"] > max(slight, 0.95 * before["position_error"]):
        yield (
            f"Grounding does not help: the held-out error is {in_words(after)} with it, and "
            f"{in_words(before)} without. Check the log, or record for longer."
        )
    for name, errors in validation["following"].items():
        if errors["position_error"] > slight:
            yield (
                f"The {name} simulator cannot follow the fitted model, and strays by {in_words(errors)} "
                "in 2 s. Raise robot.max_acceleration and robot.friction."
            )
