"""A jointed robot with a fixed base, as the pipeline sees it."""

import hashlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sim2real.control.guarded import GuardedRobot
from sim2real.core.errors import InputError
from sim2real.core.robot import Robot
from sim2real.embodiments.jointed.embodiment import Jointed
from sim2real.embodiments.plan import Deployment, Plan
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.live.link import JointedLink
from sim2real.jointed.live.robot import LiveArm
from sim2real.jointed.logs import first_contacts
from sim2real.jointed.parameters import Values
from sim2real.jointed.recording import Envelope, with_signals
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.simulator import JointSimulator
from sim2real.safety.transport import RobotTransport
from sim2real.standins.jointed import JointStandin
from sim2real.standins.jointed_driver import JointedDriver
from sim2real.tasks.swing_up import SwingUpTask

if TYPE_CHECKING:
    from sim2real.runs.policy import Policy

_LINK_KEYS = {"backend", "driver", "driver_options", "ros2", "topics"}


class Arm(Jointed):
    """A live one makes a first contact at the start of each log, until one has passed."""

    driver_class = JointedDriver

    @property
    def may_be_slowed(self) -> bool:
        return not issubclass(self.task_class, SwingUpTask)

    def _engine_robot(
        self, rig: JointRig, values: Values, settings: SimSettings, grounding: Grounding | None
    ) -> Robot:
        noise = grounding.sensors.get("position_noise", 0.0) if grounding else 0.0
        return JointSimulator(rig, values, settings, noise)

    def _standin_on(self, rig: JointRig, count: int) -> JointStandin:
        return JointStandin(rig, count, self.config.real.standin, self.config.sim)

    def link(self) -> JointedLink:
        spec = self.config.robot
        if spec.control == "torque" and spec.gravity_compensated is None and self.real.is_live:
            raise InputError(
                "under torque control, set robot.gravity_compensated: true if the robot adds the torque that "
                "bears its own weight, as Franka's and UR's arms do, and false if it does not"
            )
        return super().link()

    def _live_robot(self, transport: RobotTransport, own_guard: bool) -> LiveArm:
        return LiveArm(self.link(), transport, own_guard, self.config.task.spread)

    def _planned_robot(self, plan: Plan) -> GuardedRobot:
        robot = super()._planned_robot(plan)
        if isinstance(robot, LiveArm) and not plan.deployment:  # a user's own program decides every move
            robot.proves_its_model = False
        return robot

    def _logged(self, robot: GuardedRobot, deployment: Deployment, plan: Plan) -> Robot:
        logged = super()._logged(robot, deployment, plan)
        if isinstance(robot, LiveArm) and deployment.log:
            robot.proves_its_model &= not first_contacts.has_passed(deployment.training, self._setting)
            self._note_first_contact(robot, deployment.log)
        return logged

    def _motion(
        self, robot: GuardedRobot, out: Path, policy: "Policy | None", steps: int, seed: int
    ) -> Iterator[None]:
        if isinstance(robot, LiveArm):
            self._note_first_contact(robot, out)
        return super()._motion(robot, out, policy, steps, seed)

    def _signals(self, robot: Robot, envelope: Envelope, steps: int, seed: int) -> Iterator[None]:
        return with_signals(robot, self.rig, robot.start(), envelope, steps, seed)

    def _note_first_contact(self, robot: LiveArm, log_folder: Path) -> None:
        robot.on_first_contact = partial(first_contacts.store, log_folder, self.rig.digest, self._setting)

    @property
    def _setting(self) -> str:
        """A digest of the robot, its model and how it is reached. With any other, it is a new robot."""
        keys = self.config.model_dump_json(include={"robot": True, "task": {"spread"}, "real": _LINK_KEYS})
        return hashlib.sha256(f"{keys} {self.rig.digest}".encode()).hexdigest()[:16]
