"""A folder for each kind of robot. In its `embodiment.py`, `EMBODIMENT` makes one from a config."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sim2real.config import Config
    from sim2real.embodiments.base import Embodiment


def embodiment_of(config: "Config") -> "Embodiment":
    return import_module(f"{__name__}.{config.kind}.embodiment").EMBODIMENT(config)
