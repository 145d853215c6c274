"""Train a robot's controller in a simulator grounded on real driving, under a cost limit.

The names in `__all__` are the public interface. Each loads when it is first used, so that the
command line starts quickly, and a robot needs neither torch nor a simulator.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sim2real.config import load_config
    from sim2real.control.task import Outcome
    from sim2real.control.terms import Cost, Observation, Reward
    from sim2real.core.errors import InputError, SafetyStop
    from sim2real.jointed.legged.rig import LegState
    from sim2real.jointed.state import FreeObject, JointState
    from sim2real.pipeline.diagnosing import diagnose
    from sim2real.pipeline.environments import make, make_sb3, make_vec, simulated
    from sim2real.pipeline.evaluation import evaluate
    from sim2real.pipeline.grounding import export_model, ground, replay
    from sim2real.pipeline.importing import import_policy
    from sim2real.pipeline.policies import load_policy
    from sim2real.pipeline.recording import record
    from sim2real.pipeline.seeds import train_seeds
    from sim2real.pipeline.training import train
    from sim2real.tasks.drive import DriveTask
    from sim2real.tasks.fleet import FleetTask
    from sim2real.tasks.goal import GoalTask
    from sim2real.tasks.handling import ObjectTask
    from sim2real.tasks.jointed import JointTask
    from sim2real.tasks.navigate.task import NavigateTask
    from sim2real.tasks.pick_place import PickPlaceTask
    from sim2real.tasks.push import PushTask
    from sim2real.tasks.reach import ReachTask
    from sim2real.tasks.swing_up import SwingUpTask
    from sim2real.tasks.tool import ToolTask
    from sim2real.tasks.tool_action import ToolMotion
    from sim2real.tasks.walk import WalkTask
    from sim2real.tasks.wheeled import Task
    from sim2real.transports.drivers.driver import Driver
    from sim2real.wheeled.rig import Placement, Rig, RobotState

__all__ = [
    "Cost",
    "DriveTask",
    "Driver",
    "FleetTask",
    "FreeObject",
    "GoalTask",
    "InputError",
    "JointState",
    "JointTask",
    "LegState",
    "NavigateTask",
    "ObjectTask",
    "Observation",
    "Outcome",
    "PickPlaceTask",
    "Placement",
    "PushTask",
    "ReachTask",
    "Reward",
    "Rig",
    "RobotState",
    "SafetyStop",
    "SwingUpTask",
    "Task",
    "ToolMotion",
    "ToolTask",
    "WalkTask",
    "diagnose",
    "evaluate",
    "export_model",
    "ground",
    "import_policy",
    "load_config",
    "load_policy",
    "make",
    "make_sb3",
    "make_vec",
    "record",
    "replay",
    "simulated",
    "train",
    "train_seeds",
]

_HOMES = {
    "load_config": "config",
    "make": "pipeline.environments",
    "make_vec": "pipeline.environments",
    "make_sb3": "pipeline.environments",
    "train_seeds": "pipeline.seeds",
    "record": "pipeline.recording",
    "ground": "pipeline.grounding",
    "export_model": "pipeline.grounding",
    "replay": "pipeline.grounding",
    "train": "pipeline.training",
    "evaluate": "pipeline.evaluation",
    "import_policy": "pipeline.importing",
    "diagnose": "pipeline.diagnosing",
    "load_policy": "pipeline.policies",
    "InputError": "core.errors",
    "SafetyStop": "core.errors",
    "Driver": "transports.drivers.driver",
    "Task": "tasks.wheeled",
    "GoalTask": "tasks.goal",
    "DriveTask": "tasks.drive",
    "JointTask": "tasks.jointed",
    "JointState": "jointed.state",
    "FreeObject": "jointed.state",
    "Outcome": "control.task",
    "Rig": "wheeled.rig",
    "RobotState": "wheeled.rig",
    "Placement": "wheeled.rig",
    "Cost": "control.terms",
    "Observation": "control.terms",
    "Reward": "control.terms",
    "FleetTask": "tasks.fleet",
    "NavigateTask": "tasks.navigate.task",
    "ReachTask": "tasks.reach",
    "ObjectTask": "tasks.handling",
    "PickPlaceTask": "tasks.pick_place",
    "PushTask": "tasks.push",
    "ToolTask": "tasks.tool",
    "ToolMotion": "tasks.tool_action",
    "SwingUpTask": "tasks.swing_up",
    "WalkTask": "tasks.walk",
    "LegState": "jointed.legged.rig",
    "simulated": "pipeline.environments",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sim2real' has no attribute '{name}'")
    return getattr(importlib.import_module(f"sim2real.{_HOMES[name]}"), name)


# Gymnasium is too slow to import for every `sim2real --help`. A program that has not imported it yet
# registers the ids with `import sim2real.envs.ids`.
if sys.modules.get("gymnasium"):
    importlib.import_module("sim2real.envs.ids")
