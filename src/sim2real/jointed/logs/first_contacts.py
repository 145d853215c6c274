"""How an arm's first contact went, kept with the log that it began."""

import logging
from pathlib import Path

from sim2real.core.files import Format
from sim2real.logs import deployments

log = logging.getLogger(__name__)

FIRST_CONTACT = Format("first_contact", 1)
FILE = "first_contact.json"


def store(folder: Path, model: str, setting: str, failure: str, seconds: float) -> None:
    """`model` is the rig's digest, and `setting` one of the robot and its link. A full disk is let pass."""
    try:
        contact = {"model": model, "setting": setting, "failure": failure}
        FIRST_CONTACT.write_json(folder / FILE, contact | {"seconds": seconds_in(folder) + seconds})
    except (OSError, ValueError) as error:
        log.warning("The first contact is not noted: %s", error)


def seconds_in(folder: Path) -> float:
    """How much of the log its first contacts took, in all."""
    return float(FIRST_CONTACT.read_json(folder / FILE)["seconds"]) if (folder / FILE).exists() else 0.0


def has_passed(training: Path, setting: str) -> bool:
    """Whether the newest of a training's deployments to make one in that setting proved the model."""
    contacts = map(FIRST_CONTACT.read_json, sorted(training.glob(f"{deployments.FOLDER}/*/{FILE}")))
    failures = [contact["failure"] for contact in contacts if contact["setting"] == setting]
    return failures[-1:] == [""]


def doubts(logs: list[Path], model: str) -> list[str]:
    """A sentence for each of the logs whose last first contact failed with this very model."""
    contacts = [FIRST_CONTACT.read_json(path) for each in logs for path in sorted(each.glob(f"**/{FILE}"))]
    return [
        f"The first contact in this log failed, and the model has not changed since: {contact['failure']}."
        for contact in contacts
        if contact["failure"] and contact["model"] == model
    ]
