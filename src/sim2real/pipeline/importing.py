"""`import`: make someone else's policy a training folder."""

import hashlib
import json
import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sim2real.config import ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path, write_atomically
from sim2real.core.ownership import set_aside
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.findings import fails_in_simulation
from sim2real.grounding.grounding import FILE as GROUNDING_FILE
from sim2real.pipeline import stored_forecast
from sim2real.pipeline.folders import StrPath, load_grounding
from sim2real.pipeline.forecasting import Forecaster, has_forecast
from sim2real.pipeline.policies import described, open_trained, with_usual_keys
from sim2real.pipeline.results import ImportResult
from sim2real.pipeline.resuming import check_trainable
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE, RunFolder
from sim2real.runs.policy import METADATA_KEY, Policy

log = logging.getLogger(__name__)


def import_policy(
    file: StrPath,
    config: ConfigSource,
    out: StrPath,
    layout: StrPath | None = None,
    grounding: StrPath | None = None,
) -> ImportResult:
    """Make a walking policy from another tool the training folder `out`, which every command takes.

    `file` is ONNX, TorchScript or a LEAPP bundle. `layout` says what it sees and does, unless it says so
    itself. It is tried in the simulator, and with a `grounding`, forecast.
    """
    folder = RunFolder(as_path(out))
    check_trainable(folder.path)
    if folder.has_backup:
        raise InputError(f"{folder.path} holds a training; choose another folder")
    given = load_config(config)
    theirs = embodiment_of(given).importer.read(as_path(file), None if layout is None else as_path(layout))
    config = with_usual_keys(theirs.config)
    embodiment = embodiment_of(config)
    grounded = load_grounding(config, grounding)
    metadata: dict[str, Any] = described(config) | embodiment.runtime_metadata()
    metadata |= {"imported": as_path(file).name, "costs": [], "grounding": grounded and grounded.identity}
    with_layout = theirs.graph({"layout": json.dumps(metadata["layout"])})
    metadata["digest"] = hashlib.sha256(with_layout).hexdigest()[:16]
    if grounded:
        metadata["verdict"] = grounded.verdict

    def graph() -> bytes:
        return theirs.graph(embodiment.onnx_properties() | {METADATA_KEY: json.dumps(metadata)})

    with folder.locked():
        with TemporaryDirectory() as scratch:
            draft = Path(scratch, POLICY_FILE)
            draft.write_bytes(graph())
            log.info("Trying the policy in the simulator")
            findings = embodiment.importer.trial(Policy(draft).player, grounded)
        failures = [each["sentence"] for each in findings[:1]]
        if fails_in_simulation(findings):
            failures = [f"{failures[0]} Until then, `deploy` refuses it."]
        metadata["findings"] = [*findings, *(grounded.findings if grounded else [])]
        metadata["warnings"] = [*failures, *theirs.warnings, *(grounded.warnings if grounded else [])]
        _make_way(folder.path, metadata["digest"], metadata["grounding"])
        folder.write_config(config.to_yaml())
        if grounded:
            grounded.save(folder.path)
        write_atomically(folder.path / POLICY_FILE, graph())

    result: ImportResult = {
        "folder": str(folder.path),
        "walks": not findings,
        "rate": config.task.rate,
        "layout": metadata["layout"],
        "findings": findings[:1],
        "warnings": metadata["warnings"],
    }
    if grounded and has_forecast(embodiment, grounded):
        trained = open_trained(folder.path, None)
        forecaster = Forecaster(embodiment, trained.policy.player, max(1, config.run.episodes))
        result["forecast"] = forecaster.forecast(grounded)
        stored_forecast.store(trained, result["forecast"])
    return result


def _make_way(folder: Path, digest: str, grounding: str | None) -> None:
    """Set aside another policy or grounding, which may be the only copy."""
    policy = Policy(folder / POLICY_FILE).metadata if (folder / POLICY_FILE).exists() else {}
    if (policy.get("digest"), policy.get("grounding")) != (digest, grounding):
        for name in (POLICY_FILE, CONFIG_FILE, GROUNDING_FILE, stored_forecast.FILE):
            if (folder / name).exists():
                set_aside(folder / name, "another policy is imported there", folder)
