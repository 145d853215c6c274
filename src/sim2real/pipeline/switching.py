"""`enable` and `stop`."""

from typing import Any

from sim2real.config import PRESETS, load_config
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.files import as_path
from sim2real.core.transport import Unreachable
from sim2real.pipeline.folders import Overrides, StrPath, training_folder
from sim2real.runs.folder import CONFIG_FILE
from sim2real.transports import backends

_ANY_ROBOT = "turtlebot3"  # where no config is given, only the link's defaults matter
# The other is never tried unasked: a guard that answered there might be another robot's.
_ELSEWHERE = {
    "ros": ". That was on ROS 1. If it runs on ROS 2, add --set real.backend=ros2",
    "ros2": ". That was on ROS 2. If it runs on ROS 1, add --set real.backend=ros",
}


def switch(on: bool, source: str | None, overrides: Overrides = None) -> dict[str, Any]:
    """Enable or disable the running guard of a config's robot, or of a training's."""
    real = load_config(_config_of(source), overrides).real
    if real.backend == "standin":
        raise InputError(
            "the stand-in in a process has no guard; set real.backend to the link that is in use"
        )
    try:
        reply = backends.switch_guard(real, on)
    except (Unreachable, InputError) as error:
        outcome = f"no guard answers, so nothing was {'enabled' if on else 'stopped'}: {error}"
        raise InputError(outcome + _ELSEWHERE.get(real.backend, "")) from error
    if on and not reply.success:
        raise SafetyStop(f"the guard stays stopped: {reply.message}")
    return {"enabled": on, "status": reply.message}


def _config_of(source: str | None) -> StrPath:
    if source and as_path(source).is_dir() and not (PRESETS / f"{source}.yaml").exists():
        return training_folder(source) / CONFIG_FILE
    return source or _ANY_ROBOT
