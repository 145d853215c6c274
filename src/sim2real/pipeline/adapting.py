"""`adapt`: ground again on what a deployment logged, and train on from its policy."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from sim2real.config import load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounder import Grounder
from sim2real.grounding.grounding import Grounding
from sim2real.logs import deployments
from sim2real.logs.runs import digest_of
from sim2real.pipeline import folders
from sim2real.pipeline.folders import Overrides, StrPath
from sim2real.pipeline.results import AdaptResult
from sim2real.pipeline.resuming import check_trainable
from sim2real.pipeline.training import train_with
from sim2real.runs.folder import CONFIG_FILE, RunFolder

log = logging.getLogger(__name__)

_COPY = "recording"


def adapt(
    folder: StrPath, out: StrPath, recording: StrPath | None = None, overrides: Overrides = None
) -> AdaptResult:
    """Make the training folder `out`, from that in `folder` and its newest deployment, or another log.

    Where that deployment noticed a change in the robot, only what came after is used. Repeated, it resumes.
    """
    training = folders.training_folder(folder)
    new = as_path(out)
    if new.resolve() == training.resolve():
        raise InputError("the adapted policy needs a folder of its own")
    config = load_config(training / CONFIG_FILE, overrides)
    grounder = embodiment_of(config).grounder
    with RunFolder(new).locked():
        check_trainable(new)
        grounding = folders.own_grounding(config, new)
        if (grounding or RunFolder(new).has_backup) and not (
            grounding and grounding.logs and (new / _COPY).is_dir()
        ):
            raise InputError(f"{new} holds another training or grounding; choose another folder")
        if grounding and recording and grounding.logs != [digest_of(as_path(recording))]:
            raise InputError(f"{new} was adapted to another log than {recording}; choose another folder")
        if not grounding:
            source = as_path(recording) if recording else deployments.newest_log(training)
            grounding = _ground_on_a_copy(grounder, source, new, folders.own_grounding(config, training))
    trained = train_with(config, new, grounding, start_from=training)
    return {"grounding": grounder.describe(grounding), "training": trained}


def _ground_on_a_copy(
    grounder: Grounder, log_folder: Path, out: Path, earlier: Grounding | None
) -> Grounding:
    """Ground on what counts of the log, and keep that in `out` with the grounding."""
    copy = out / _COPY
    with TemporaryDirectory(prefix=".", dir=out) as scratch:
        draft = Path(scratch, _COPY)
        deployments.copy_since_change(log_folder, draft)
        if copy.exists() and digest_of(copy) != digest_of(draft):
            raise InputError(f"{copy} is not this log's copy, and would be lost; choose another folder")
        log.info("Grounding on %s", log_folder)
        grounding = grounder.ground_again(draft, earlier).model_copy(update={"logs": [digest_of(log_folder)]})
        if not copy.exists():
            draft.rename(copy)
    grounding.save(out)
    return grounding
