"""`ground`, `replay` and `export-model`."""

import csv
import io
import json
from collections.abc import Sequence
from os import PathLike

from sim2real.config import ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import Format, as_path, write_atomically
from sim2real.core.ownership import claim_file, claim_folder, make_way
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import FILE as GROUNDING_FILE
from sim2real.grounding.results import Errors, GroundResult
from sim2real.pipeline.folders import StrPath, holds_a_run, holds_seeds, load_grounding
from sim2real.pipeline.results import ModelResult
from sim2real.runs.folder import POLICY_FILE, RunFolder

ACTUATORS = Format("actuators", 1)


def ground(config: ConfigSource, logs: StrPath | Sequence[StrPath], out: StrPath) -> GroundResult:
    """Fit the robot's forward model and the simulators' inverse models, and store them in `out`.

    Gives the fitted parameters, and the replay error on a held-out stretch before and after.
    """
    embodiment = embodiment_of(load_config(config))
    folder = as_path(out)
    paths = [as_path(path) for path in ([logs] if isinstance(logs, str | PathLike) else logs)]
    if not paths:
        raise InputError("grounding needs at least one log")
    with claim_folder(folder, [GROUNDING_FILE]):
        if RunFolder(folder).has_backup or (folder / POLICY_FILE).exists():
            raise InputError(
                f"{out} holds a training, which a new grounding would spoil; choose another folder"
            )
        if holds_a_run(folder) or holds_seeds(folder):
            raise InputError(f"{out} holds trainings with groundings of their own; choose another folder")
        grounding = embodiment.grounder.ground(paths)
        make_way(folder / GROUNDING_FILE, grounding.as_bytes())
        grounding.save(folder)
    return embodiment.grounder.describe(grounding)


def replay(config: ConfigSource, log: StrPath, grounding: StrPath | None = None) -> Errors:
    """The simulator's mean errors under a log's commands.

    For a wheeled robot they are `position_error` (m) and `heading_error` (rad), after 2 s. For a jointed
    one, it is `joint_error` (rad), after 1 s. For an `env`, it is `field_error`, after one step.
    """
    config = load_config(config)
    return embodiment_of(config).grounder.replay(as_path(log), load_grounding(config, grounding))


def export_model(config: ConfigSource, grounding: StrPath, out: StrPath) -> ModelResult:
    """Write a jointed robot's own model, with its fitted values, to the MJCF `out`.

    Beside it go a CSV of the actuators, and a JSON file of them and their ensemble, for mjlab.
    """
    config = load_config(config)
    path = as_path(out)
    if path.suffix != ".xml" or str(path.resolve()) == config.dotted().get("robot.model"):
        raise InputError(f"the model must go to an .xml file of its own, and not to {path}")
    table_path = path.with_suffix(".csv")
    claim_file(path, "model.xml")
    claim_file(table_path, "model.csv")
    actuators_path = path.with_name(f"{path.stem}-actuators.json")
    claim_file(actuators_path, "actuators.json")
    loaded = load_grounding(config, grounding)
    assert loaded
    model = embodiment_of(config).exported_model(loaded)
    table = io.StringIO()
    headings = [
        f"{key} [{model.units[key]}]".removesuffix(" []") for key in next(iter(model.joints.values()))
    ]
    csv.writer(table).writerows(
        [["joint", *headings], *([_as_text(name), *own.values()] for name, own in model.joints.items())]
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    actuators = json.dumps(ACTUATORS.header | model.actuators)
    for file, text in ((path, model.mjcf), (table_path, table.getvalue()), (actuators_path, actuators)):
        make_way(file, text.encode())
        write_atomically(file, text.encode())
    return {
        "file": str(path),
        "table": str(table_path),
        "actuators": str(actuators_path),
        "lacks": model.lacks,
        "exported": loaded.validation["exported"],
        "grounded": loaded.validation["grounded"],
        "ungrounded": loaded.validation["ungrounded"],
        "warnings": loaded.warnings,
    }


def _as_text(name: str) -> str:
    """Quote a cell that begins as a formula does, which a spreadsheet would run."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
