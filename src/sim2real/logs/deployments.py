"""The logs that deployments leave in a training's folder."""

import itertools
import math
import shutil
import time
from contextlib import suppress
from pathlib import Path

from sim2real.core.errors import InputError
from sim2real.core.files import Format, write_atomically
from sim2real.logs.marker import MARKER, is_ours

FOLDER = "deployments"
CHANGE = Format("change", 1)
CHANGE_FILE = "change.json"


def new_log(training: Path) -> Path:
    """Make a folder for a deployment's log, at once, since a fleet's robots may share the training's.

    Later names sort later.
    """
    name = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    for number in itertools.count(1):
        folder = training / FOLDER / f"{name}-{number:02}"
        folder.parent.mkdir(parents=True, exist_ok=True)  # which raises for a link to nowhere
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


def remove_empty_log(log: Path) -> None:
    """Remove the folder of a deployment that logged nothing, and that of all logs if it was the only one."""
    with suppress(OSError):
        log.rmdir()
        log.parent.rmdir()


def newest_log(training: Path) -> Path:
    """The newest log in which the robot was sent a command. A deployment that never moved leaves one too."""
    for table in sorted(training.glob(f"{FOLDER}/*/commands.csv"), reverse=True):
        if is_ours(table.parent) and table.read_bytes().count(b"\n") > 1:
            return table.parent
    raise InputError(f"{training} holds no log of a deployment; `sim2real deploy` leaves one")


def mark_change(log: Path, moment: float) -> None:
    CHANGE.write_json(log / CHANGE_FILE, {"time": moment})


def copy_since_change(log: Path, to: Path) -> None:
    """Copy the rows of a log from when the robot changed; or all of them, if no change was noticed.

    A model of the robot both before and after would fit neither.
    """
    if not is_ours(log):
        raise InputError(f"{log} is not a log that `deploy` or `record` wrote")
    since = CHANGE.read_json(log / CHANGE_FILE)["time"] if (log / CHANGE_FILE).exists() else -math.inf
    to.mkdir(parents=True, exist_ok=True)
    for table in log.glob("*.csv"):
        header, *rows = table.read_text("utf-8").split("\n")[:-1]  # less any line cut short
        kept = [row for row in rows if float(row.partition(",")[0]) >= since]
        write_atomically(to / table.name, "".join(f"{line}\n" for line in [header, *kept]).encode())
    shutil.copyfile(log / MARKER, to / MARKER)
