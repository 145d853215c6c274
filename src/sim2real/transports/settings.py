"""The keys of the `real` section that say how a robot is reached."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator
from typing_extensions import Self

from sim2real.core.own_streams import OwnStream
from sim2real.core.section import FilePath, Section
from sim2real.transports.ros2.settings import Ros2Settings


class LinkSettings(Section):
    """How any robot is reached."""

    backend: Literal["standin", "ros", "ros2", "driver"] = "ros"
    """The stand-in in this process, a robot on ROS 1 or 2, or one behind a Python class. With
    `env`, `standin` says that `real.env` is only a simulation; otherwise it is taken to be hardware."""
    driver: str | None = Field(default=None, pattern=r"^(lerobot|unitree|[\w.]+:[\w.]+)$")
    """[`lerobot`](lerobot.md), [`unitree`](unitree.md), or a class of your own, as `module:Class`.
    [Python drivers](drivers.md) says what it must do."""
    driver_options: dict[str, Any] = {}  # noqa: RUF012
    """The keyword arguments that the driver's class is made with."""
    driver_folder: FilePath | None = None
    """Where its module is looked for first. Unset, beside the config that names it."""
    streams: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], OwnStream] = {}  # noqa: RUF012
    """By name, the sensors that a task of your own reads."""
    ros2: Ros2Settings = Ros2Settings()

    @model_validator(mode="after")
    def _names_its_driver(self) -> Self:
        if self.backend == "driver" and not self.driver:
            raise ValueError("backend: driver needs real.driver: lerobot, unitree or module:Class")
        return self
