"""The stand-in for a physical robot: another physics engine, behind a late and lossy link."""

import mujoco
import numpy as np

from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, take
from sim2real.core.robot import RealRobot, Traffic
from sim2real.core.state import Checkpoint, Stateful
from sim2real.standins.wheeled.lidar import FaultyLidar
from sim2real.standins.wheeled.mjcf import TIME_STEP, mjcf
from sim2real.standins.wheeled.scenery import Scenery
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.scans import Scan, moved, returns_of, sectors_of
from sim2real.wheeled.settings import StandinSettings
from sim2real.wheeled.tracking import ZERO, PoseTrack, Triple

POSE_PERIOD = 0.02
"""Seconds between the stand-in's pose messages."""

_CARRYING = 2.0  # seconds to a new placement, which a recording shows as a gap
_BATTERY_LIFE = 300.0
_PHYSICS = sum(
    int(getattr(mujoco.mjtState, f"mjSTATE_{part}")) for part in ("FULLPHYSICS", "WARMSTART", "CTRL")
)


class StandinRobot(RealRobot):
    saved = ("arrays", "state")
    rig: Rig

    def __init__(self, rig: Rig, count: int, settings: StandinSettings, lidar: bool = False) -> None:
        """Its states have true ranges. With `lidar` it also takes whole scans, which `sensed` shows."""
        super().__init__(rig, count)
        self.has_lidar = lidar and rig.has_scenery
        self.bodies = [Body(rig, settings, i / count, self.has_lidar) for i in range(count)]
        self.state = self.blank_state()

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        for i in np.flatnonzero(mask):
            self.bodies[i].place(take(placement, i), self.arrays, None if i else self.traffic)
        return self._sense()

    def step(self, command: Array) -> RobotState:
        for i, sent in enumerate(self.rig.clamp(command)):
            self.bodies[i].follow(sent, self.arrays, None if i else self.traffic)
        return self._sense()

    def sensed(self, state: RobotState) -> RobotState:
        if not self.has_lidar:
            return state
        return state._replace(scan=self.arrays.asarray([body.sectors() for body in self.bodies]))

    def rearrange(self, obstacles: Array) -> None:
        for body, own in zip(self.bodies, obstacles, strict=True):
            body.rearrange(own)

    def checkpoint(self) -> Checkpoint:
        return super().checkpoint() | {"bodies": [body.checkpoint() for body in self.bodies]}

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        for body, saved in zip(self.bodies, checkpoint["bodies"], strict=True):
            body.restore(saved)

    def _sense(self) -> RobotState:
        pose, velocity, scan, contact = zip(*(body.sense() for body in self.bodies), strict=True)
        floats = self.arrays.asarray
        self.state = RobotState(floats(pose), floats(velocity), floats(scan), np.array(contact))
        return self.state


class Body(Stateful):
    """One robot in its own MuJoCo world. Like some firmware, it holds its last command for ever."""

    saved = ("clock", "in_transit", "track", "obstacles", "walls", "lidar", "ranges", "viewpoints")

    def __init__(self, rig: Rig, settings: StandinSettings, discharge: float, lidar: bool) -> None:
        """`discharge` is how far through its battery it begins, from 0 to 1."""
        self._rig = rig
        self._settings = settings
        self._discharge = discharge
        sides = {1: settings.gain_left, 0: 1.0, -1: settings.gain_right}
        self._gains = np.array([sides[np.sign(round(each.y, 9))] * each.gearing for each in rig.drive.wheels])
        self._model = mujoco.MjModel.from_xml_string(mjcf(rig, settings))
        self._data = mujoco.MjData(self._model)
        self._scenery = Scenery(rig, self._model, self._data)
        self._has_touched = False
        self.clock = 0  # physics steps so far
        self.in_transit: list[tuple[int, np.ndarray]] = []  # (arrival, command)
        self.track = PoseTrack(rig.period)
        self.obstacles = np.zeros((rig.obstacles, 3))
        self.walls = np.zeros((rig.walls, 4))
        self._beams = rig.with_whole_lidar()
        self.lidar = FaultyLidar(rig.spec.lidar, settings, 1 / rig.period) if lidar else None
        self.ranges = np.zeros(0)  # of the newest scan to have arrived
        self.viewpoints = [ZERO]  # the poses that it, and then each one in transit, was taken from

    @property
    def now(self) -> float:
        return self.clock * TIME_STEP

    @property
    def scan(self) -> Scan:
        return Scan.spread(self.ranges, self._rig.spec.lidar)

    def sectors(self) -> np.ndarray:
        returns = returns_of(self.scan, self._rig.spec.lidar)
        if self._rig.navigates:
            returns = moved(returns, self.viewpoints[0], self.track.at(self.now)[0])
        return sectors_of(returns, self._rig)

    def place(self, placement: Placement, arrays: Arrays, traffic: Traffic | None) -> None:
        """Stand still at the placement, as if carried there."""
        if traffic and self.clock:
            traffic["commands"].append(np.array([self.now, *np.zeros(len(self._rig.channels))]))
            self.clock += round(_CARRYING / TIME_STEP)
        mujoco.mj_resetData(self._model, self._data)
        x, y, yaw = placement.pose.tolist()
        self._data.qpos[:7] = (x, y, self._rig.spec.wheel_radius, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))
        self.walls = placement.walls.astype(float)
        self._has_touched = False
        self.rearrange(placement.obstacles)
        self.in_transit = []
        self.track = PoseTrack(self._rig.period)
        self._publish_pose(arrays, None)
        if self.lidar:  # it has stood here for a while
            self.lidar.start_over(due=self.now + self._rig.period)
            self.ranges = self.lidar.read(self._cast(self._beams), arrays.generator)
            self.viewpoints = [self.track.at(self.now)[0]]

    def follow(self, command: np.ndarray, arrays: Arrays, traffic: Traffic | None) -> None:
        """Send `command`, then live through one control period."""
        settings = self._settings
        random = arrays.generator
        if traffic:
            traffic["commands"].append(np.array([self.now, *command]))
        if random.random() >= settings.message_loss:
            delay = settings.delay + settings.delay_jitter * random.uniform(-1, 1)
            self.in_transit.append((self.clock + round(delay / TIME_STEP), command))

        if not self._scenery.is_whole:
            self.rearrange(self.obstacles)
        self._has_touched = False
        pose_steps = round(POSE_PERIOD / TIME_STEP)
        end = self.clock + max(1, round(self._rig.period / TIME_STEP))
        while self.clock < end:
            while self.in_transit and self.in_transit[0][0] <= self.clock:
                self._data.ctrl[:] = self._controls(self.in_transit.pop(0)[1])
            next_pose = (self.clock // pose_steps + 1) * pose_steps
            until = min(end, next_pose, self.in_transit[0][0] if self.in_transit else end)
            mujoco.mj_step(self._model, self._data, until - self.clock)
            self.clock = until
            if self._rig.navigates and not self._has_touched:
                self._has_touched = self._scenery.is_touched()
            if until == next_pose and random.random() >= settings.message_loss:
                self._publish_pose(arrays, traffic)
            if self.lidar:
                self._run_lidar(self.lidar, arrays, traffic)

    def sense(self) -> tuple[Triple, Triple, np.ndarray, bool]:
        pose, velocity = self.track.at(self.now)
        if not self._rig.has_scenery:
            return pose, velocity, np.full(len(self._rig.ray_angles), self._rig.spec.lidar.max_range), False
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        return pose, velocity, self._cast(self._rig), self._has_touched or self._scenery.is_touched()

    def rearrange(self, obstacles: np.ndarray) -> None:
        self.obstacles = obstacles.astype(float)
        self._scenery.arrange(self.obstacles, self.walls, np.array(self._true_pose()))

    def _cast(self, rig: Rig) -> np.ndarray:
        """The true range along each of a rig's rays."""
        pose = rig.ray_pose(np.array(self._true_pose()))
        return self._scenery.ranges(pose, np.array(rig.ray_angles), rig.spec.lidar.max_range)

    def _run_lidar(self, lidar: FaultyLidar, arrays: Arrays, traffic: Traffic | None) -> None:
        if lidar.is_due(self.now):
            lidar.take(self.now, self._cast(self._beams), arrays.generator)
            self.viewpoints.append(self.track.at(self.now)[0])
        ranges = lidar.arrived(self.now)
        if ranges is not None:
            self.ranges = ranges
            self.viewpoints = self.viewpoints[-1 - len(lidar.in_transit) :]
            if traffic and "scans" in traffic:
                traffic["scans"].append(self.scan.as_row(self.now))

    def checkpoint(self) -> Checkpoint:
        physics = np.zeros(mujoco.mj_stateSize(self._model, _PHYSICS))
        mujoco.mj_getState(self._model, self._data, physics, _PHYSICS)
        return super().checkpoint() | {"physics": physics}

    def restore(self, checkpoint: Checkpoint) -> None:
        """Restore the body. An older checkpoint also says where its scenery was, which `rearrange` redoes."""
        super().restore(checkpoint)
        physics = checkpoint["physics"][: mujoco.mj_stateSize(self._model, _PHYSICS)]
        mujoco.mj_setState(self._model, self._data, physics, _PHYSICS)
        self.rearrange(self.obstacles)

    def _controls(self, command: np.ndarray) -> list[float]:
        """What the firmware asks of each wheel motor (rad/s), then of each steering servo (rad)."""
        drive = self._rig.drive
        settings = self._settings
        command = self._as_followed(command)
        speeds = drive.wheel_speeds(command)
        speeds = speeds * (abs(speeds) >= settings.dead_band) * self._gains
        charge = 1 - settings.battery_sag * ((self._discharge + self.now / _BATTERY_LIFE) % 1)
        spins = charge * speeds / self._rig.spec.wheel_radius
        return spins.tolist() + [command[-1]] * len(drive.steered_wheels)

    def _as_followed(self, command: np.ndarray) -> np.ndarray:
        """`command`, with the faults that belong to one channel."""
        settings = self._settings
        followed = command.copy()
        faults = {
            "steering": (settings.steering_gain, settings.steering_bias),
            "sideways_speed": (1 - settings.sideways_slip, 0),
        }
        for index, channel in enumerate(self._rig.channels):
            gain, bias = faults.get(channel.name, (1, 0))
            followed[index] = gain * command[index] + bias
        return followed

    def _true_pose(self) -> tuple[float, float, float]:
        x, y, _, qw, qx, qy, qz = self._data.qpos[:7].tolist()
        return x, y, float(geometry.yaw_of(qx, qy, qz, qw))

    def _publish_pose(self, arrays: Arrays, traffic: Traffic | None) -> None:
        x, y, yaw = self._true_pose()
        east, north, turn = arrays.generator.standard_normal(3).tolist()
        metres = self._settings.position_noise
        radians = self._settings.yaw_noise
        message = self.now, x + metres * east, y + metres * north, yaw + radians * turn
        self.track.add(*message)
        if traffic:
            traffic["poses"].append(np.array(message))
