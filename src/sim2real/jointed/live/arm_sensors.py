"""A live arm's joints, with its target and its objects."""

import numpy as np

from sim2real.core.robot import State
from sim2real.core.topics import Topic
from sim2real.core.transport import Transport
from sim2real.jointed.live.rules import JointedRules
from sim2real.jointed.live.sensors import JointedSensors
from sim2real.jointed.scene.live import Scene
from sim2real.jointed.scene.watched import WatchedScene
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
        common = (rules.rig, topics, rules.settings, transport, self._log_row)
        self.scene = WatchedScene(*common, camera, self._pose_at_rest) if camera else Scene(*common)

    def state(self, time: float) -> State:
        return super().state(time)._replace(objects=self.scene.objects)

    def findings(self) -> Findings:
        found = super().findings()
        found.extend(self.scene.findings())
        return found

    def close(self) -> None:
        self.scene.close()

    def _log_row(self, stream: str, row: np.ndarray) -> None:
        """`on_row` is replaced when a log begins, so it is looked up for each row."""
        self.on_row(stream, row)

    def _pose_at_rest(self) -> np.ndarray | None:
        return self._positions if self.at_rest() else None
