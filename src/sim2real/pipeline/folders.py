"""Find what a user means by a folder: a grounding, a training, or a run that holds both."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from sim2real.config import Config
from sim2real.core.errors import InputError
from sim2real.core.files import Format, as_path
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import FILE as GROUNDING_FILE
from sim2real.grounding.grounding import Grounding
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE, RunFolder

StrPath: TypeAlias = str | PathLike[str]
Overrides: TypeAlias = Mapping[str, Any] | None

RESULTS = Format("results", 1)
RESULTS_FILE = "results.json"
EVALUATION = Format("evaluation", 1)
EVALUATION_FILE = "evaluation.json"
SEEDS = Format("seeds", 1)
SEEDS_FILE = "seeds.json"
REPORT_FILE = "report.html"
REWRITE = "repeat the command that trained there, which writes it again from the backup"


def round_folder(run: Path, number: int) -> Path:
    return run / f"round-{number}"


def seed_folder(out: Path, seed: int) -> Path:
    return out / f"seed-{seed}"


def holds_seeds(folder: Path) -> bool:
    """Whether `train --seeds` has begun in the folder."""
    return (folder / SEEDS_FILE).exists() or any(folder.glob(f"seed-*/{CONFIG_FILE}"))


def holds_a_run(folder: Path) -> bool:
    return round_folder(folder, 1).exists()


def training_folder(folder: StrPath) -> Path:
    """`folder` itself; or for a `run` folder, or one of several seeds, the training of its best policy."""
    path = _training_in(as_path(folder))
    if (path / CONFIG_FILE).is_file():
        return path
    if RunFolder(path).has_backup:
        raise InputError(f"{path / CONFIG_FILE} is missing; {REWRITE}")
    if (path / POLICY_FILE).is_file():
        raise InputError(
            f"{path / CONFIG_FILE} is missing. Copy it too, or give {path / POLICY_FILE} with --config"
        )
    if path.is_file():
        raise InputError(f"{path} is a file. Give its folder, or an ONNX file with --config")
    raise InputError(f"{path} is not a folder that `train` or `run` wrote")


def _training_in(path: Path) -> Path:
    if (path / RESULTS_FILE).exists():
        return round_folder(path, RESULTS.read_json(path / RESULTS_FILE)["round"]) / "training"
    if (path / SEEDS_FILE).exists():
        return seed_folder(path, SEEDS.read_json(path / SEEDS_FILE)["best_seed"])
    first = round_folder(path, 1)
    return first / "training" if first.is_dir() else path


def load_grounding(config: Config, folder: StrPath | None) -> Grounding | None:
    if folder is None:
        return None
    if not (as_path(folder) / GROUNDING_FILE).exists() and _training_in(as_path(folder)) != as_path(folder):
        folder = training_folder(folder)
    embodiment = embodiment_of(config)
    return Grounding.load(as_path(folder), embodiment.grounder.keys(), embodiment.grounder.fits)


def own_grounding(config: Config, training: Path) -> Grounding | None:
    """The copy that a training folder keeps, if it was grounded."""
    return load_grounding(config, training) if (training / GROUNDING_FILE).exists() else None
