"""Upkie in its maker's own PyBullet environment, as a driver."""

import json
import logging
from collections import deque
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pybullet
import upkie.envs
from scipy.spatial.transform import Rotation
from upkie.utils.robot_state import RobotState

JOINTS = [f"{side}_{joint}" for side in ("left", "right") for joint in ("hip", "knee", "wheel")]
WHEELS = np.char.endswith(JOINTS, "wheel")
RATE = 200.0  # Hz, of the environment
WHEEL_DAMPING = 0.2  # of its usual gain, which is 1 N·m·s/rad; as in the preset
ROUTE = [(0, 0, 0), (0.5, 0, 0), (0, 0, 0.8), (-0.5, 0, 0), (0.5, 0, -0.5)]
LEG = 4.0  # seconds under each of those twists


class Upkie:
    """A person holds it, as they would have to, until its wheels are first told to turn."""

    def __init__(
        self,
        hung: bool = False,
        lag: int = 4,
        payload: float = 0.0,
        strength: float = 1.0,
        seed: int = 0,
        truth: str | None = None,
    ) -> None:
        """`lag` counts 5 ms. With `truth`, it writes what truly happened to that file when it is closed."""
        logging.getLogger("upkie").setLevel(logging.ERROR)  # it tells of every target that it clamps
        if "Upkie-PyBullet-Servos" not in gymnasium.registry:
            upkie.envs.register()
        start = RobotState(position_base_in_world=np.array([0, 0, 0.9 if hung else 0.56]))
        self._env = gymnasium.make(
            "Upkie-PyBullet-Servos", frequency=RATE, gui=False, regulate_frequency=False, init_state=start
        ).unwrapped
        self._body = self._env.backend.robot_id
        pybullet.changeDynamics(self._body, 0, mass=pybullet.getDynamicsInfo(self._body, 0)[0] + payload)
        self._is_hung = hung
        self._lag = lag
        self._strength = strength
        self._random = np.random.default_rng(seed)
        self._truth = truth
        self._rows: list[list[float]] = []
        self._falls = 0
        self._set_down()

    def send(self, command: np.ndarray) -> None:
        self._command = np.array(command)
        self._is_soft = False
        self._is_held &= not command[WHEELS].any()

    def damp(self) -> None:
        self._is_soft = True

    def advance(self, seconds: float) -> None:
        for _ in range(round(seconds * RATE)):
            self._on_their_way.append(self._command)
            self._servos, *_ = self._env.step(self._action(self._on_their_way.popleft()))
            if self._is_held:
                self._steady()
        if not (self._is_held or self._is_soft):
            self._seconds += seconds
            orientation, velocity, spin = self._trunk()
            forwards = orientation.apply(velocity, inverse=True)[0]
            self._rows.append([self._seconds, forwards, spin[2], *self._twist()[::2]])

    def read(self) -> dict[str, Any]:
        orientation, _, spin = self._trunk()
        orientation = orientation * Rotation.from_rotvec(self._random.normal(0, 0.003, 3))
        return {
            "joint_positions": [self._servos[name]["position"].item() for name in JOINTS],
            "orientation": orientation.as_quat(),
            "angular_velocity": spin + self._random.normal(0, 0.02, 3),
            "twist": self._twist(),
        }

    def reset(self) -> None:
        """One that has fallen is set on its wheels."""
        if self._trunk()[0].as_matrix()[2, 2] < 0.8:
            self._falls += 1
            self._set_down()

    def close(self) -> None:
        if self._truth:
            Path(self._truth).write_text(json.dumps(self._errors() | {"falls": self._falls}))
        self._env.close()

    def _errors(self) -> dict[str, float]:
        """Those of its mean speed and yaw rate under each twist, once it has had time to follow."""
        seconds, *columns = np.array(self._rows[:-200]).T  # it halts and crouches in the last 4 s
        errors = np.array(columns[:2]) - columns[2:]
        legs = np.cumsum(np.diff(seconds // LEG, prepend=0) != 0)
        counts = seconds % LEG > 1.5
        at_speed = counts & (columns[2] != 0)

        def error(row: int, mask: np.ndarray) -> float:
            means = [errors[row, mask & (legs == leg)].mean() for leg in np.unique(legs[mask])]
            return float(np.sqrt(np.mean(np.square(means))))

        return {"speed_error": error(0, at_speed), "turn_error": error(1, counts)}

    def _set_down(self) -> None:
        self._servos, _ = self._env.reset()
        self._command = np.zeros(len(JOINTS))
        self._on_their_way = deque([self._command] * self._lag)
        self._is_soft = False
        self._seconds = 0.0
        self._is_held = not self._is_hung
        if self._is_hung:
            place, _ = pybullet.getBasePositionAndOrientation(self._body)
            strap = pybullet.createConstraint(
                self._body, -1, -1, -1, pybullet.JOINT_FIXED, [0] * 3, [0] * 3, place
            )
            pybullet.changeConstraint(strap, maxForce=1e4)

    def _steady(self) -> None:
        (_, _, height), _ = pybullet.getBasePositionAndOrientation(self._body)
        (_, _, rising), _ = pybullet.getBaseVelocity(self._body)
        pybullet.resetBasePositionAndOrientation(self._body, [0, 0, height], [0, 0, 0, 1])
        pybullet.resetBaseVelocity(self._body, [0, 0, rising], [0, 0, 0])

    def _action(self, command: np.ndarray) -> dict[str, Any]:
        action = {name: dict(each) for name, each in self._env.get_neutral_action().items()}
        for name, is_wheel, target in zip(JOINTS, WHEELS, command, strict=True):
            action[name]["velocity" if is_wheel else "position"] = target
            action[name]["kp_scale"] = 0.0 if self._is_soft else self._strength
            action[name]["kd_scale"] = self._strength * (WHEEL_DAMPING if is_wheel else 1.0)
        return action

    def _trunk(self) -> tuple[Rotation, np.ndarray, np.ndarray]:
        """Its orientation, its velocity in the world, and its spin in its own axes."""
        _, quaternion = pybullet.getBasePositionAndOrientation(self._body)
        velocity, spin = pybullet.getBaseVelocity(self._body)
        orientation = Rotation.from_quat(quaternion)
        return orientation, np.array(velocity), orientation.apply(spin, inverse=True)

    def _twist(self) -> tuple[float, float, float]:
        return ROUTE[int(self._seconds / LEG) % len(ROUTE)]
