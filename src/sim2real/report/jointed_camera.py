"""What is drawn of a jointed robot's episodes."""

from sim2real.jointed.state import JointStart, JointState
from sim2real.report.jointed_viewer import JointedShot, JointedViewer
from sim2real.tasks.jointed import JointTask


class JointedCamera:
    frame_period = 0.04

    def __init__(self, task: JointTask) -> None:
        self._task = task

    def viewer(self, window: bool) -> JointedViewer:
        return JointedViewer(self._task.rig, window)

    def shot(self, state: JointState, placement: JointStart) -> JointedShot:
        return JointedShot(state, self._task.spheres())
