"""A training's last forecast, kept in its folder for the robot's computer, which may have no simulator."""

import hashlib
import json
import logging

from sim2real.config import FILE_KEYS
from sim2real.core.errors import InputError
from sim2real.core.files import Format
from sim2real.core.ownership import claim_file, is_ours
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.results import Forecast
from sim2real.pipeline.policies import Trained
from sim2real.pipeline.real_results import policy_digest

log = logging.getLogger(__name__)

FORECAST = Format("forecast", 1)
FILE = "forecast.json"


def store(trained: Trained, forecast: Forecast) -> None:
    """Write the forecast into the folder. It can be made again, so failing to is no error."""
    if trained.is_bare:
        return
    try:
        claim_file(trained.folder / FILE)
        FORECAST.write_json(trained.folder / FILE, {"of": _subject(trained), "forecast": forecast})
    except (OSError, InputError) as error:
        log.info("The forecast is not stored: %s", error)


def load(trained: Trained) -> Forecast | None:
    """The stored forecast, if it is of this policy, task, map and guard."""
    path = trained.folder / FILE
    if trained.is_bare or not is_ours(path):
        return None
    try:
        stored = FORECAST.read_json(path)
        return stored["forecast"] if stored["of"] == _subject(trained) else None
    except InputError:  # a damaged file, or a map that the robot has no need to read
        return None


def _subject(trained: Trained) -> str:
    """A digest of what a forecast rests on, and that is the same on any computer."""
    keys = trained.config.dotted().items()
    settings = {
        key: value for key, value in keys if key.startswith(("task.", "real.guard.")) and key not in FILE_KEYS
    }
    if trained.config.task.map:
        settings["task.map"] = embodiment_of(trained.config).map_digest()
    described = json.dumps(
        [policy_digest(trained.folder, trained.policy), settings], sort_keys=True, default=str
    )
    return hashlib.sha256(described.encode()).hexdigest()[:16]
