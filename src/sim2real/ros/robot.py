"""A robot on ROS topics, driven at a fixed rate through the safety guard."""

import time
from typing import NoReturn

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.errors import InputError, SafetyStop
from sim2real.robots import geometry
from sim2real.robots.base import Placement, RealRobot, RobotState
from sim2real.robots.messages import sectors_of
from sim2real.ros import motors, session
from sim2real.ros.guard_client import GuardClient
from sim2real.ros.link import Link
from sim2real.ros.sensors import Sensors, touching

_SETTLE = 3.0  # seconds that a reset waits for the robot to come to rest
_ROOM, _BACKING = 0.5, 8.0  # backing away ends with this much room (m), or after this long (s)


class RosRobot(RealRobot):
    """Its poses are seen from where it stood at the first reset, since odometry may start anywhere."""

    resumable = False

    def __init__(self, link: Link, own_guard: bool) -> None:
        super().__init__(link.rig, 1)
        session.join()
        session.need_clock()
        self.link, self.origin, self._tick = link, np.zeros(0), 0.0
        self._has_driven = False  # in this episode
        self._echo = motors.listen(link.topics, self.rig.spec, self._note_command)
        self._guard = GuardClient(link, own_guard)
        self.sensors = Sensors(self.rig, link.topics, self._note_pose)

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        """Stop where it is, and return a state that was sensed only after that."""
        self._guard.await_driving()
        if self._has_driven:  # a robot that was resting stays at rest
            self._between_episodes()
        self._has_driven = False
        self.pause()
        self._guard.wait_for(self._at_rest, _SETTLE)
        self.sensors.track.forget()
        moment = time.monotonic()
        if not self._guard.wait_for(
            lambda: self.sensors.heard_since(moment) and bool(self.sensors.track.samples)
        ):
            raise SafetyStop("the guard hears the sensors, but this node does not")
        self._tick = session.now()
        if not self.origin.size:
            self.origin, _ = self.sensors.track.at(self._tick)
        return self._sense()

    def step(self, command: Array) -> RobotState:
        if not self.origin.size:
            raise InputError("reset the robot before its first step")
        if session.now() > self._tick + self.rig.period / 2:  # so late that catching up would be a rush
            self._tick = session.now()
        self._guard.send(*command[0].tolist())
        self._has_driven |= bool(command.any())
        self._tick += self.rig.period
        if not self._guard.wait_for(lambda: session.now() >= self._tick - 1e-6):
            raise SafetyStop("time stands still: use_sim_time is set, and /clock is silent")
        return self._sense()

    def pause(self) -> None:
        self._guard.send(0, 0)

    def unpause(self) -> RobotState:
        self._tick = session.now()
        return self._sense()

    def halt(self, reason: str) -> NoReturn:
        """Stop, until someone enables the guard again."""
        self.pause()
        self._guard.disable()
        raise SafetyStop(reason)

    def close(self) -> None:
        self._guard.close()
        self.sensors.close()
        self._echo.unregister()

    def _between_episodes(self) -> None:
        if self.link.between_episodes == "wait":
            self.pause()
            self._guard.hand_to_operator()
        if self.link.between_episodes == "back_away":
            self._back_away()

    def _back_away(self) -> None:
        """Slowly and straight, with whichever end faces away from the nearest return."""
        spec = self.rig.spec
        for _ in range(round(_BACKING / self.rig.period)):
            returns = self.sensors.returns
            distance = np.hypot(*returns.T)
            if distance.min(initial=np.inf) > spec.footprint_radius + _ROOM:
                return
            way = -np.sign(returns[distance.argmin(), 0])
            self.step(np.array([[way * min(0.3, spec.max_speed / 2), 0]]))

    def _at_rest(self) -> bool:
        track, noise = self.sensors.track, 0.05 * (1 + self.rig.spec.motion_scale)
        return bool(track.samples) and bool((abs(track.at(session.now())[1]) < noise).all())

    def _sense(self) -> RobotState:
        pose, velocity = self.sensors.track.at(self._tick)
        floats, ranges = self.arrays.asarray, sectors_of(self.sensors.returns, self.rig)[None]
        pose = geometry.relative(pose, self.origin)
        return RobotState(floats([pose]), floats([velocity]), floats(ranges), touching(ranges, self.rig))

    def _note_pose(self, row: np.ndarray) -> None:
        if self.traffic and self.origin.size:
            self.traffic.poses.append(row)

    def _note_command(self, sent: np.ndarray) -> None:
        """What the guard really sent, which may not be what was asked."""
        if self.traffic and self.origin.size:
            self.traffic.commands.append(np.array([session.now(), *sent]))
