"""A jointed robot's films and plots."""

from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from sim2real.core.extras import require_pybullet
from sim2real.core.playing import Player, play
from sim2real.embodiments.parts import RobotPictures
from sim2real.embodiments.robot import RobotEmbodiment
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.rig import JointRig
from sim2real.tasks.jointed import JointTask

if TYPE_CHECKING:
    from sim2real.report.filmed import Camera
    from sim2real.report.plots import Plot


class JointedPictures(RobotPictures):
    def __init__(self, embodiment: RobotEmbodiment, rig: JointRig) -> None:
        self._embodiment = embodiment
        self._rig = rig

    def camera(self, task: JointTask, is_live: bool) -> "Camera":
        require_pybullet("a window or a video")
        from sim2real.report.jointed_camera import JointedCamera

        return JointedCamera(task)

    def of_grounding(self, grounding: Grounding) -> list["Plot"]:
        from sim2real.report import jointed_plots

        paths = grounding.validation["paths"]
        return [jointed_plots.of_replay(paths, self._rig), jointed_plots.of_residuals(paths, self._rig)]

    def of_policy(self, player: Player, grounding: Grounding | None) -> "Plot":
        from sim2real.report import jointed_plots

        embodiment = self._embodiment
        states = []

        def act(observation: np.ndarray) -> np.ndarray:
            states.append(env.state)
            return player.act(observation)

        with closing(embodiment.sim_env(embodiment.simulation.backend, 1, grounding)) as env:
            play(env, player._replace(act=act), 1, embodiment.config.seed)
        return jointed_plots.of_policy(states, self._rig)


class ArmPictures(JointedPictures):
    def marker_sheet(self) -> bytes:
        from sim2real.report import marker_sheet

        return marker_sheet.as_pdf(self._rig.objects)
