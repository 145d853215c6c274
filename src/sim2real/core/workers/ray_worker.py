"""A pool worker as a Ray actor, on this machine or on a cluster."""

from collections.abc import Callable
from typing import Any

from sim2real.core import cluster
from sim2real.core.robot import BaseRig, Robot
from sim2real.core.workers.pool import WorkerDied


class RayWorker:
    def __init__(
        self, address: str, make_robot: Callable[[Any, int], Robot], rig: BaseRig, count: int
    ) -> None:
        self._ray = cluster.connect(address)
        host = self._ray.remote(**cluster.ACTOR_OPTIONS)(_RobotActor)
        self.actor = host.remote(make_robot, rig, count)

    def send(self, method: str, *arguments: Any) -> None:
        self._pending = self.actor.call.remote(method, *arguments)

    def receive(self) -> Any:
        try:
            return self._ray.get(self._pending)
        except cluster.deaths(self._ray) as error:
            raise WorkerDied from error

    def close(self) -> None:
        self._ray.kill(self.actor)


class _RobotActor:
    def __init__(self, make_robot: Callable[[Any, int], Robot], rig: BaseRig, count: int) -> None:
        self._robot = make_robot(rig, count)

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._robot, method)(*arguments)
