"""`run`: every stage in turn, going on from wherever it stopped."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from sim2real.config import Config, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.core.seeds import derive
from sim2real.embodiments import embodiment_of
from sim2real.grounding.grounding import FILE as GROUNDING_FILE
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import outside_forecast
from sim2real.learning.selection import merit
from sim2real.pipeline import folders
from sim2real.pipeline.environments import Where
from sim2real.pipeline.evaluation import evaluate_with
from sim2real.pipeline.folders import StrPath, round_folder
from sim2real.pipeline.grounding import ground
from sim2real.pipeline.recording import record
from sim2real.pipeline.reporting import report
from sim2real.pipeline.results import Evaluation, RunResult
from sim2real.pipeline.resuming import as_begun, check_unchanged
from sim2real.pipeline.training import train_with
from sim2real.runs.folder import CONFIG_FILE, RunFolder

log = logging.getLogger(__name__)


def run(config: Config, out: StrPath, before_moving: Callable[[], None]) -> RunResult:
    """Record, ground, train and evaluate, skipping each stage whose result is already in `out`."""
    real = embodiment_of(config).real
    if config.train.target == "real":
        raise InputError("`run` trains in the simulator; train.target: real is for `train`")
    if config.task.robots > 1 and real.is_live and config.run.episodes:
        raise InputError("a live fleet is deployed a robot at a time, so `run` needs run.episodes: 0")
    folder = RunFolder(as_path(out))
    with folder.locked():
        config = as_begun(config, folder)
        _check_folder(config, folder)
        folder.write_config(config.to_yaml())
        stages = _Stages(config, folder.path, before_moving)
        results = stages.rounds()
        if config.run.compare:
            results["ungrounded"] = stages.train_and_evaluate(folder.path / "ungrounded", None, None)
        folders.RESULTS.write_json(folder.path / folders.RESULTS_FILE, results)
        results["report"] = report([folder.path])["file"]
        return results


def _check_folder(config: Config, folder: RunFolder) -> None:
    """A key may change until a stage that reads it has stored its result, so no drive is wasted."""
    if folder.has_backup:
        raise InputError(f"{folder.path} belongs to `train`; choose another folder")
    first, free = round_folder(folder.path, 1), list[str]()
    if not RunFolder(first / "training").has_backup:
        free += ["train.", "sim.", "run.", "real.guard."]
    if not (first / "grounding" / GROUNDING_FILE).exists():
        free += ["grounding."]
    if (first / "recording").exists():
        check_unchanged(load_config(folder.path / CONFIG_FILE), config, folder, tuple(free))


@dataclass(frozen=True)
class _Stages:
    config: Config
    folder: Path
    before_moving: Callable[[], None]

    def rounds(self) -> RunResult:
        """The best round's results."""

        def rank(result: RunResult) -> tuple[float, float]:
            scores = result["grounded"]
            return merit(scores["return"], scores["cost"], self.config.train.cost_limit)

        best = self.round(1)
        for number in range(2, self.config.run.rounds + 1):
            if rank(latest := self.round(number)) <= rank(best):
                log.info("Round %d did no better, so round %d stands", number, number - 1)
                break
            best = latest
        return best

    def round(self, number: int) -> RunResult:
        here = round_folder(self.folder, number)
        last_policy = round_folder(self.folder, number - 1) / "training" if number > 1 else None
        self.record(here / "recording", last_policy)
        if not (here / "grounding" / GROUNDING_FILE).exists():
            log.info("Grounding the simulator")
            logs = [round_folder(self.folder, n + 1) / "recording" for n in range(number)]
            ground(self.config, logs, here / "grounding")
        grounding = folders.load_grounding(self.config, here / "grounding")
        assert grounding
        scores = self.train_and_evaluate(here / "training", grounding, last_policy)
        return {
            "round": number,
            "grounding": embodiment_of(self.config).describe(grounding),
            "grounded": scores,
            "warnings": scores["warnings"],
        }

    def record(self, out: Path, policy: Path | None) -> None:
        if out.exists():
            return
        config, partial = self.config, out.with_suffix(".partial")
        if not embodiment_of(config).real.is_live:  # its drive can be had again, and the same
            shutil.rmtree(partial, ignore_errors=True)
        if (seconds := config.record.seconds - self._seconds_in(partial)) > 0:
            self.before_moving()
            log.info("Recording %.0f s", seconds)
            if policy:
                config = load_config(config, {"seed": derive(config.seed, out.parent.name)})
            record(config, partial, seconds, policy)
        partial.rename(out)

    def train_and_evaluate(
        self, out: Path, grounding: Grounding | None, start_from: Path | None
    ) -> Evaluation:
        config, path = self.config, out / folders.EVALUATION_FILE
        trained, episodes = train_with(config, out, grounding, start_from=start_from), config.run.episodes
        if path.exists() and (stored := folders.EVALUATION.read_json(path))["steps"] == trained["steps"]:
            warnings = trained["warnings"] + (outside_forecast(stored) if episodes else [])
            return cast(
                Evaluation, {"warnings": warnings, "overrides": {}} | stored
            )  # an older one has neither

        log.info("Evaluating the %s policy", "grounded" if grounding else "ungrounded")
        on: Where = "real" if episodes else "sim"
        result = evaluate_with(
            out, on, episodes or None, before_moving=lambda _: self.before_moving(), store=False
        )
        result["steps"] = trained["steps"]
        folders.EVALUATION.write_json(path, result)
        return result

    def _seconds_in(self, path: Path) -> float:
        try:
            return embodiment_of(self.config).seconds_in(path)
        except InputError:  # nothing yet, or too little to read
            return 0.0
