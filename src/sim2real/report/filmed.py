"""A robot in a window or on film, whatever draws it."""

import time
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from PIL import Image

from sim2real.core.arrays import Array
from sim2real.core.robot import Robot, RobotWrapper, Start, State
from sim2real.report import video


class Viewer(Protocol):
    def show(self, shot: Any) -> None: ...

    def photograph(self, shot: Any) -> Image.Image: ...

    def close(self) -> None: ...


class Camera(Protocol):
    frame_period: float
    """In seconds."""

    def viewer(self, window: bool) -> Viewer: ...

    def shot(self, state: State, placement: Start) -> Any:
        """What its viewer needs to draw the present moment."""


class FilmedRobot(RobotWrapper):
    """Shows or films a robot. A film is drawn once it is closed, so that drawing never holds up a command."""

    def __init__(self, robot: Robot, camera: Camera, show: bool, film: Path | None) -> None:
        super().__init__(robot)
        self._camera = camera
        self._film = film
        self._shots: list[Any] = []
        self._steps = 0
        self._window = camera.viewer(window=True) if show else None

    def reset(self, mask: Array, placement: Start) -> State:
        if mask[0]:
            self._placement = placement
        self._state = self.robot.reset(mask, placement)
        return self._state

    def rearrange(self, obstacles: Array) -> None:
        self._placement = self._placement._replace(obstacles=obstacles)
        self.robot.rearrange(obstacles)

    def step(self, command: Array) -> State:
        shot = self._camera.shot(self._state, self._placement)
        self._steps += 1
        elapsed = self._steps * self.rig.period
        while self._film and len(self._shots) * self._camera.frame_period < elapsed - 1e-9:
            self._shots.append(shot)
        if self._window:
            self._window.show(shot)
            time.sleep(self.rig.period)
        self._state = self.robot.step(command)
        return self._state

    def close(self) -> None:
        try:
            self.robot.close()
        finally:  # the film of a run that ended badly is the one most wanted
            if self._window:
                self._window.close()
            self._save_film()

    def _save_film(self) -> None:
        if self._film and self._shots:
            with closing(self._camera.viewer(window=False)) as viewer:
                video.save(map(viewer.photograph, self._shots), self._camera.frame_period, self._film)
