"""A training folder: its lock, its config and its backups."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from typing_extensions import NotRequired, TypedDict

from sim2real.core import migrations
from sim2real.core.files import Damaged, Format, append, write_atomically
from sim2real.core.ownership import CONFIG_HEADING, claim_folder
from sim2real.core.state import Checkpoint
from sim2real.core.text_log import PACKAGE, copied_to

if TYPE_CHECKING:  # it imports TensorBoard, which the robot lacks
    from sim2real.runs.metrics import Row

log = logging.getLogger(__name__)

BACKUP = Format("backup", 2)
CONFIG_FILE = "config.yaml"
POLICY_FILE = "policy.onnx"
TRAINING_FILES = (CONFIG_FILE, POLICY_FILE, "grounding.pkl", "progress.csv", "train.log")
"""Those that a training writes, beside its backups."""
PROBLEM_SECTIONS = ("robot", "task", "env", "env_options", "agents")
"""Those of a config that decide what a score means."""


BestPolicy = TypedDict(
    "BestPolicy",
    {
        "rank": list[float],  # its phase, counted up to 0 for the last; then its merit there
        "phase": str,  # in which it was evaluated, which may be later than the one that it was trained in
        "steps": int,  # that it had trained for
        "return": float,
        "return_deviation": NotRequired[float],  # among the episodes
        "cost": float,
        "cost_deviation": NotRequired[float],
        "named_costs": NotRequired[dict[str, float]],
        "success_rate": NotRequired[float],
        "counts": NotRequired[dict[str, float]],  # as a `Score` has them
        "policy": Checkpoint,  # its weights
    },
)
"""The best evaluation so far, as a learner's checkpoint holds it under `best`."""


class Backup(TypedDict):
    """What backup.pkl holds. The keys are stored names."""

    config: dict[str, Any]
    grounding: str | None
    """The identity of the grounding that the training uses."""
    files: dict[str, str]
    """A digest of each file that the config names, by its key."""
    scale: NotRequired[int]
    """How many times larger than the config's its batches are, for the device that it began on."""
    task_trace: NotRequired[dict[str, Any]]
    """What a task with code of the user's own gave, in some states."""
    rows: list["Row"]
    learner: Checkpoint
    """Empty until the first epoch ends, and no backup is written before that."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._backup = path / "backup.pkl"
        self._previous = path / "backup.previous.pkl"

    @property
    def has_backup(self) -> bool:
        return self._backup.exists() or self._previous.exists()

    @property
    def has_config(self) -> bool:
        return (self.path / CONFIG_FILE).is_file()

    def locked(self) -> AbstractContextManager[None]:
        """Hold the folder for a training."""
        return claim_folder(self.path, TRAINING_FILES)

    @contextmanager
    def logging(self) -> Iterator[None]:
        """Copy the package's log to `train.log`."""
        level = PACKAGE.level
        PACKAGE.setLevel(min(PACKAGE.getEffectiveLevel(), logging.INFO))
        try:
            with copied_to(partial(append, self.path / "train.log")):
                yield
        finally:
            PACKAGE.setLevel(level)

    def write_config(self, text: str) -> None:
        write_atomically(self.path / CONFIG_FILE, (CONFIG_HEADING + text).encode())

    def save_backup(self, content: Backup) -> None:
        write_atomically(self._backup, BACKUP.dumps(dict(content)), keep_old_as=self._previous)

    def load_backup(self) -> Backup | None:
        """The newest backup that is whole, or None where training has not begun."""
        if not self._backup.exists():  # also between the two renames of a save
            return _load(self._previous) if self._previous.exists() else None
        try:
            return _load(self._backup)
        except Damaged as damage:
            if not self._previous.exists():
                raise
            log.warning("%s; using %s", damage, self._previous.name)
            return _load(self._previous)


def _load(path: Path) -> Backup:
    return cast(Backup, migrations.backup(BACKUP.load(path)))
