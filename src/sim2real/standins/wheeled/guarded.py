"""The stand-in behind the guard's rules for speed and braking, with no node in between."""

from dataclasses import replace

import numpy as np

from sim2real.core.arrays import Array
from sim2real.safety.rules import Command
from sim2real.safety.settings import GuardSettings
from sim2real.standins.wheeled.robot import StandinRobot
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.live.memory import Memory, View, to_body
from sim2real.wheeled.live.room import Surroundings
from sim2real.wheeled.live.rules import WheeledRules
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.scans import Beams
from sim2real.wheeled.settings import StandinSettings


class GuardedStandin(StandinRobot):
    """There is no geofence, since its worlds are not where the robot is."""

    def __init__(self, rig: Rig, settings: StandinSettings, guard: GuardSettings) -> None:
        super().__init__(rig, 1, settings, lidar=True)
        self._rules = WheeledRules(rig, guard.model_copy(update={"geofence": None}))
        self._memory = Memory(footprint_of(rig.spec), WheeledRules(rig, guard, wary=True).horizon)
        self._last: Command = ()
        self._ranges = np.zeros(0)  # of the last scan that was remembered

    @property
    def resumable(self) -> bool:
        return False

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        self._memory = replace(self._memory, views=(), points=np.zeros(0, complex), times=np.zeros(0))
        self._last = ()
        return super().reset(mask, placement)

    def step(self, command: Array) -> RobotState:
        (body,), lidar = self._bodies, self.rig.spec.lidar
        if body.ranges is not self._ranges:
            view = View(Beams.of(body.scan, lidar), lidar.max_range, body.viewpoints[0], body.now)
            self._memory, self._ranges = self._memory.with_view(view), body.ranges
        pose, velocity = body.track.at(body.now)
        around = Surroundings(pose, velocity, to_body(self._memory.obstacles, pose), self._memory, pose)
        last = self._last or self._rules.safe_command(around)
        self._last = self._rules.limit(tuple(command[0].tolist()), last, self.rig.period, around)
        return super().step(self.arrays.asarray([self._last]))
