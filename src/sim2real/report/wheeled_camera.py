"""What is drawn of a wheeled robot's episodes."""

from sim2real.core.arrays import Arrays
from sim2real.report.studio import GREEN, RED
from sim2real.report.wheeled_viewer import WheeledShot, WheeledViewer
from sim2real.tasks.goal import GoalTask
from sim2real.tasks.wheeled import Task
from sim2real.wheeled.rig import Placement, Rig, RobotState


class WheeledCamera:
    frame_period = 0.1

    def __init__(self, task: Task, rig: Rig, is_live: bool) -> None:
        self._task = task
        # A live robot's surroundings are its own, whatever the task would place around it.
        self._own_scenery = Placement.clear(rig, task.settings.robots, Arrays()) if is_live else None

    def viewer(self, window: bool) -> WheeledViewer:
        task = self._task
        furthest = task.settings.arena if isinstance(task, GoalTask) else task.settings.sight
        return WheeledViewer(
            task.spec, task.settings.robots, max(12 * task.spec.footprint_radius, 1.2 * furthest), window
        )

    def shot(self, state: RobotState, placement: Placement) -> WheeledShot:
        task = self._task
        discs = [(x, y, radius, RED) for x, y, radius in task.hazards[0].tolist()]
        discs += [(x, y, task.settings.goal_radius, GREEN) for x, y in task.goals_shown()]
        return WheeledShot(state.pose.copy(), self._own_scenery or placement, discs)
