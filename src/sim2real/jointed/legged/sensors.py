"""A legged robot's joints, its IMU and the twist that steers it, as they arrive."""

import math
from collections import defaultdict

import numpy as np

from sim2real.core.topics import Sample, Topic
from sim2real.core.transport import Transport
from sim2real.jointed.legged import odometry
from sim2real.jointed.legged.freezing import FreezeWatch
from sim2real.jointed.legged.imu_check import ImuCheck
from sim2real.jointed.legged.rig import LegState, tilt_of
from sim2real.jointed.legged.rules import LeggedRules
from sim2real.jointed.live.sensors import JointedSensors
from sim2real.jointed.live.surroundings import Surroundings
from sim2real.jointed.rotations import UPRIGHT
from sim2real.safety.freshness import Freshness
from sim2real.safety.link import Findings


class LeggedSensors(JointedSensors):
    """The trunk's velocity and height, which only score an episode, are by leg odometry."""

    _rules: LeggedRules

    def __init__(
        self, rules: LeggedRules, joint_states: Topic, imu: Topic, twist: Topic, transport: Transport
    ) -> None:
        super().__init__(rules, joint_states, transport)
        self._legs = rules.rig
        self._imu_topic = imu
        self._imu_freshness = Freshness(transport.shared_clock)
        self._imu = np.append(UPRIGHT, np.zeros(3))
        self._imu_heard = np.full(7, -math.inf)
        self._twist = np.zeros(3)
        self._twist_heard = -math.inf
        self._place = np.zeros((1, 2))
        self._unlogged = np.zeros(7, bool)
        self._watches = defaultdict[str, FreezeWatch](FreezeWatch)
        self._imu_check = ImuCheck()
        transport.subscribe(imu, self._take_imu)
        transport.subscribe(twist, self._take_twist)

    def twist(self) -> np.ndarray:
        """Zero, unless it is fresh."""
        if self._transport.monotonic() - self._twist_heard > self._rules.settings.twist_timeout:
            return np.zeros(3)
        return self._twist

    def state(self, time: float) -> LegState:
        rig = self._legs
        state = odometry.estimated_state(
            rig, super().state(time), rig.in_trunks_axes(self._imu[None]), self._place
        )
        self._place = state.trunk[:, :2]
        return state

    def surroundings(self) -> Surroundings:
        tilt = tilt_of(self._legs.in_trunks_axes(self._imu[None])[0, :4])
        silence = self._transport.monotonic() - float(self._imu_heard.min())
        around = super().surroundings()._replace(tilt=float(tilt), imu_silence=silence)
        return around._replace(sensor_fault=self._frozen(around) or self._imu_check.fault)

    def findings(self) -> Findings:
        found = super().findings()
        for part, heard in (("orientation", self._imu_heard[0]), ("angular velocity", self._imu_heard[-1])):
            if math.isinf(heard):
                found.problems.append(f"{self._imu_topic.name} gives no usable {part}")
        leaning = self._rules.leaning(self.surroundings().tilt)
        if leaning:
            found.problems.append(leaning)
        if self._imu_check.fault:
            found.problems.append(self._imu_check.fault)
        if not self._legs.spec.joints:
            found.warnings.append(
                "robot.joints is unset, so an array of commands or positions is taken to be in this order: "
                f"{', '.join(self._legs.tree.names)}. If the robot's is another, list them there."
            )
        return found

    def heard_since(self, moment: float) -> bool:
        return super().heard_since(moment) and bool(self._imu_heard.min() > moment)

    def start_over(self) -> None:
        super().start_over()
        self._watches = defaultdict[str, FreezeWatch](FreezeWatch)
        self._imu_check = ImuCheck()

    def _frozen(self, around: Surroundings) -> str:
        """A sentence on the sensors that have frozen, or nothing.

        A gyro that shows exactly nothing is a simulated one, on a trunk that is held still.
        """
        if around.last is None:
            return ""
        readings = {"the joint states": around.positions}
        if self._imu[4:].any():
            readings["the IMU"] = self._imu
        now = self._transport.monotonic()
        frozen = [
            name for name, each in readings.items() if self._watches[name].is_frozen(each, around.last, now)
        ]
        return f"{' and '.join(frozen)} stayed the same while the legs were told to move" if frozen else ""

    def _take_imu(self, sample: Sample) -> None:
        """NaN is a part that was not said. So is an orientation of zeros, as from an IMU with no filter."""
        said = np.array(sample.value, float)
        now = self._transport.now()
        is_news = np.repeat([abs(np.linalg.norm(said[:4]) - 1) < 0.1, np.isfinite(said[4:]).all()], [4, 3])
        if not (is_news.any() and self._imu_freshness.is_news(sample.stamp, now)):
            return
        self._imu = np.where(is_news, said, self._imu)
        self._imu_heard = np.where(is_news, self._transport.monotonic(), self._imu_heard)
        self._unlogged |= is_news
        if self._unlogged.all():  # a driver gives its two parts in turn
            self._unlogged[:] = False
            moment = self._imu_freshness.time_of(sample.stamp, now)
            self._imu_check.take(moment, self._imu)
            self.on_row("imu", np.append(moment, self._imu))

    def _take_twist(self, sample: Sample) -> None:
        if np.isfinite(sample.value).all():
            self._twist = np.array(sample.value)
            self._twist_heard = self._transport.monotonic()
