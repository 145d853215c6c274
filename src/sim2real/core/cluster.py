"""Ray, on this machine or on a cluster."""

import logging
import os
import signal
import threading
from types import ModuleType

from sim2real.core.errors import InputError
from sim2real.core.extras import import_extra

ACTOR_OPTIONS = {"num_cpus": 0, "scheduling_strategy": "SPREAD"}
"""An actor that reserved a core would wait for ever, where training's actors hold them all and
evaluation's need some. The two never run at once."""


def connect(address: str) -> ModuleType:
    """Ray, connected to the cluster at `address`, or for "local" to a new one on loopback."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":  # read when Ray is imported; it then binds to loopback alone
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    ray = import_extra("ray", "train.ray_address")
    if not ray.is_initialized():
        options = {"include_dashboard": False} if address == "local" else {}
        on_termination = signal.getsignal(signal.SIGTERM)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"train.ray_address: no Ray cluster at '{address}': {error}") from error
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)  # Ray has put its own in place of the program's
    return ray


def deaths(ray: ModuleType) -> tuple[type[Exception], ...]:
    """What a call raises if its actor has died. Ray itself kills one when memory runs short."""
    return ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError
