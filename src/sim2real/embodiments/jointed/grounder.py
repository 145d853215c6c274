"""A jointed robot's logs and groundings, under a config."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.config import JointedConfig
from sim2real.core.arrays import Array
from sim2real.grounding.findings import finding
from sim2real.grounding.grounder import Grounder, summary
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors, GroundResult
from sim2real.jointed.grounding import findings, procedure
from sim2real.jointed.grounding.coverage import Coverage
from sim2real.jointed.grounding.fitting import ActuatorFit, fit_of, measured_fit_of
from sim2real.jointed.grounding.noise import encoder_noise
from sim2real.jointed.grounding.windows import Replayer, joint_error
from sim2real.jointed.logs import first_contacts
from sim2real.jointed.parameters import PARAMETERS, Values, nominal
from sim2real.jointed.recording import Envelope, signals_for
from sim2real.jointed.rig import JointRig
from sim2real.jointed.state import JointState
from sim2real.logs.recording import Recording

_PARTING = 2.5  # times the held-out error
_PLAIN_SPREAD = 0.004  # rad


class JointedGrounder(Grounder):
    fits = dict.fromkeys(procedure.METHODS, ActuatorFit)

    def __init__(self, config: JointedConfig, rig: JointRig) -> None:
        self.config = config
        self.rig = rig

    def seconds_in(self, log: Path) -> float:
        return sum(run.seconds for run in self.read(log)) - first_contacts.seconds_in(log)

    def read(self, log: Path) -> list[Recording]:
        from sim2real.jointed.logs.reader import read_logs

        return read_logs(log, self.rig, self.config.real.topics, self.config.log)

    def keys(self) -> dict[str, Any]:
        return procedure.motion_keys(self.rig)

    def ground(self, logs: list[Path]) -> Grounding:
        return self._of_motors([run for log in logs for run in self.read(log)], logs)

    def free_motion(self, log: Path, grounding: Grounding | None) -> list[Recording]:
        """A log's runs, with breaks wherever the robot may be touching something."""
        return self.read(log)

    def _of_motors(self, recordings: list[Recording], logs: list[Path]) -> Grounding:
        config = self.config
        grounding = procedure.ground(recordings, self.rig, config.sim, config.grounding, config.seed)
        grounding = self._with_what_is_unsure(grounding, self.rig.over_its_objects, self._envelope)
        failures = first_contacts.doubts(logs, self.rig.digest)
        return grounding.with_findings(finding("first_contact", sentence) for sentence in failures)

    @property
    def _envelope(self) -> Envelope:
        task = self.config.task
        return Envelope(task.spread, task.max_speed, task.max_effort, self.config.record.clearance)

    def _with_what_is_unsure(self, grounding: Grounding, rig: JointRig, envelope: Envelope) -> Grounding:
        """The joints whose members part ways under new test signals, by more than the fit errs."""
        fit = measured_fit_of(grounding)
        if not (fit and fit.members):
            return grounding
        signals, _ = signals_for(rig, envelope, self.config.seed, fit.members)
        errors = [own["grounded"] for own in grounding.validation["by_joint"].values()]
        is_unsure = signals.disagreement() > np.maximum(
            _PARTING * np.array(errors), _PLAIN_SPREAD * rig.radian
        )
        unsure = np.array(rig.tree.names)[is_unsure].tolist()
        return grounding.with_forward(fit.model_copy(update={"unsure": unsure}))

    def describe(self, grounding: Grounding) -> GroundResult:
        values = self.values(grounding)[0]
        result = summary(grounding, Coverage(*grounding.coverage).seconds[0])
        result["joints"] = findings.by_joint(values, self.rig)
        result["sensors"] = grounding.sensors
        result["units"] = findings.units(self.rig) | {"position_noise": "rad"}
        result["meanings"] = {name: row.meaning for name, row in PARAMETERS.items()}
        result["meanings"]["position_noise"] = "The scatter of each position."
        result["advice"] = self.advice_on_data(grounding)
        if "by_joint" in grounding.validation:
            result["joint_errors"] = grounding.validation["by_joint"]
        fit = fit_of(grounding)
        if fit:
            result["advice"] += findings.advice(fit, self.rig)
            if fit.intervals:
                result["intervals"] = findings.intervals_by_joint(fit, self.rig)
                result["unsure"] = fit.unsure
                result["unshown"] = findings.unshown_by_joint(fit, self.rig)
        return result

    def replay(self, log: Path, grounding: Grounding | None) -> Errors:
        replayer = Replayer(self.rig, self.config.sim, self.free_motion(log, grounding))
        windows = replayer.cut()
        return {
            "joint_error": joint_error(replayer.errors(self.values(grounding)[:1], windows)),
            "windows": len(windows.starts),
        }

    def values(self, grounding: Grounding | None) -> list[Values]:
        """The joints' parameters: those of the fit, and then those of each of its members."""
        fit = fit_of(grounding)
        return fit.for_gains_of(self.rig) if fit else [nominal(self.rig)]

    def trunk(self, grounding: Grounding | None) -> Values:
        """The parameters of a floating base."""
        return {}

    def objects(self, grounding: Grounding | None, count: int) -> Values:
        """The parameters of any objects, for so many robots."""
        return {}

    def estimate(self, grounding: Grounding | None) -> Values:
        """The likeliest robot: the fit's joints, and any trunk."""
        return self.values(grounding)[0] | self.trunk(grounding)

    def members(self, grounding: Grounding) -> list[Grounding]:
        fit = measured_fit_of(grounding)
        if not fit:
            return []
        alone = [
            fit.model_copy(update={"values": each, "members": []}) for each in (fit.values, *fit.members)
        ]
        return [grounding.with_forward(each) for each in alone]

    def delay(self, grounding: Grounding) -> float:
        return float(self.values(grounding)[0]["delay"].max()) if measured_fit_of(grounding) else 0.0

    def outside_data(self, grounding: Grounding, count: int) -> Callable[[JointState, Array], float]:
        coverage = Coverage(*grounding.coverage)
        return lambda state, commands: coverage.outside(state, self.rig)

    def sensors_in(self, log: Path) -> dict[str, float]:
        return encoder_noise(self.read(log), self.rig)

    def advice_on_data(self, grounding: Grounding) -> list[str]:
        return Coverage(*grounding.coverage).advice(self.rig)
