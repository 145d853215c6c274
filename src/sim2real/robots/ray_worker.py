"""A pool worker as a Ray actor, on this machine or on a cluster."""

import logging
import os
from collections.abc import Callable
from typing import Any

from sim2real.core.errors import InputError
from sim2real.robots.base import Rig, Robot
from sim2real.robots.pool import WorkerDied


def connect(address: str) -> Any:
    """Ray, connected to the cluster at `address`, or for "local" to a new one on loopback."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":  # read when Ray is imported; it then binds to loopback alone
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError as error:
        raise InputError("train.ray_address needs Ray: pip install '.[ray]'") from error
    if not ray.is_initialized():
        options = {"include_dashboard": False} if address == "local" else {}
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"train.ray_address: no Ray cluster at '{address}': {error}") from error
    return ray


class RayWorker:
    def __init__(self, address: str, make_robot: Callable[[Rig, int], Robot], rig: Rig, count: int) -> None:
        self._ray = connect(address)
        # An actor that reserved a core would wait for ever, where training's pool holds them all
        # and evaluation's needs some. The two pools never run at once.
        host = self._ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(_Host)
        self.actor = host.remote(make_robot, rig, count)

    def send(self, method: str, *arguments: Any) -> None:
        self._pending = self.actor.call.remote(method, *arguments)

    def receive(self) -> Any:
        try:
            return self._ray.get(self._pending)
        except self._ray.exceptions.RayActorError as error:
            raise WorkerDied from error

    def close(self) -> None:
        self._ray.kill(self.actor)


class _Host:
    def __init__(self, make_robot: Callable[[Rig, int], Robot], rig: Rig, count: int) -> None:
        self._robot = make_robot(rig, count)

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._robot, method)(*arguments)
