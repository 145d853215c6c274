"""A live arm's joints, with its target and its objects."""

import numpy as np

from sim2real.core.robot import State
from sim2real.core.topics import Topic
from sim2real.core.transport import Transport
from sim2real.jointed.live.rules import JointedRules
from sim2real.jointed.live.sensors import JointedSensors
from sim2real.jointed.scene.live import Scene, WatchedScene
from sim2real.jointed.settings import CameraSettings, Topics
from sim2real.safety.link import Findings


class ArmSensors(JointedSensors):
    def __init__(
        self,
        rules: JointedRules,
        joint_states: Topic,
        transport: Transport,
        topics: Topics,
        camera: CameraSettings | None,
    ) -> None:
        super().__init__(rules, joint_states, transport)
        kind = WatchedScene if camera else Scene
        self.scene = kind(rules.rig, topics, rules.settings, transport, lambda *row: self.on_row(*row))
        if camera and isinstance(self.scene, WatchedScene):
            self.scene.watch(camera, self._pose_at_rest)

    def state(self, time: float) -> State:
        return super().state(time)._replace(objects=self.scene.objects)

    def findings(self) -> Findings:
        found = super().findings()
        found.extend(self.scene.findings())
        return found

    def close(self) -> None:
        self.scene.close()

    def _pose_at_rest(self) -> np.ndarray | None:
        return self._positions if self.at_rest() else None
