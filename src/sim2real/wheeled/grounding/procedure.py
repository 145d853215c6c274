"""From recordings to a validated grounding."""

from functools import partial
from typing import Protocol

from sim2real.core.robot import Robot, Simulator
from sim2real.core.seeds import derive
from sim2real.core.threads import tuned_numpy
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.settings import GroundingSettings
from sim2real.grounding.validation import Validation, validate
from sim2real.logs.recording import Recording
from sim2real.wheeled.grounding import findings, replay
from sim2real.wheeled.grounding.coverage import Coverage
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.examples import WheeledExamples
from sim2real.wheeled.grounding.forward import ForwardFit
from sim2real.wheeled.grounding.handling import reached_in
from sim2real.wheeled.grounding.methods import fit_forward
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.windows import Windows
from sim2real.wheeled.rig import Rig

_MOST_VALIDATED = 96  # held-out windows
_SHOWN = 8  # of those


class Simulators(Protocol):
    """Makes the simulators that a fit is validated on."""

    @property
    def rig(self) -> Rig: ...

    def bare(self, backend: str, count: int) -> Simulator: ...

    def grounded(
        self, simulator: Simulator, backend: str, grounding: Grounding, stochastic: bool
    ) -> Robot: ...


@tuned_numpy()
def ground(
    recordings: list[Recording], simulators: Simulators, backend: str, settings: GroundingSettings, seed: int
) -> Grounding:
    """Fit the forward model, and validate it on the simulator `backend`."""
    rig = simulators.rig
    model = WheeledModel(rig)
    examples = WheeledExamples(recordings, rig, settings.held_out)
    validated, final = fit_forward(examples, model, settings, derive(seed, "forward"))
    timeout = validated.command_timeout if validated else None
    held_out = examples.held_out(replay.history_for(validated, rig.period), timeout, _MOST_VALIDATED)
    if isinstance(validated, EnsembleFit) and final:
        trust = {"trust": _best_trust(validated, model, held_out)}
        validated = validated.model_copy(update=trust)
        final = final.model_copy(update=trust)
        if rig.drive.steered_wheels:
            final = final.model_copy(update={"reached": reached_in(recordings)})

    candidate = Grounding(
        method=settings.method,
        fitted_for=motion_keys(rig),
        forward=validated,
        inverses={},
        coverage=Coverage.of([run.timed_out(timeout) for run in recordings], rig.drive, rig.period).seconds,
        validation={"ungrounded": {}, "grounded": {}},
    )
    validation = _validate(candidate, simulators, backend, held_out)
    grounding = candidate.model_copy(update={"forward": final, "validation": validation})
    if final is None:
        return grounding
    return grounding.with_findings(findings.judge(final, rig, validation, held_out, examples.speed_changes()))


def motion_keys(rig: Rig) -> dict[str, object]:
    """The config keys that decide how a simulator moves."""
    keys = rig.spec.dotted().items()
    idle = "name", "lidar", "urdf", "footprint", "base_link"
    moving = {f"robot.{key}": value for key, value in keys if key.partition(".")[0] not in idle}
    return moving | {"task.rate": round(1 / rig.period, 6)}


def _best_trust(fit: EnsembleFit, model: WheeledModel, held_out: Windows) -> float:
    """The `trust` in a measured velocity with which the held-out windows are best replayed."""

    def error(trust: float) -> float:
        paths = replay.predict(fit.model_copy(update={"trust": trust}), model, held_out)
        return replay.errors(paths, held_out.positions)["position_error"]

    return min((0.5, 1.0), key=error)  # with less, a fit that is a little wrong would start far off


def _validate(grounding: Grounding, simulators: Simulators, backend: str, held_out: Windows) -> Validation:
    """Replay the held-out windows. This also gives the grounding each simulator's inverse model."""

    def grounded(each: str, count: int) -> Robot:
        return simulators.grounded(simulators.bare(each, count), each, grounding, stochastic=False)

    before = replay.play(partial(simulators.bare, backend), held_out)
    after = {
        each: replay.play(partial(grounded, each), held_out) for each in dict.fromkeys(["planar", backend])
    }
    validation = validate(held_out.positions, before, after[backend], replay.errors, _SHOWN)
    if isinstance(grounding.forward, ForwardFit):
        predicted = replay.predict(grounding.forward, WheeledModel(simulators.rig), held_out)
        validation["following"] = {each: replay.errors(paths, predicted) for each, paths in after.items()}
    return validation
