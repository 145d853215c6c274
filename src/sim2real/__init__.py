"""Train a robot's controller in a simulator grounded on real driving, under a cost limit.

The names in `__all__` are the public interface. Each loads when it is first used, so that the
command line starts quickly, and a robot needs neither torch nor a simulator.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sim2real.config import load_config
    from sim2real.core.errors import InputError, SafetyStop
    from sim2real.embodiments.jointed.rig import FreeObject, JointState
    from sim2real.embodiments.jointed.tasks.base import JointTask
    from sim2real.embodiments.wheeled.rig import Placement, Rig, RobotState
    from sim2real.embodiments.wheeled.tasks.base import Task
    from sim2real.embodiments.wheeled.tasks.drive import DriveTask
    from sim2real.embodiments.wheeled.tasks.goal import GoalTask
    from sim2real.live.drivers.driver import Driver
    from sim2real.pipeline.environments import make, make_sb3, make_vec
    from sim2real.pipeline.evaluation import evaluate
    from sim2real.pipeline.grounding import export_model, ground, replay
    from sim2real.pipeline.policies import load_policy
    from sim2real.pipeline.recording import record
    from sim2real.pipeline.seeds import train_seeds
    from sim2real.pipeline.training import train
    from sim2real.robots.task import Outcome

__all__ = [
    "DriveTask",
    "Driver",
    "FreeObject",
    "GoalTask",
    "InputError",
    "JointState",
    "JointTask",
    "Outcome",
    "Placement",
    "Rig",
    "RobotState",
    "SafetyStop",
    "Task",
    "evaluate",
    "export_model",
    "ground",
    "load_config",
    "load_policy",
    "make",
    "make_sb3",
    "make_vec",
    "record",
    "replay",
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
    "load_policy": "pipeline.policies",
    "InputError": "core.errors",
    "SafetyStop": "core.errors",
    "Driver": "live.drivers.driver",
    "Task": "embodiments.wheeled.tasks.base",
    "GoalTask": "embodiments.wheeled.tasks.goal",
    "DriveTask": "embodiments.wheeled.tasks.drive",
    "JointTask": "embodiments.jointed.tasks.base",
    "JointState": "embodiments.jointed.rig",
    "FreeObject": "embodiments.jointed.rig",
    "Outcome": "robots.task",
    "Rig": "embodiments.wheeled.rig",
    "RobotState": "embodiments.wheeled.rig",
    "Placement": "embodiments.wheeled.rig",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sim2real' has no attribute '{name}'")
    return getattr(importlib.import_module(f"sim2real.{_HOMES[name]}"), name)


# Gymnasium is too slow to import for every `sim2real --help`. A program that has not imported it yet
# registers the ids with `import sim2real.envs.ids`.
if sys.modules.get("gymnasium"):
    importlib.import_module("sim2real.envs.ids")
