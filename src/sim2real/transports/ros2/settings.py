"""The `real.ros2` section."""

from typing import Literal

from pydantic import Field

from sim2real.core.section import Section


class Ros2Settings(Section):
    """How a ROS 2 robot is reached. Its topics are those of `real.topics`."""

    transport: Literal["auto", "rclpy", "dds"] = "auto"
    """`dds` needs no ROS install, only the extra of that name. `auto` takes rclpy if that can be imported."""
    domain: int | None = Field(default=None, ge=0, le=232)
    """Unset, it is `ROS_DOMAIN_ID`, or else 0."""
    namespace: str | None = None
    """The robot's. Unset, it is the one that the node was launched in, or else `ROS_NAMESPACE`."""
    clock: Literal["auto", "wall", "simulated"] = "auto"
    """`auto` follows `/clock` where that is published, unless the robot's stamps are by the wall's."""
    remap: dict[str, str] = {}  # noqa: RUF012
    """What the robot calls a topic on ROS 2, by its name in `real.topics`, where the two differ."""
