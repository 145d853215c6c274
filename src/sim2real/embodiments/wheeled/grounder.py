"""A wheeled robot's logs and groundings, under a config."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from sim2real.config import Config
from sim2real.core.arrays import Array
from sim2real.core.robot import Robot
from sim2real.grounding.findings import finding
from sim2real.grounding.grounder import Grounder, summary
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors, GroundResult
from sim2real.logs.recording import Recording
from sim2real.safety.settings import GuardSettings
from sim2real.tasks.wheeled import Task
from sim2real.wheeled.grounding import procedure, replay
from sim2real.wheeled.grounding.coverage import Coverage, Novelty
from sim2real.wheeled.grounding.ensemble import JITTER, TIMEOUT, EnsembleFit
from sim2real.wheeled.grounding.forward import ForwardFit
from sim2real.wheeled.grounding.methods import FITS
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.response import response_time
from sim2real.wheeled.live.rules import UNMEASURED_RESPONSE
from sim2real.wheeled.logs.cleaning import only_driving
from sim2real.wheeled.rig import Rig, RobotState
from sim2real.wheeled.sensing import DESCRIBED, SensorFit
from sim2real.wheeled.simulators.factory import Simulators


class WheeledGrounder(Grounder):
    fits = FITS

    def __init__(self, config: Config, rig: Rig, task: Task, simulators: Simulators, backend: str) -> None:
        """`backend` is the simulator that groundings are validated on."""
        self.config = config
        self.rig = rig
        self._task = task
        self._simulators = simulators
        self._backend = backend

    def seconds_in(self, log: Path) -> float:
        return sum(recording.seconds for recording in self.read(log))

    def read(self, log: Path) -> list[Recording]:
        return [only_driving(run, self.config.spec) for run in self.logged(log)]

    def logged(self, log: Path) -> list[Recording]:
        from sim2real.wheeled.logs.reader import logged_runs

        config = self.config
        return logged_runs(log, config.spec, config.real.topics, config.log, config.real.pose)

    def keys(self) -> dict[str, Any]:
        return procedure.motion_keys(self.rig)

    def ground(self, logs: list[Path]) -> Grounding:
        from sim2real.wheeled.logs.checks import Keys, check_runs

        logged = [run for log in logs for run in self.logged(log)]
        suspicions = check_runs(logged, self.rig.drive, Keys(self.config.real.pose, self.config.log))
        recordings = [only_driving(run, self.config.spec) for run in logged]
        grounding = procedure.ground(
            recordings, self._simulators, self._backend, self.config.grounding, self.config.seed
        )
        sensors = self._sensors(recordings) if grounding.forward else {}
        grounding = grounding.model_copy(update={"sensors": sensors})
        return grounding.with_findings(finding("suspicious_log", sentence) for sentence in suspicions)

    def sensors_in(self, log: Path) -> dict[str, float]:
        return self._sensors(self.read(log))

    def _sensors(self, recordings: list[Recording]) -> dict[str, float]:
        """Measure the sensors, taking each figure from the longest run that shows it."""
        from sim2real.wheeled.grounding.sensors import measure
        from sim2real.wheeled.logs.scans import read_scans

        real = self.config.real
        found: dict[str, float] = {}
        for run in sorted(recordings, key=lambda run: -run.seconds):
            found = measure(run, read_scans(Path(run.name), self.config.spec, real.topics, real.pose)) | found
            if "scan_rate" in found:
                break
        return found

    def describe(self, grounding: Grounding) -> GroundResult:
        fit = grounding.forward
        table = WheeledModel(self.rig).all_parameters() | {"command_timeout": TIMEOUT, "jitter": JITTER}
        described = {name: (row.unit, row.meaning) for name, row in table.items()} | DESCRIBED
        result = summary(grounding, grounding.coverage.sum())
        result["sensors"] = grounding.sensors
        result["units"] = {name: unit for name, (unit, _) in described.items()}
        result["meanings"] = {name: meaning for name, (_, meaning) in described.items()}
        result["following"] = grounding.validation.get("following", {})
        result["advice"] = self.advice_on_data(grounding)
        if isinstance(fit, EnsembleFit):
            result["parameters"] = fit.described
        return result

    def replay(self, log: Path, grounding: Grounding | None) -> Errors:
        backend = self._backend
        period = 1 / self.config.task.rate
        fit = grounding.forward if grounding and isinstance(grounding.forward, ForwardFit) else None

        def simulator(count: int) -> Robot:
            return self._simulators.grounded(
                self._simulators.bare(backend, count), backend, grounding, stochastic=False
            )

        # An older grounding is scored as it always was.
        in_step = fit.exact if fit else True
        timeout = fit.command_timeout if fit else None
        runs = [run.timed_out(timeout).resampled(replay.SAMPLING, in_step) for run in self.read(log)]
        windows = replay.cut(runs, period, replay.history_for(fit, period))
        errors = replay.errors(replay.play(simulator, windows), windows.positions)
        return errors | {"windows": len(windows.positions)}

    def measured(self, grounding: Grounding) -> dict[str, Any]:
        return measured_for_guard(grounding, self._task, self.config.real.guard)

    def delay(self, grounding: Grounding) -> float:
        fit = grounding.forward
        if not isinstance(fit, EnsembleFit):
            return 0.0
        found = fit.described
        return found["delay"] + max(0.0, found.get("turn_delay", 0)) + found.get("jitter", 0)

    def members(self, grounding: Grounding) -> list[Grounding]:
        fit = grounding.forward
        if not isinstance(fit, EnsembleFit):
            return []
        return [grounding.with_forward(member) for member in fit.members()]

    def outside_data(self, grounding: Grounding, count: int) -> Callable[[RobotState, Array], float]:
        assert isinstance(grounding.forward, EnsembleFit)
        return Novelty(Coverage(self.rig.drive, grounding.coverage), grounding.forward, self.rig, count)

    def advice_on_data(self, grounding: Grounding) -> list[str]:
        return Coverage(self.rig.drive, grounding.coverage).advice(*self._task.command_bounds)


def measured_for_guard(grounding: Grounding, task: Task, guard: GuardSettings) -> dict[str, Any]:
    fit = grounding.forward
    if not isinstance(fit, EnsembleFit):
        return {}
    seconds = response_time(fit.described, float(task.command_high[0]), guard.deceleration)
    if grounding.verdict == "doubtful":  # it may make the guard more careful, and never less
        seconds = max(UNMEASURED_RESPONSE, seconds)
    return {"response_time": seconds, "scan_lag": SensorFit(**grounding.sensors).scan_lag}
