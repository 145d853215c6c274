"""The embodiment that a config describes. Each is imported only when it is asked for."""

from sim2real.config import Config, JointedConfig
from sim2real.core.errors import InputError
from sim2real.embodiments.base import NO_NODES, Embodiment
from sim2real.embodiments.robot import RobotEmbodiment
from sim2real.tasks.navigate.task import NavigateTask
from sim2real.tasks.race.task import RaceTask


def embodiment_of(config: Config) -> Embodiment:
    if config.kind == "gym":
        from sim2real.embodiments.gym.embodiment import Gym

        return Gym(config)
    if isinstance(config, JointedConfig):
        from sim2real.embodiments.jointed.embodiment import Arm, Legged

        return Legged(config) if config.robot.base == "floating" else Arm(config)
    from sim2real.embodiments.wheeled.embodiment import Wheeled

    wheeled = Wheeled(config)
    if issubclass(wheeled.task_class, RaceTask):
        from sim2real.embodiments.wheeled.racing import Racing

        return Racing(config)
    if not issubclass(wheeled.task_class, NavigateTask):
        return wheeled
    from sim2real.embodiments.wheeled.navigating import Navigating

    return Navigating(config)


def robot_for_node(config: Config) -> RobotEmbodiment:
    """The embodiment of a config that a ROS node was given, which cannot be an environment's."""
    embodiment = embodiment_of(config)
    if not isinstance(embodiment, RobotEmbodiment):
        raise InputError(NO_NODES)
    return embodiment
