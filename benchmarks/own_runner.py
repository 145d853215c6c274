"""A runner such as a user writes, for Playground's Go1 and Unitree's G1, with the mistakes that users make.

It uses nothing of sim2real. The G1 is mjlab's model in plain MuJoCo, and the Go1 is the driver in ROBOTS.
"""

import importlib.util
import re
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import onnxruntime
import yaml
from scipy.spatial.transform import Rotation

TICK = 0.005  # seconds
GO1_JOINTS = [
    f"{leg}_{joint}_joint" for leg in ("FR", "FL", "RR", "RL") for joint in ("hip", "thigh", "calf")
]
GO1_STANCE = np.array([0.1, 0.9, -1.8, -0.1, 0.9, -1.8] * 2)


@dataclass
class Mistake:
    """Nothing is amiss by default. A wiring is the robot's own if `is_logged`, and otherwise the runner's."""

    kind: str = ""
    joints: list[int] = field(default_factory=list)
    is_logged: bool = False
    order: np.ndarray | None = None
    signs: Any = 1.0
    zeros: Any = 0.0
    mount: Rotation = field(default_factory=Rotation.identity)
    gyro: Any = 1.0
    rolls_quaternion: bool = False
    ticks: int = 4
    lag: int = 0
    staleness: int = 0
    stiffness: float = 1.0
    strength: Any = 1.0
    payload: float = 0.0
    scales: dict[str, float] = field(default_factory=dict)
    swapped: tuple[str, ...] = ()
    is_absolute: bool = False
    newest_first: bool = False
    by_frame: bool = False
    action_scale: float = 1.0


def go1_class(robots: Path) -> Any:
    spec = importlib.util.spec_from_file_location("go1_driver", robots / "go1" / "go1_driver.py")
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Go1


class Go1:
    names = GO1_JOINTS
    stance = GO1_STANCE
    in_the_policy = np.arange(12)
    action_scale = 0.5
    history = 1
    mass = 12.7
    fastest = np.array([0.8, 0.4, 0.8])
    terms = dict.fromkeys(("velocity", "gyro", "gravity", "positions", "speeds", "action", "twist"), 1.0)
    lag = 1

    def __init__(self, robots: Path, mistake: Mistake, seed: int, friction: float) -> None:
        self.policy = robots / "go1" / "playground.onnx"
        options = {"strength": mistake.strength, "payload": mistake.payload, "friction": friction}
        self._driver = go1_class(robots)(
            kp=35 * mistake.stiffness, lag=self.lag + mistake.lag, seed=seed, **options
        )
        self.data = self._driver.data
        self.data.qpos[:] = [0, 0, 0.28, 1, 0, 0, 0, *self.stance]
        self._driver.queue = deque([self.stance] * self._driver.lag)
        self.step(self.stance, 60)

    def step(self, targets: np.ndarray, ticks: int) -> None:
        self._driver.send(targets)
        self._driver.advance(ticks * TICK)


class G1:
    action_scale = 0.25
    history = 5
    mass = 33.0
    fastest = np.array([0.6, 0.3, 0.2])
    terms = {"gyro": 0.2, "gravity": 1.0, "twist": 1.0, "positions": 1.0, "speeds": 0.05, "action": 1.0}  # noqa: RUF012
    model_file = Path()

    def __init__(self, robots: Path, mistake: Mistake, seed: int, friction: float) -> None:
        self.policy = robots / "g1" / "policy.onnx"
        described = yaml.safe_load(re.sub(r"!!python\S*", "", (robots / "g1" / "deploy.yaml").read_text()))
        spec = mujoco.MjSpec.from_file(str(self.model_file))
        for geom in spec.geoms:
            geom.conaffinity = 0
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], priority=2, friction=[friction, 0, 0]
        )
        spec.body("torso_link").mass += mistake.payload
        self._model = spec.compile()
        self._model.opt.timestep = TICK / 5
        self._model.dof_armature[6:] = 0.01
        self.names = [self._model.joint(number).name for number in range(1, self._model.njnt)]
        self.in_the_policy = np.array(described["joint_ids_map"])
        self.stance = np.array(described["default_joint_pos"])[np.argsort(self.in_the_policy)]
        self._stiffness = np.array(described["stiffness"]) * mistake.stiffness * mistake.strength
        self._damping = np.array(described["damping"]) * mistake.strength
        self._queue = deque([self.stance] * (1 + mistake.lag))
        self.data = mujoco.MjData(self._model)
        self.data.qpos[:] = [0, 0, 0.787, 1, 0, 0, 0, *self.stance]

    def step(self, targets: np.ndarray, ticks: int) -> None:
        data = self.data
        for _ in range(ticks):
            self._queue.append(targets)
            target = self._queue.popleft()
            for _ in range(5):
                torques = self._stiffness * (target - data.qpos[7:]) - self._damping * data.qvel[6:]
                data.qfrc_applied[6:] = torques.clip(-140, 140)
                mujoco.mj_step(self._model, data)


def run(
    robot: Go1 | G1, mistake: Mistake, seed: int, log: Path, has_speeds: bool, seconds: float = 10
) -> bool:
    """Write the log of one run, which ends soon after a fall. Gives whether it fell."""
    random = np.random.default_rng(seed)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    policy = onnxruntime.InferenceSession(robot.policy, options)
    count = len(robot.names)
    order = np.arange(count) if mistake.order is None else mistake.order
    period = mistake.ticks * TICK
    twists = robot.fastest * random.uniform([-0.6, -1, -1], 1, (4, 3))
    rows: dict[str, list[np.ndarray]] = {"commands": [], "joints": [], "imu": []}
    readings: deque[list[np.ndarray]] = deque(maxlen=1 + mistake.staleness)
    frames: deque[dict[str, np.ndarray]] = deque(maxlen=robot.history)
    action = np.zeros(count)
    fell_at = np.inf
    for time in np.arange(0, seconds, period):
        data = robot.data
        trunk = Rotation.from_quat(data.qpos[[4, 5, 6, 3]])
        turn = trunk * Rotation.from_rotvec(random.normal(0, 0.004, 3))
        spin = data.qvel[3:6] + random.normal(0, 0.02, 3)
        true = [data.qpos[7:] + random.normal(0, 2e-4, count), data.qvel[6:] + random.normal(0, 0.03, count)]
        true += [turn.as_quat()[[3, 0, 1, 2]], spin]
        quaternion = (turn * mistake.mount).as_quat()
        seen = [
            (mistake.signs * true[0] + mistake.zeros)[order],
            (mistake.signs * true[1])[order],
            quaternion if mistake.rolls_quaternion else quaternion[[3, 0, 1, 2]],
            mistake.gyro * mistake.mount.inv().apply(spin),
        ]
        readings.append(seen)
        positions, speeds, (w, *axis), gyro = readings[0]
        frame = {
            "velocity": trunk.inv().apply(data.qvel[:3]),
            "gyro": gyro,
            "gravity": Rotation.from_quat([*axis, w]).inv().apply([0, 0, -1]),
            "positions": (positions - (0 if mistake.is_absolute else robot.stance))[robot.in_the_policy],
            "speeds": speeds[robot.in_the_policy],
            "action": action,
            "twist": twists[int(time / seconds * 4)],
        }
        frames.extend([frame] * (1 if frames else robot.history))
        (action,) = policy.run(None, {policy.get_inputs()[0].name: _observation(robot, mistake, frames)})[0]
        sent = robot.stance.copy()
        sent[robot.in_the_policy] += mistake.action_scale * robot.action_scale * action
        targets = mistake.signs * (sent[np.argsort(order)] - mistake.zeros)
        logged = seen if mistake.is_logged else true
        rows["commands"].append(np.hstack([time, sent if mistake.is_logged else targets]))
        rows["joints"].append(np.hstack([time, *logged[: 1 + has_speeds]]))
        rows["imu"].append(np.hstack([time, *logged[2:]]))
        robot.step(targets.clip(-3.5, 3.5), mistake.ticks)
        if trunk.as_matrix()[2, 2] < 0.7:
            fell_at = min(fell_at, time)
        if time > fell_at + 0.3:
            break
    speeds_names = [f"{name}.velocity" for name in robot.names] * has_speeds
    headings = {
        "commands": robot.names,
        "joints": robot.names + speeds_names,
        "imu": ["qw,qx,qy,qz,wx,wy,wz"],
    }
    log.mkdir(parents=True, exist_ok=True)
    for name, each in rows.items():
        np.savetxt(
            log / f"{name}.csv", each, "%.5f", ",", header=",".join(["t", *headings[name]]), comments=""
        )
    return bool(fell_at < np.inf)


def _observation(robot: Go1 | G1, mistake: Mistake, frames: deque[dict[str, np.ndarray]]) -> np.ndarray:
    scales = robot.terms | mistake.scales
    exchanged = dict(zip(mistake.swapped, reversed(mistake.swapped), strict=True))
    names = [exchanged.get(name, name) for name in robot.terms]
    ordered = list(reversed(frames) if mistake.newest_first else frames)
    pairs = [(name, frame) for name in names for frame in ordered]
    if mistake.by_frame:
        pairs = [(name, frame) for frame in ordered for name in names]
    return np.hstack([scales[name] * frame[name] for name, frame in pairs])[None].astype(np.float32)
