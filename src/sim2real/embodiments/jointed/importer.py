"""Imports, tries and diagnoses the policies of a robot on legs."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sim2real.config import JointedConfig
from sim2real.core.playing import Player
from sim2real.embodiments.interfaces import Imported, Importer
from sim2real.embodiments.jointed import trials
from sim2real.embodiments.jointed.simulation import LeggedSimulation
from sim2real.grounding.findings import Diagnosis, Finding
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.grounding.fitting import measured_fit_of
from sim2real.logs.marker import is_ours

if TYPE_CHECKING:
    from sim2real.runs.policy import Policy


class LeggedImporter(Importer):
    def __init__(self, config: JointedConfig, simulation: Callable[[], LeggedSimulation]) -> None:
        """`simulation` is not called to read a policy, whose stance and gains the config may still lack."""
        self._config = config
        self._simulation = simulation

    def read(self, file: Path, layout: Path | None) -> Imported:
        from sim2real.embodiments.jointed import importing

        if self._config.task.name != "walk":
            return super().read(file, layout)
        return importing.imported(self._config, file, layout)

    def trial(self, player: Player, grounding: Grounding | None) -> list[Finding]:
        return trials.layout_findings(self._simulation(), player, grounding)

    def margins(self, player: Player, grounding: Grounding) -> dict[str, float]:
        return trials.margins(self._simulation(), player, grounding) if self._config.task.layout else {}

    def diagnosis(self, policy: "Policy", log: Path, grounding: Grounding | None) -> Diagnosis:
        from sim2real.jointed.diagnosis.procedure import Case, diagnose

        grounder = self._simulation().grounder
        case = Case(
            rig=grounder.rig,
            sim=self._config.sim,
            values=grounder.estimate(grounding),
            is_grounded=measured_fit_of(grounding) is not None,
            layout=self._config.task.layout,
            player=policy.player,
            has_memory=policy.has_memory,
            was_run_by_us=is_ours(log),
        )
        return diagnose(case, grounder.read_with_velocities(log))
