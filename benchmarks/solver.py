"""PyBullet's solver settings, and the planar model, against PyBullet at its stock settings.

Sixteen robots follow random steps of up to 70% of their limits, one a second or so. The error is the
RMS difference in velocity, as a share of the stock RMS velocity.
"""

import time
from contextlib import closing
from dataclasses import replace

import numpy as np

import sim2real
from sim2real.core.robot import Robot
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.wheeled.settings import Solver
from sim2real.wheeled.simulators.bullet import BulletRobot
from sim2real.wheeled.simulators.planar import PlanarRobot

from common import save

ROBOTS = 16
SETTINGS = [(240, 50), (100, 10), (80, 10), (60, 20), (60, 10), (60, 5), (40, 10)]


def follow(robot: Robot) -> tuple[np.ndarray, float]:
    levels = np.random.default_rng(1).uniform(-0.7, 0.7, (12, ROBOTS, 2)) * robot.rig.spec.kinematics.limits
    commands = np.repeat(levels, 10, axis=0).astype(np.float32)
    with closing(robot):
        robot.start()
        started = time.monotonic()
        velocity = np.array([robot.step(command).velocity[:, ::2] for command in commands])
        return velocity, ROBOTS * len(commands) / (time.monotonic() - started)


def compare(preset: str) -> dict[str, dict[str, float]]:
    rig = replace(embodiment_of(sim2real.load_config(preset)).rig, walls=0)
    runs = {
        f"{rate} Hz, {iterations} iterations": follow(
            BulletRobot(rig, ROBOTS, Solver(rate=rate, iterations=iterations))
        )
        for rate, iterations in SETTINGS
    } | {"planar": follow(PlanarRobot(rig, ROBOTS))}
    stock, _ = next(iter(runs.values()))
    rows = {}
    for name, (velocity, speed) in runs.items():
        error = np.sqrt(((velocity - stock) ** 2).sum(axis=(0, 1)) / (stock**2).sum(axis=(0, 1))).tolist()
        rows[name] = {
            "speed_error": round(error[0], 3),
            "yaw_rate_error": round(error[1], 3),
            "steps_per_second": round(speed),
        }
    return rows


if __name__ == "__main__":
    save("solver", {preset: compare(preset) for preset in ("turtlebot3", "neato", "jackal", "f1tenth")})
