"""What a check finds, and the config keys that would mend it."""

from typing import NamedTuple

from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.pose_source import PLAIN, PoseSource
from sim2real.wheeled.settings import LogSettings


class LogFault(NamedTuple):
    text: str
    """A sentence that follows the log's name."""
    certain: bool = True
    """Whether it is plainly wrong, or only suspicious."""


class Keys(NamedTuple):
    """The settings that the logs were read with. Each method gives the `key=value` for one further change."""

    source: PoseSource = PLAIN
    log: LogSettings = LogSettings()

    def commands_scaled(self, factors: list[float], drive: Drive) -> str:
        pairs = zip(self.log.command_factors(drive.channels), factors, strict=True)
        return f"log.command_scale={_listed([f'{old * new:.4g}' for old, new in pairs])}"

    def commands_shifted(self, seconds: float) -> str:
        return f"log.command_offset={self.log.command_offset + seconds:.2f}"

    def axes_changed(self, axes: tuple[str, ...]) -> str:
        """Give the key for other `axes`, which are named among those of the poses as they were read."""
        old = dict(zip("xyz", self.source.axes, strict=True))
        new = [(axis[:-1] + old[axis[-1]]).replace("--", "") for axis in axes]
        return f"real.pose.axes={_listed(new)}"

    def mount_turned(self, yaw: float) -> str:
        ahead, left, _ = self.source.mount
        return f"real.pose.mount={_listed([f'{ahead:g}', f'{left:g}', f'{yaw:.2f}'])}"


def _listed(values: list[str]) -> str:
    """Write a YAML list with no spaces, so that it is one word after `--set`."""
    return f"[{','.join(values)}]"
