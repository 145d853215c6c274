"""`run`: every stage in turn, going on from wherever it stopped."""

import json
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sim2real.config import Config, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import Format, write_atomically
from sim2real.grounding.grounding import FILE as GROUNDING_FILE
from sim2real.grounding.grounding import Grounding
from sim2real.pipeline import assembly
from sim2real.pipeline.evaluation import evaluate
from sim2real.pipeline.folders import StrPath, as_path, round_folder
from sim2real.pipeline.grounding import ground, summary
from sim2real.pipeline.recording import record
from sim2real.pipeline.training import check_unchanged, train_with
from sim2real.recordings.reader import read_log
from sim2real.runs.folder import CONFIG_FILE, RunFolder

log = logging.getLogger(__name__)

EVALUATION = Format("evaluation", 1)


def run(config: Config, out: StrPath, before_moving: Callable[[], None]) -> dict[str, Any]:
    """Record, ground, train and evaluate, skipping each stage whose result is already in `out`."""
    rig, folder = assembly.rig_of(config), RunFolder(as_path(out))
    with folder.locked():
        if (folder.path / CONFIG_FILE).exists():
            check_unchanged(load_config(folder.path / CONFIG_FILE), config, folder)
        folder.write_config(config.to_yaml())

        stage = round_folder(folder.path, 1)
        _record(config, stage / "recording", before_moving)
        if not (stage / "grounding" / GROUNDING_FILE).exists():
            log.info("Grounding the simulator")
            ground(config, stage / "recording", stage / "grounding")
        grounding = Grounding.load(stage / "grounding", rig)
        results = {"grounding": summary(config, grounding)}
        results["grounded"] = _train_and_evaluate(
            config, stage / "training", grounding, before_moving
        )
        if config.run.compare:
            results["ungrounded"] = _train_and_evaluate(
                config, folder.path / "ungrounded", None, before_moving
            )
    return results


def _record(config: Config, out: Path, before_moving: Callable[[], None]) -> None:
    if out.exists():
        return
    partial = out.with_suffix(".partial")
    if config.real.backend == "standin":  # its drive can be had again, and the same
        shutil.rmtree(partial, ignore_errors=True)
    if (seconds := config.record.seconds - _seconds_in(config, partial)) > 0:
        before_moving()
        log.info("Recording %.0f s of driving", seconds)
        record(config, partial, seconds)
    partial.rename(out)


def _seconds_in(config: Config, folder: Path) -> float:
    try:
        return read_log(folder, config.spec, config.real.topics, config.log).seconds
    except InputError:  # nothing yet, or too little to read
        return 0.0


def _train_and_evaluate(
    config: Config, out: Path, grounding: Grounding | None, before_moving: Callable[[], None]
) -> dict[str, Any]:
    steps = train_with(config, out, grounding)["steps"]
    path = out / "evaluation.json"
    if path.exists():
        stored: dict[str, Any] = json.loads(path.read_bytes())
        EVALUATION.check(stored, path)
        if stored["steps"] == steps:
            return stored
    if config.run.episodes:
        before_moving()
    log.info("Evaluating the %s policy", "grounded" if grounding else "ungrounded")
    on: assembly.Where = "real" if config.run.episodes else "sim"
    result = EVALUATION.header | {"steps": steps} | evaluate(out, on, config.run.episodes or None)
    write_atomically(path, json.dumps(result, indent=2).encode())
    return result
