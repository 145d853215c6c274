"""The `log` and `record` sections."""

from typing import Literal

from pydantic import Field, PositiveFloat

from sim2real.core.section import Section


class LogSettings(Section):
    """Where a CSV log keeps its data. A bag's topics are those of `real.topics`."""

    commands_file: str = "commands.csv"
    """The file of commands, in the log's folder."""
    poses_file: str = "poses.csv"
    """The file of poses."""
    time: tuple[str, ...] = Field(default=("t",), min_length=1, max_length=2)
    """The column of time, or those of seconds and of nanoseconds."""
    time_unit: Literal["auto", "s", "ms", "us", "ns"] = "auto"
    """Of a single column of time, unless it holds ISO dates or its heading names a unit. `auto` goes by
    the stamps' size and spacing."""
    speed: str = "v"
    """The column of commanded speed (m/s)."""
    turn: str | None = None
    """The column of commanded yaw rate or steering angle. Unset, it is `w` or `steer`, by drive."""
    position: tuple[str, str] = ("x", "y")
    """The columns of position (m)."""
    heading: tuple[str] | tuple[str, str, str, str] = ("yaw",)
    """The column of yaw, or those of a quaternion's x, y, z and w."""

    def turn_column(self, steered: bool) -> str:
        return self.turn or ("steer" if steered else "w")


class RecordSettings(Section):
    """How `record` drives."""

    seconds: PositiveFloat = 300.0
    """Length of the recording that `run` makes (s)."""
    area: PositiveFloat = 6.0
    """Side of the square, centred where the robot starts, that its centre stays in (m)."""
