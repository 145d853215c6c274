"""`report`."""

import os
from pathlib import Path
from typing import Any

from sim2real.config import ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path, write_atomically
from sim2real.core.ownership import claim_file
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import forecast_in_words
from sim2real.pipeline import examples, folders, policies, real_results, stored_forecast
from sim2real.pipeline.folders import Overrides
from sim2real.report.page import Chapter, Training, render
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE, Backup, RunFolder
from sim2real.runs.policy import Policy


def report(
    sources: list[Path],
    out: Path | None = None,
    overrides: Overrides = None,
    config: ConfigSource | None = None,
) -> dict[str, Any]:
    """One offline HTML page about every training in the `train` and `run` folders `sources`.

    A folder that `ground` wrote may be among them, if `config` is the one that it was given.
    """
    out = as_path(out or sources[0] / folders.REPORT_FILE)
    claim_file(out, folders.REPORT_FILE)
    chapters = list[Chapter]()
    sources = [as_path(source).resolve() for source in sources]
    shared = os.path.commonpath([source.parent for source in sources])  # names keep all that sets them apart
    warnings = []
    for source in sources:
        inside = [source, *sorted(source.glob("round-*/training")), source / "ungrounded"]
        inside += sorted(source.glob("seed-*"), key=lambda path: (len(path.name), path.name))
        backups = {path: RunFolder(path).load_backup() for path in inside}
        found = [(path, backup) for path, backup in backups.items() if backup]
        if not found and (source / POLICY_FILE).exists():
            trained = policies.open_trained(source, overrides)
            chapters.append(_describe_import(str(source.relative_to(shared)), trained))
            warnings += chapters[-1].warnings
        elif not found:
            chapters.append(_describe_grounding(str(source.relative_to(shared)), source, config, overrides))
        for path, backup in found:
            training = _describe(str(path.relative_to(shared)), path, backup, overrides)
            chapters.append(training)
            warnings += [f"{training.name}: {warning}" for warning in training.warnings]
    write_atomically(out, render(chapters).encode())
    return {"file": str(out), "warnings": warnings}


def _describe_grounding(
    name: str, folder: Path, source: ConfigSource | None, overrides: Overrides
) -> Chapter:
    config = None if source is None else load_config(source, overrides)
    grounding = folders.own_grounding(config, folder) if config else None
    if not (config and grounding):
        raise InputError(f"{folder} holds no training to report on. A grounding alone needs --config too")
    embodiment = embodiment_of(config)
    return Chapter(name, embodiment.grounder.describe(grounding), embodiment.pictures.plots(grounding, None))


def _describe_import(name: str, trained: policies.Trained) -> Chapter:
    """The chapter of a policy that has no backup, and so no training to tell of."""
    embodiment = embodiment_of(trained.config)
    grounding = trained.grounding
    forecast = stored_forecast.load(trained)
    notes = [forecast_in_words(forecast), *forecast["advice"]] if forecast else []
    for result in real_results.all_of(trained):
        notes.append(
            f"On the {result['played_on']}: return {result['return']:.1f} and cost {result['cost']:.2f}, "
            f"over {result['episodes']} episodes."
        )
    described = embodiment.grounder.describe(grounding) if grounding else None
    plots = embodiment.pictures.plots(grounding, trained.policy.player)
    return Chapter(
        name, described, plots, warnings=policies.warnings_of(trained.policy, grounding), notes=notes
    )


def _describe(name: str, folder: Path, backup: Backup, overrides: Overrides) -> Training:
    config = load_config(folder / CONFIG_FILE, overrides)
    grounding = folders.own_grounding(config, folder)
    if backup["grounding"] != (grounding and grounding.identity):
        raise InputError(f"{folder} lacks the grounding.pkl that it was trained on; copy that there too")
    stage = {"stage": folder.parent.name} if folder.parent.name.startswith("round-") else {}
    settings = config.dotted() | {"grounding.method": grounding.method if grounding else "none"} | stage
    embodiment = embodiment_of(config)
    best = backup["learner"]["best"]
    policy = policies.load_trained(folder, overrides)[1] if (folder / POLICY_FILE).exists() else None
    evaluations, stale = _evaluations(folder, backup, policy) if policy else ([], 0)
    # With overrides, the user asks to see other episodes than those that were last evaluated.
    kept = examples.load(folder, policy) if policy and not overrides else None
    drawn = embodiment.pictures.of_examples(*kept) if kept else None
    plots = embodiment.pictures.plots(grounding, policy.player if policy and not drawn else None)
    return Training(
        name=name,
        rows=backup["rows"],
        cost_limit=config.train.cost_limit,
        settings=settings,
        simulator=_simulator((best or backup["rows"][-1])["phase"], grounding),
        best=best,
        evaluations=evaluations,
        stale_evaluations=stale,
        warnings=policies.warnings_of(policy, grounding),
        grounding=embodiment.grounder.describe(grounding) if grounding else None,
        plots=[*plots, drawn] if drawn else plots,
    )


def _evaluations(folder: Path, backup: Backup, policy: Policy) -> tuple[list[Any], int]:
    """The results of `run` and of `evaluate`, and the number that are of an earlier policy."""
    results, stale = real_results.load(folder, policy)
    path = folder / folders.EVALUATION_FILE
    if not path.exists():
        return results, stale
    of_run = folders.EVALUATION.read_json(path)
    return (
        ([of_run, *results], stale) if of_run["steps"] == backup["learner"]["steps"] else (results, stale + 1)
    )


def _simulator(phase: str, grounding: Grounding | None) -> str:
    if not grounding:
        return f"{phase}, ungrounded"
    return f"{phase}, grounded by the {grounding.method} method (fit {grounding.identity[:6]})"
