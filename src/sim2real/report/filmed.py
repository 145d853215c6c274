"""A robot in a window or on film, whatever draws it."""

import time
from abc import abstractmethod
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar, Protocol

from PIL import Image

from sim2real.core.arrays import Array
from sim2real.core.robot import Robot, RobotWrapper, State
from sim2real.report import video


class Viewer(Protocol):
    def show(self, shot: Any) -> None: ...

    def photograph(self, shot: Any) -> Image.Image: ...

    def close(self) -> None: ...


class FilmedRobot(RobotWrapper):
    """A film is drawn once the robot is closed, so that drawing never holds up a command."""

    frame_period: ClassVar[float]
    """In seconds."""

    def __init__(self, robot: Robot, show: bool, film: Path | None) -> None:
        super().__init__(robot)
        self._film, self._shots, self._steps = film, list[Any](), 0
        self._window = self._viewer(window=True) if show else None

    def step(self, command: Array) -> State:
        shot = self._shot()
        self._steps += 1
        while len(self._shots) * self.frame_period < self._steps * self.rig.period - 1e-9:
            self._shots.append(shot)
        if self._window:
            self._window.show(shot)
            time.sleep(self.rig.period)
        return self.robot.step(command)

    def close(self) -> None:
        self.robot.close()
        if self._window:
            self._window.close()
        if self._film and self._shots:
            with closing(self._viewer(window=False)) as viewer:
                video.save(map(viewer.photograph, self._shots), self.frame_period, self._film)

    @abstractmethod
    def _viewer(self, window: bool) -> Viewer: ...

    @abstractmethod
    def _shot(self) -> Any:
        """What its viewer needs to draw the present moment."""
