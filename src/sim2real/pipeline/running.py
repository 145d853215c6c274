"""`run`: every stage in turn, going on from wherever it stopped."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from sim2real.config import Config, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.core.ownership import claim_file, claim_files, claim_folder, set_aside
from sim2real.core.seeds import derive
from sim2real.embodiments.base import log_source
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import FILE as GROUNDING_FILE
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import sentences_on_misses
from sim2real.learning.selection import merit, merit_of
from sim2real.logs.marker import check_source, is_of_standin, source_of
from sim2real.logs.runs import digest_of
from sim2real.pipeline import folders
from sim2real.pipeline.admission import Refused
from sim2real.pipeline.environments import Where
from sim2real.pipeline.evaluation import evaluate_with
from sim2real.pipeline.folders import StrPath, round_folder
from sim2real.pipeline.kept_settings import as_begun
from sim2real.pipeline.policies import open_trained
from sim2real.pipeline.real_results import policy_digest
from sim2real.pipeline.recording import record_with
from sim2real.pipeline.reporting import report
from sim2real.pipeline.results import Evaluation, RunResult, TrainResult
from sim2real.pipeline.resuming import check_backup, check_unchanged
from sim2real.pipeline.shortcomings import check_has_its_cost
from sim2real.pipeline.training import train_with
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE, TRAINING_FILES, RunFolder

log = logging.getLogger(__name__)

_BEYOND_THE_DATA = 0.15  # of a policy's commands
_READ_BY_GROUNDING = ("grounding.", "log.", "real.pose.")
_READ_BY_TRAINING = ("train.", "sim.", "real.guard.")


def run(config: Config, out: StrPath, before_moving: Callable[[], None], force: bool = False) -> RunResult:
    """Record, ground, train and evaluate, skipping each stage whose result is already in `out`.

    Each result names what it was made from. If that has changed, it is moved to `superseded` and made again.
    `force` runs policies that a live robot would be refused.
    """
    embodiment = embodiment_of(config)
    if config.train.target == "real":
        raise InputError("`run` trains in the simulator; train.target: real is for `train`")
    if config.task.robots > 1 and embodiment.real.is_live and config.run.episodes:
        raise InputError("a live fleet is deployed a robot at a time, so `run` needs run.episodes: 0")
    embodiment.own_code.check()  # before a recording is spent on it
    folder = RunFolder(as_path(out))
    if not folders.holds_a_run(folder.path):
        check_has_its_cost(config)
    with claim_folder(folder.path, (CONFIG_FILE, folders.RESULTS_FILE, folders.REPORT_FILE)):
        config = as_begun(config, folder)
        _check_folder(config, folder)
        stages = _Stages(config, folder.path, before_moving, force)
        results = stages.rounds()
        if config.run.compare:
            with _unless_refused("There is no result without grounding"):
                results["ungrounded"] = stages.train_and_evaluate(folder.path / "ungrounded", None, None)
        folders.RESULTS.write_json(folder.path / folders.RESULTS_FILE, results)
        results["report"] = report([folder.path])["file"]
        return results


@contextmanager
def _unless_refused(outcome: str) -> Iterator[None]:
    """Only warn of a refusal, since a run has a result without its comparison or a further round."""
    try:
        yield
    except Refused as refusal:
        log.warning("%s: %s", outcome, refusal)


def _check_folder(config: Config, folder: RunFolder) -> None:
    """Raise `InputError` unless the run may go on in this folder.

    A key may change until a stage that reads it has stored its result, so no drive is wasted.
    """
    if folder.has_backup:
        raise InputError(f"{folder.path} belongs to `train`; choose another folder")
    if folders.holds_seeds(folder.path):
        raise InputError(f"{folder.path} belongs to `train --seeds`; choose another folder")
    if (folder.path / GROUNDING_FILE).exists() and not folders.holds_a_run(folder.path):
        raise InputError(f"{folder.path} belongs to `ground`; choose another folder")
    for partial in folder.path.glob("round-*/recording.partial"):
        if not is_of_standin(source_of(partial)):
            check_source(partial, log_source(config))
    for grounding in folder.path.glob("round-*/grounding"):
        claim_file(grounding / GROUNDING_FILE)
    trainings = [*folder.path.glob("round-*/training"), folder.path / "ungrounded"]
    for training in trainings:
        claim_files(training, (*TRAINING_FILES, folders.EVALUATION_FILE))
    backups = list(filter(None, (RunFolder(path).load_backup() for path in trainings)))
    is_grounded = any(folder.path.glob(f"round-*/grounding/{GROUNDING_FILE}"))
    free = (() if backups else _READ_BY_TRAINING) + (() if is_grounded else _READ_BY_GROUNDING)
    if (backups or is_grounded or any(folder.path.glob("round-*/recording"))) and folder.has_config:
        check_unchanged(load_config(folder.path / CONFIG_FILE), config, folder, free)
    for backup in backups:
        check_backup(backup, config, folder)


@dataclass(frozen=True)
class _Stages:
    config: Config
    folder: Path
    before_moving: Callable[[], None]
    force: bool

    def rounds(self) -> RunResult:
        """The best round's results."""
        settings = self.config.run
        limit = self.config.train.cost_limit
        speeds_up = embodiment_of(self.config).speeds_up_in_rounds
        best = self.round(1)
        reason = ""
        for number in range(2, settings.rounds + settings.further_rounds + 1):
            if number > settings.rounds:
                if not (settings.episodes and _reason_to_go_on(best["grounded"])):
                    break
                reason = _reason_to_go_on(best["grounded"])
                log.info("Taking a further round, since %s", reason)
            objection = _reason_not_to_speed_up(best["grounded"]) if speeds_up else ""
            if objection:
                best["warnings"].append(f"It went no faster after round {best['round']}, since {objection}.")
                log.warning("%s", best["warnings"][-1])
                break
            latest = best
            with _unless_refused(f"Round {number} is not finished"):
                latest = self.round(number)
            if merit_of(latest["grounded"], limit) <= merit_of(best["grounded"], limit):
                if _is_as_good(latest["grounded"], best["grounded"], limit):
                    best = latest  # whose grounding has seen the policy itself
                log.info("Round %d did no better, and round %d stands", number, best["round"])
                break
            best = latest
        if reason:
            best["further_round"] = reason
        return best

    def round(self, number: int) -> RunResult:
        here = round_folder(self.folder, number)
        last_policy = round_folder(self.folder, number - 1) / "training" if number > 1 else None
        self.record(here / "recording", last_policy)
        self._write_config()
        logs = [round_folder(self.folder, n + 1) / "recording" for n in range(number)]
        grounding = self.ground(here / "grounding", logs)
        scores = self.train_and_evaluate(here / "training", grounding, last_policy)
        return {
            "round": number,
            "grounding": embodiment_of(self.config).grounder.describe(grounding),
            "grounded": scores,
            "warnings": scores["warnings"],
        }

    def record(self, out: Path, policy: Path | None) -> None:
        if out.exists():
            return
        config = self.config
        partial = out.with_suffix(".partial")
        if is_of_standin(source_of(partial)):  # its drive can be had again, and the same
            shutil.rmtree(partial)
        elif partial.exists() and not embodiment_of(config).real.is_live:
            self._set_aside(partial, "nothing says which robot it is of")

        def before_moving(_: Config) -> None:
            self.before_moving()
            self._write_config()
            log.info("Recording %.0f s", seconds)

        seconds = config.record.seconds - self._seconds_in(partial)
        if seconds > 0:
            if policy:
                config = load_config(config, {"seed": derive(config.seed, out.parent.name)})
            record_with(config, partial, seconds, policy, force=self.force, before_moving=before_moving)
        partial.rename(out)

    def ground(self, out: Path, logs: list[Path]) -> Grounding:
        digests = list(map(digest_of, logs))
        kept = folders.own_grounding(self.config, out)
        if kept and kept.logs in (digests, []):  # an older one names none
            return kept
        log.info("Grounding the simulator")
        grounder = embodiment_of(self.config).grounder
        earlier = folders.own_grounding(self.config, logs[-2].with_name(out.name)) if len(logs) > 1 else None
        grounding = grounder.ground_further(logs, earlier) if earlier else grounder.ground(logs)
        grounding = grounding.model_copy(update={"logs": digests})
        if kept:
            self._set_aside(out, "its recording has changed")
        grounding.save(out)
        return grounding

    def train_and_evaluate(
        self, out: Path, grounding: Grounding | None, start_from: Path | None
    ) -> Evaluation:
        config = self.config
        path = out / folders.EVALUATION_FILE
        backup = RunFolder(out).load_backup()
        episodes = config.run.episodes
        if backup and backup["grounding"] != (grounding and grounding.identity):
            self._set_aside(out, "its grounding has changed")
        elif not backup and (out / POLICY_FILE).exists():
            self._set_aside(out, "its backup is gone")
        trained = train_with(config, out, grounding, start_from=start_from)
        result = open_trained(out, None)
        made_from = {"policy": policy_digest(out, result.policy), "episodes": episodes}
        stored = folders.EVALUATION.read_json(path) if path.exists() else None
        if stored and _is_current(stored, trained, made_from):
            warnings = trained["warnings"] + (sentences_on_misses(stored) if episodes else [])
            added_since = {"warnings": warnings, "overrides": {}}
            return cast(Evaluation, added_since | stored)

        log.info("Evaluating the %s policy", "grounded" if grounding else "ungrounded")
        on: Where = "real" if episodes else "sim"
        scores = evaluate_with(
            result,
            on,
            episodes or None,
            before_moving=lambda _: self.before_moving(),
            store=False,
            force=self.force,
        )
        scores["steps"] = trained["steps"]
        scores["made_from"] = made_from
        if path.exists():
            self._set_aside(path, "it is of another policy, or of other episodes")
        folders.EVALUATION.write_json(path, scores)
        return scores

    def _write_config(self) -> None:
        RunFolder(self.folder).write_config(self.config.to_yaml())

    def _set_aside(self, stale: Path, why: str) -> None:
        (self.folder / folders.RESULTS_FILE).unlink(missing_ok=True)
        set_aside(stale, why, self.folder)

    def _seconds_in(self, path: Path) -> float:
        try:
            return embodiment_of(self.config).grounder.seconds_in(path)
        except InputError:  # nothing yet, or too little to read
            return 0.0


def _is_as_good(latest: Evaluation, best: Evaluation, limit: float | None) -> bool:
    """Whether it is within its limits, and behind by no more than chance."""
    least, _ = best.get("return_interval") or (best["return"], None)
    return merit_of(latest, limit) >= merit(least, 0, limit)


def _reason_to_go_on(result: Evaluation) -> str:
    """What shows that a recording of the policy itself would mend its simulator; or nothing."""
    forecast = result.get("forecast", {})
    outside = forecast.get("commands_outside_data", 0.0)
    if outside > _BEYOND_THE_DATA:
        return f"{outside:.0%} of the policy's commands go beyond what was recorded"
    for miss in result.get("misses", []):
        is_worse = result["cost"] > forecast["cost"][1] or result["return"] < forecast["return"][0]
        if miss["cause"] == "model" and is_worse:
            return (
                f"the {miss['measure']} missed its forecast, and the model is wrong where the policy drives"
            )
    return ""


def _reason_not_to_speed_up(result: Evaluation) -> str:
    forecast = result.get("forecast", {})
    if "cost" not in forecast:
        return "the policy has no forecast"
    if result["cost_limit"] is not None and result["cost"] > max(result["cost_limit"], forecast["cost"][0]):
        return "the policy was over its cost limit"
    return ""


def _is_current(stored: dict[str, Any], trained: TrainResult, made_from: dict[str, Any]) -> bool:
    episodes = 0 if stored["played_on"] == "simulator" else stored["episodes"]
    named = stored.get("made_from", made_from | {"episodes": episodes})  # an older one names no policy
    return bool(stored["steps"] == trained["steps"] and named == made_from)
