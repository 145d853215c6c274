"""Whether a folder may go on under this config and grounding."""

import logging
import shutil
from pathlib import Path
from typing import cast

from sim2real.config import FILE_KEYS, Config, stored_config
from sim2real.core.errors import InputError
from sim2real.core.ownership import claim_files, place_for_superseded
from sim2real.core.section import differences
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.grounding import FILE as GROUNDING_FILE
from sim2real.grounding.grounding import Grounding
from sim2real.pipeline import own_task
from sim2real.pipeline.folders import holds_a_run, holds_seeds, own_grounding
from sim2real.runs.folder import CONFIG_FILE, POLICY_FILE, TRAINING_FILES, Backup, RunFolder

log = logging.getLogger(__name__)

_UNUSED_WITH_IDEAL_SENSORS = (
    *(f"robot.lidar.{key}" for key in ("beams", "field_of_view", "min_range", "mount", "upside_down")),
    *("robot.base_link", "real.topics.", "real.standin.scan_"),
)
_GUARDS_OWN = "robot.footprint"  # which, as a prefix, would take in the radius


def check_trainable(folder: Path) -> None:
    """Raise `InputError` if the folder belongs to a command that keeps several trainings in it."""
    if holds_a_run(folder):
        raise InputError(f"{folder} belongs to `run`; repeat that, or choose another folder")
    if holds_seeds(folder):
        raise InputError(f"{folder} holds several seeds; repeat --seeds, or choose another folder")


def open_backup(folder: RunFolder, config: Config, grounding: Grounding | None) -> Backup:
    """The folder's backup if it suits, or an empty one. Nothing is written."""
    check_trainable(folder.path)
    if config.train.snapshots != "none":
        for snapshot in folder.path.glob("snapshots/*/"):
            claim_files(snapshot, TRAINING_FILES)
    identity = grounding.identity if grounding else None
    files = embodiment_of(config).file_digests()
    backup = folder.load_backup()
    if backup:
        check_backup(backup, config, folder)
        if identity and not backup["grounding"]:
            raise InputError(f"{folder.path} was begun ungrounded")
        if identity != backup["grounding"]:
            raise InputError(
                f"{folder.path} was begun with another grounding. It keeps a copy: --grounding {folder.path}"
            )
    # The folder keeps a copy of its grounding, so that it may be moved.
    kept = own_grounding(config, folder.path)
    if kept and kept.identity != identity:
        raise InputError(f"{folder.path} holds a grounding that --grounding does not name")
    identities = {"config": config.model_dump(mode="json"), "grounding": identity, "files": files}
    trace = (backup and backup.get("task_trace")) or own_task.trace_of(config)
    if trace:
        identities[own_task.TRACE] = trace
    return cast(Backup, {**(backup or {"rows": [], "learner": {}}), **identities})


def prepare_folder(folder: RunFolder, config: Config, grounding: Grounding | None) -> None:
    """Write the config and the grounding, once nothing more can refuse the training."""
    if not folder.has_backup and (folder.path / POLICY_FILE).exists():
        _keep_policy(folder)
    folder.write_config(config.to_yaml())
    if not (folder.has_backup and (folder.path / own_task.SOURCE).exists()):
        own_task.keep_source(config, folder.path)
    if grounding:
        grounding.save(folder.path)


def _keep_policy(folder: RunFolder) -> None:
    """Set aside a policy that has no backup, with all that it needs, before training writes over it."""
    place = place_for_superseded(folder.path, "training")
    place.mkdir()
    for path in filter(Path.exists, (folder.path / name for name in (CONFIG_FILE, GROUNDING_FILE))):
        shutil.copy(path, place)
    shutil.move(folder.path / POLICY_FILE, place)
    log.warning("%s has no backup, so training begins again. Its policy is now in %s", folder.path, place)


def check_backup(backup: Backup, config: Config, folder: RunFolder) -> None:
    """Raise `InputError` unless it was begun with this config and task, and each file as it is now."""
    check_unchanged(stored_config(backup["config"]), config, folder)
    files = embodiment_of(config).file_digests()
    changed = differences(backup["files"], {key: files.get(key) for key in backup["files"]})
    if changed:
        raise InputError(f"{folder.path} was begun with another {' and '.join(changed)}: its content differs")
    own_task.check_resumable(config, backup.get("task_trace"), folder.path)


def check_unchanged(was: Config, now: Config, folder: RunFolder, free: tuple[str, ...] = ()) -> None:
    """Refuse to go on under another config, but for more steps, other hardware, or files that have moved.

    Keys that begin with any of `free` may change too.
    """
    free += ("device", "run.", "sim.workers", "train.patience", "real.ros2.", *FILE_KEYS)
    free += ("robot.gravity_compensated",)  # true counts as another model, and false is the same as unset
    if was.task.sensors == "ideal":
        free += _UNUSED_WITH_IDEAL_SENSORS
    if not was.task.map:
        free += ("task.map_area",)
    if now.task.action_history < was.task.action_history:  # which is only the least
        free += ("task.action_history",)
    if now.train.steps > was.train.steps:
        free += ("train.steps",)
    changed = [
        text
        for key, text in differences(was.dotted(), now.dotted()).items()
        if not (key.startswith(free) or key == _GUARDS_OWN)
    ]
    if changed:
        raise InputError(
            f"{folder.path} was begun with another config: {'; '.join(changed)}. "
            "Use another folder, or undo the change"
        )
