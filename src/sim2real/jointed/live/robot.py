"""A live arm, whose model is proved before it is driven."""

from collections.abc import Callable
from dataclasses import replace

from sim2real.control.live_robot import LiveRobot
from sim2real.jointed.clearances import Miscalibrations
from sim2real.jointed.live.arm_sensors import ArmSensors
from sim2real.jointed.live.first_contact import explained, prove_model
from sim2real.jointed.live.link import JointedLink
from sim2real.jointed.live.slow_moves import Unproved
from sim2real.jointed.scene.live import Scene
from sim2real.safety.transport import RobotTransport


class LiveArm(LiveRobot):
    link: JointedLink
    suspects: Miscalibrations | None = None
    """The faults that its first contact could not rule out."""

    def __init__(self, link: JointedLink, transport: RobotTransport, own_guard: bool, spread: float) -> None:
        """It will be driven within `spread` of home (rad)."""
        super().__init__(link, transport, own_guard)
        self._spread = spread
        self.proves_its_model = link.guard.first_contact
        self.on_first_contact: Callable[[str, float], None] = lambda failure, seconds: None
        """Is told what went wrong in it, or nothing, and how long it took."""

    @property
    def scene(self) -> Scene:
        assert isinstance(self.sensors, ArmSensors)
        return self.sensors.scene

    def make_first_contact(self) -> None:
        if not self.proves_its_model:
            return
        over_its_objects = replace(self.link, rig=self.link.rig.over_its_objects)
        began = self.transport.now()
        try:
            self.suspects = prove_model(self, over_its_objects.rules(), self._spread)
        except Unproved as failure:
            why = explained(failure, self.link.rig)
            self.on_first_contact(why, self.transport.now() - began)
            self.halt(f"the first contact failed: {why}")
        self.pause()
        self.on_first_contact("", self.transport.now() - began)
