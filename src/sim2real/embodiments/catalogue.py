"""The embodiment that a config describes. Each is imported only when it is asked for."""

from sim2real.config import Config, JointedConfig
from sim2real.embodiments.base import Embodiment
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
