"""A task with a target or with objects, on a live arm."""

import logging

import numpy as np

from sim2real.control.operator import Operator
from sim2real.core.robot import State
from sim2real.jointed.live.robot import LiveArm
from sim2real.tasks.handling import ObjectTask
from sim2real.tasks.jointed import JointTask
from sim2real.tasks.tool import ToolTask

log = logging.getLogger(__name__)


class ArmOperator(Operator):
    """Hands the task the target that is given, and holds the arm still while that or an object is lost."""

    def __init__(self, task: JointTask, robot: LiveArm, awaits_a_target: bool) -> None:
        """Unless it `awaits_a_target`, the task draws its own until one is given."""
        self._task = task
        self._robot = robot
        self._awaits_a_target = awaits_a_target
        self._state: State = None
        self.hindrance = ""
        """Why the arm is held still, if it is."""

    def update(self, state: State) -> None:
        task = self._task
        scene = self._robot.scene
        self._state = state
        if isinstance(task, ToolTask) and scene.target is not None:
            task.aim(scene.target)
        needs_to_see = task.needs_to_see() if isinstance(task, ObjectTask) else True
        hindrance = scene.lost(needs_to_see, self._awaits_a_target)
        if not hindrance and needs_to_see and isinstance(task, ObjectTask) and not task.is_workable(state):
            hindrance = "the object or its target lies far outside task.start_area and task.target_area"
        if hindrance != self.hindrance:
            log.warning("%s", f"The arm holds still, since {hindrance}." if hindrance else "The arm goes on.")
        self.hindrance = hindrance
        self.wants_rest = bool(hindrance)

    def carries_on(self) -> bool:
        """A pause would come in the middle of a move to a target that is given."""
        task = self._task
        guarding = self._robot.guarding()
        is_left_alone = (
            guarding and not guarding.stopped.any() and self._robot.link.between_episodes == "go_on"
        )
        if not (is_left_alone and isinstance(task, ToolTask) and task.is_aimed and task.starts_anywhere):
            return False
        task.begin(np.ones(1, bool), self._state)
        return True
