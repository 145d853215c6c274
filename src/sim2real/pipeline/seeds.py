"""`train --seeds`: one training says little about the next."""

import logging

import numpy as np

from sim2real.config import ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.core.ownership import claim_files, claim_folder
from sim2real.learning.selection import merit_of
from sim2real.pipeline import folders
from sim2real.pipeline.evaluation import evaluate, interval
from sim2real.pipeline.folders import StrPath
from sim2real.pipeline.reporting import report
from sim2real.pipeline.results import SeedResult, SeedsResult
from sim2real.pipeline.training import train
from sim2real.runs.folder import CONFIG_FILE, TRAINING_FILES

log = logging.getLogger(__name__)


def train_seeds(
    config: ConfigSource,
    out: StrPath,
    seeds: int,
    grounding: StrPath | None = None,
    start_from: StrPath | None = None,
    *,
    force: bool = False,
) -> SeedsResult:
    """Train with the config's seed and those after it, each in a folder under `out`. Repeated, it resumes.

    Each policy is scored on the same new episodes. `out` then stands for the best, and holds a report on all.
    """
    config = load_config(config)
    folder = as_path(out)
    if seeds < 1:
        raise InputError(f"seeds must be at least 1, not {seeds}")
    if (folder / CONFIG_FILE).exists():
        raise InputError(f"{out} holds a single training or a run; choose another folder")
    with claim_folder(folder, (folders.SEEDS_FILE, folders.REPORT_FILE)):
        for seed in range(config.seed, config.seed + seeds):
            claim_files(folders.seed_folder(folder, seed), TRAINING_FILES)
        results: list[SeedResult] = []
        merits = {}
        for seed in range(config.seed, config.seed + seeds):
            log.info("Seed %d", seed)
            own = folders.seed_folder(folder, seed)
            seeded = load_config(config, {"seed": seed})
            warnings = train(seeded, own, grounding, start_from, force=force)["warnings"]
            scores = evaluate(own, overrides={"seed": config.seed})
            merits[seed] = merit_of(scores, config.train.cost_limit)
            results.append(
                {"seed": seed, "return": scores["return"], "cost": scores["cost"], "warnings": warnings}
            )
        returns, costs = np.array([(each["return"], each["cost"]) for each in results]).T
        together: SeedsResult = {
            "seeds": results,
            "best_seed": max(merits, key=merits.__getitem__),
            "return": float(returns.mean()),
            "return_interval": interval(returns),
            "cost": float(costs.mean()),
            "cost_interval": interval(costs, least=0),
            "cost_limit": config.train.cost_limit,
        }
        folders.SEEDS.write_json(folder / folders.SEEDS_FILE, together)
        together["report"] = report([folder])["file"]
        return together
