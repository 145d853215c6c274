"""A simulated TurtleBot3 in a room, with a charger on the wall behind it. It is late, sluggish and uneven."""

from collections import deque

import numpy as np

WALLS = np.array([-1.305, 2.0, -2.0, 2.0])  # least and greatest x, and then y (m)
CHARGER = 0.2  # its y, on the wall of the least x
RADIUS = 0.105
TICK = 0.01


class Rover:
    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._pose = np.zeros(3)
        self._wheels = np.zeros(2)
        self._command = np.zeros(2)
        self._on_their_way = deque([self._command] * 12)

    def send(self, command: np.ndarray) -> None:
        self._command = command

    def advance(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK)):
            self._on_their_way.append(self._command)
            speed, yaw_rate = self._on_their_way.popleft()
            asked = (speed + 0.08 * yaw_rate * np.array([-1, 1])) * [0.88, 0.96]
            self._wheels += (asked - self._wheels) * TICK / 0.2
            left, right = self._wheels
            yaw = self._pose[2]
            self._pose += TICK * np.array([np.cos(yaw), np.sin(yaw), 0]) * (left + right) / 2
            self._pose[2] += TICK * (right - left) / 0.16
            self._pose[:2] = self._pose[:2].clip(WALLS[::2] + RADIUS, WALLS[1::2] - RADIUS)

    def read(self) -> dict[str, object]:
        x, y, yaw = self._pose
        is_charging = x < WALLS[0] + RADIUS + 0.02 and abs(y - CHARGER) < 0.04 and np.cos(yaw) > np.cos(0.2)
        pose = self._pose + self._random.normal(0, 0.001, 3)
        return {"pose": pose, "scan": self._scan(), "charging": is_charging}

    def close(self) -> None: ...

    def _scan(self) -> np.ndarray:
        x, y, yaw = self._pose
        angles = yaw + np.linspace(-np.pi, np.pi, 360, endpoint=False)
        ways = np.stack([np.cos(angles), np.sin(angles)], axis=1) + 1e-9
        lidar = np.array([x, y]) - 0.032 * np.array([np.cos(yaw), np.sin(yaw)])
        ranges = ((np.where(ways < 0, WALLS[::2], WALLS[1::2]) - lidar) / ways).min(axis=1)
        return np.where((ranges > 0.16) & (ranges < 3.5), ranges + self._random.normal(0, 0.005, 360), np.inf)
