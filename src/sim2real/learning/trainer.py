"""The training loop: epoch after epoch, logged and backed up."""

import logging
import math
import time
from collections.abc import Callable

from sim2real.core.errors import Diverged
from sim2real.learning.learner import Learner
from sim2real.runs.folder import Backup, RunFolder
from sim2real.runs.metrics import MetricsWriter, Row

log = logging.getLogger(__name__)

BACKUP_INTERVAL = 3.0
"""Seconds, where epochs are shorter than that."""


def train(
    learner: Learner,
    folder: RunFolder,
    backup: Backup,
    publish: Callable[[Backup], None],
    listeners: list[Callable[[Row], None]],
) -> Backup:
    """Train to the end, keeping `backup` current, and `publish` it after each epoch.

    Every epoch ends with a checkpoint in memory, so a run does not depend on which ones reach the
    disk. Whatever cuts an epoch short, the last checkpoint is written and the epoch is done again.
    """
    rows = backup["rows"]
    earlier_seconds = rows[-1]["seconds"] if rows else 0.0
    started = time.monotonic() - earlier_seconds
    written = backup
    written_at = -math.inf  # so that the first epoch is backed up at once
    try:
        metrics = MetricsWriter(folder.path, rows)
        while not learner.finished:
            row: Row = {
                "epoch": len(rows) + 1,
                **learner.epoch(),
                "seconds": round(time.monotonic() - started, 3),
            }
            latest: Backup = {**backup, "rows": [*rows, row], "learner": learner.checkpoint()}
            publish(latest)
            backup = latest
            rows = latest["rows"]
            metrics.add(row)
            if time.monotonic() - written_at > BACKUP_INTERVAL:
                folder.save_backup(backup)
                written = backup
                written_at = time.monotonic()
            for listener in listeners:
                listener(row)
    except Diverged as error:
        raise Diverged(
            f"training stopped in epoch {len(rows) + 1}: {error}; the last good backup stays"
        ) from error
    finally:
        if backup is not written:
            folder.save_backup(backup)
            log.info("Backed up at step %d", backup["learner"]["steps"])
    return backup
