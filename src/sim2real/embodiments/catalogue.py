"""The embodiment that a config describes. Each is imported only when it is asked for."""

from sim2real.config import Config
from sim2real.embodiments.base import Embodiment


def embodiment_of(config: Config) -> Embodiment:
    if config.kind == "gym":
        from sim2real.embodiments.gym.embodiment import Gym

        return Gym(config)
    if config.kind == "jointed":
        from sim2real.embodiments.jointed.embodiment import Jointed

        return Jointed(config)
    if config.kind == "jointed.legged":
        from sim2real.embodiments.jointed.legged import Legged

        return Legged(config)
    if config.task.name == "navigate":
        from sim2real.embodiments.wheeled.navigating import Navigating

        return Navigating(config)
    from sim2real.embodiments.wheeled.embodiment import Wheeled

    return Wheeled(config)
