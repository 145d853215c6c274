"""Arms and legs, as the pipeline sees them."""

from abc import abstractmethod
from functools import cached_property, reduce
from operator import getitem
from typing import Any

from sim2real.config import JointedConfig
from sim2real.control.task_env import interface_of
from sim2real.core.arrays import Arrays
from sim2real.core.errors import InputError
from sim2real.embodiments.jointed import packaged_models
from sim2real.embodiments.jointed.arm_grounder import ArmGrounder
from sim2real.embodiments.jointed.grounder import JointedGrounder
from sim2real.embodiments.jointed.importer import LeggedImporter
from sim2real.embodiments.jointed.layers import ArmLayers, LeggedLayers
from sim2real.embodiments.jointed.legged_grounder import LeggedGrounder
from sim2real.embodiments.jointed.pictures import ArmPictures, JointedPictures
from sim2real.embodiments.jointed.recorder import ArmRecorder, LeggedRecorder
from sim2real.embodiments.jointed.simulation import JointedSimulation, LeggedSimulation
from sim2real.embodiments.robot import RobotEmbodiment
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.grounding.export import ExportedModel, exported_model
from sim2real.jointed.grounding.monitor import Monitor
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.legged.simulator import push_of
from sim2real.jointed.model.stored import tree_to_plain
from sim2real.jointed.rig import JointRig
from sim2real.tasks.catalogue import task_class
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.layout_walk import LayoutWalkTask
from sim2real.tasks.swing_up import SwingUpTask
from sim2real.tasks.walk import WalkTask

_HARDER_PUSHES = 1.6

_GO_WITH_A_LAYOUT = (
    *("robot.joints", "robot.home", "robot.stiffness", "robot.damping", "robot.max_effort"),
    *("task.layout", "task.rate", "task.cadence", "task.observations"),
    *("real.guard.max_speed", "real.guard.max_step"),
)


class Jointed(RobotEmbodiment):
    config: JointedConfig

    @cached_property
    def task_class(self) -> type[JointTask]:
        return task_class(self.config.task, JointTask)

    @cached_property
    def rig(self) -> JointRig:
        packaged_models.check_installed(self.config.robot)
        return JointRig(
            self.config.robot, 1 / self.config.task.rate, self.task_class.objects(self.config.task)
        )

    @property
    @abstractmethod
    def grounder(self) -> JointedGrounder: ...

    @property
    @abstractmethod
    def simulation(self) -> JointedSimulation: ...

    def interface(self) -> dict[str, Any]:
        config = self.config
        return {
            "robot": config.robot.name,
            "model": self.rig.digest,
            "home": self.rig.home_positions.round(6).tolist(),
            "task": config.task.name,
            "control": None,  # of a team
            "rate": config.task.rate,
        } | interface_of(self.task, self.rig)

    def runtime_metadata(self) -> dict[str, Any]:
        """The action's parameters and the tree, so that the robot's computer needs no model or simulator."""
        action_parameters = self.task.action_term(self.rig).parameters()
        return {"action_parameters": action_parameters, "tree": tree_to_plain(self.rig.model_tree)}

    def file_digests(self) -> dict[str, str]:
        return {"robot.model": self.rig.digest}

    def exported_model(self, grounding: Grounding) -> ExportedModel:
        return exported_model(self.rig, self.grounder.values(grounding), self.grounder.trunk(grounding))

    def _monitor(self, grounding: Grounding | None) -> Monitor | None:
        return self.simulation.monitor(grounding)

    def _new_task(self, count: int, arrays: Arrays) -> JointTask:
        task = self.task_class(self.config.task, self.rig, count, arrays)
        task.is_training = self.is_training
        return task


class Arm(Jointed):
    """Any jointed robot with a fixed base."""

    @cached_property
    def grounder(self) -> ArmGrounder:
        return ArmGrounder(self.config, self.rig)

    @cached_property
    def simulation(self) -> JointedSimulation:
        return JointedSimulation(self.grounder, self.layers.simulated_link, self.is_training)

    @cached_property
    def layers(self) -> ArmLayers:
        return ArmLayers(self.config, self.rig, self.may_be_slowed, self._monitor)

    @cached_property
    def recorder(self) -> ArmRecorder:
        return ArmRecorder(self.layers, self.env_on)

    @property
    def may_be_slowed(self) -> bool:
        return not issubclass(self.task_class, SwingUpTask)

    @cached_property
    def pictures(self) -> ArmPictures:
        return ArmPictures(self, self.rig)


class Legged(Jointed):
    """Any jointed robot with a floating base."""

    may_be_slowed = False

    @cached_property
    def rig(self) -> LeggedRig:
        if self.task_class.objects(self.config.task):
            raise InputError("a task for legs cannot have objects")
        packaged_models.check_installed(self.config.robot)
        return LeggedRig(self.config.robot, 1 / self.config.task.rate)

    @cached_property
    def grounder(self) -> LeggedGrounder:
        return LeggedGrounder(self.config, self.rig)

    @cached_property
    def simulation(self) -> LeggedSimulation:
        return LeggedSimulation(self.grounder, self.layers.simulated_link, self.is_training)

    @cached_property
    def layers(self) -> LeggedLayers:
        return LeggedLayers(self.config, self.rig, self.may_be_slowed, self._monitor)

    @cached_property
    def recorder(self) -> LeggedRecorder:
        return LeggedRecorder(self.layers, self.env_on)

    @cached_property
    def pictures(self) -> JointedPictures:
        return JointedPictures(self, self.rig)

    @cached_property
    def importer(self) -> LeggedImporter:
        return LeggedImporter(self.config, lambda: self.simulation)

    @property
    def practice_config(self) -> JointedConfig:
        """Four legs are pushed harder, since they fall too seldom to learn from. A biped falls enough."""
        if self.rig.is_biped:
            return self.config
        push = _HARDER_PUSHES * push_of(self.rig, self.config.sim)
        return self.config.model_copy(update={"sim": self.config.sim.model_copy(update={"push": push})})

    def interface(self) -> dict[str, Any]:
        """An arm's interface, with the gains and what shapes the stride, which an action only corrects."""
        task = self.config.task
        stride: dict[str, Any] = {"cadence": task.cadence, "foot_lift": task.foot_lift}
        if isinstance(self.task, WalkTask):
            stride["gait"] = self.task.gait.name
        gains = {gain: self.rig.tree.column(gain).tolist() for gain in ("stiffness", "damping")}
        layout = {"layout": task.layout.model_dump(mode="json")} if task.layout else {}
        return super().interface() | stride | gains | layout

    def runtime_metadata(self) -> dict[str, Any]:
        """An arm's metadata; and with a layout, the keys that any config needs to run the policy."""
        if not self.config.task.layout:
            return super().runtime_metadata()
        config = self.config.model_dump(mode="json")
        keys = {key: reduce(getitem, key.split("."), config) for key in _GO_WITH_A_LAYOUT}
        return super().runtime_metadata() | {"keys": keys}

    def onnx_properties(self) -> dict[str, str]:
        from sim2real.integrations.policies import mjlab_metadata

        task = self.task
        return mjlab_metadata.properties(task.adapter, self.rig) if isinstance(task, LayoutWalkTask) else {}
