"""A wheeled robot, as the pipeline sees it."""

from functools import cached_property
from typing import Any

from sim2real.control.task_env import interface_of
from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError
from sim2real.embodiments.robot import RobotEmbodiment
from sim2real.embodiments.wheeled.grounder import WheeledGrounder
from sim2real.embodiments.wheeled.layers import WheeledLayers
from sim2real.embodiments.wheeled.pictures import WheeledPictures
from sim2real.embodiments.wheeled.recorder import WheeledRecorder
from sim2real.embodiments.wheeled.simulation import WheeledSimulation
from sim2real.tasks.catalogue import task_class
from sim2real.tasks.fleet import FleetTask
from sim2real.tasks.wheeled import Task
from sim2real.tasks.worlds.maps import map_digest
from sim2real.wheeled.rig import Rig


class Wheeled(RobotEmbodiment):
    fast_simulator = "planar"
    may_be_slowed = True

    @cached_property
    def task_class(self) -> type[Task]:
        kind = task_class(self.config.task, Task)
        if self.config.task.robots > 1 and not issubclass(kind, FleetTask):
            raise InputError(
                f"a fleet's task is `goal` or a sim2real.FleetTask, and not {self.config.task.name}"
            )
        return kind

    @cached_property
    def rig(self) -> Rig:
        return self.task_class.rig(self.config.task, self.config.spec)

    @cached_property
    def simulation(self) -> WheeledSimulation:
        return WheeledSimulation(self.config, self.rig, self.task, self.is_training)

    @cached_property
    def layers(self) -> WheeledLayers:
        return WheeledLayers(self.config, self.rig, self.task)

    @cached_property
    def recorder(self) -> WheeledRecorder:
        return WheeledRecorder(
            self.config, self.rig, self.task, lambda config, robot: type(self)(config).env_on(robot)
        )

    @cached_property
    def grounder(self) -> WheeledGrounder:
        return WheeledGrounder(
            self.config, self.rig, self.task, self.simulation.simulators, self.simulation.local_backend
        )

    @cached_property
    def pictures(self) -> WheeledPictures:
        return WheeledPictures(self, self.simulation)

    @property
    def has_unknown_world(self) -> bool:
        return self.real.is_live and bool(self.rig.walls or self.rig.navigates) and not self.config.task.map

    def interface(self) -> dict[str, Any]:
        config = self.config
        return {
            "robot": config.spec.name,
            "drive": config.spec.drive,
            "task": config.task.name,
            "robots": config.task.robots,
            "control": config.agents.control or ("decentralized" if config.task.robots > 1 else None),
            "rate": config.task.rate,
            "sight": config.task.sight,
            "poses_from": config.task.poses_from,
        } | interface_of(self.task, self.rig)

    def map_digest(self) -> str | None:
        return map_digest(self.config.task) if self.config.task.map else None

    def file_digests(self) -> dict[str, str]:
        of_map = self.map_digest()
        urdf = self.config.spec.urdf
        return ({"task.map": of_map} if of_map else {}) | (urdf.digests() if urdf else {})

    def _new_task(self, count: int, arrays: Arrays) -> Task:
        return self.task_class(self.config.task, self.config.spec, count, arrays)
