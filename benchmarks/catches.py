"""Whether two controllers that each held a physical double pendulum up also do so in its grounded simulator.

    python benchmarks/catches.py LOGS

They are MC-PILCO's, from DFKI's leaderboard, and the grounding sees only the log of test signals.
"""

import shutil
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

import sim2real

from common import WORK, save

RUNS = 60
PERIOD = 1 / 33
STEPS = 330
IDLE_STEPS = 10
LINKS = np.array([0.2, 0.3])
UP = 0.45  # metres, for the tip
HELD_FOR = 17  # steps


def holds(robot: Any, controller: dict[str, np.ndarray], is_late: bool) -> bool:
    """On the robot, each reading was the reply to the command before, and so a period old."""
    reading = earlier = robot.read()
    heights = []
    for step in range(STEPS):
        seen = earlier if is_late else reading
        angles = seen["joint_positions"]
        features = np.concatenate([seen["joint_velocities"], np.cos(angles), np.sin(angles)])
        distances = (((controller["centres"] - features) / controller["widths"][:, None]) ** 2).sum(axis=2)
        drive = (controller["weights"] * np.exp(-distances)).sum(axis=1)
        torques = controller["most"] * np.tanh(drive / controller["most"])
        robot.send(torques if step >= IDLE_STEPS else np.zeros(2))
        robot.advance(PERIOD)
        earlier = reading
        reading = robot.read()
        heights.append(-LINKS @ np.cos(reading["joint_positions"].cumsum()))
    return bool(min(heights[-HELD_FOR:]) > UP)


def main(logs: str) -> None:
    folder = Path(logs, "double-pendulum-c1")
    config = sim2real.load_config(folder / "robot.yaml")
    grounding = WORK / "catches"
    shutil.rmtree(grounding, ignore_errors=True)
    results: dict[str, Any] = {
        "verdict": sim2real.ground(config, folder / "fit", grounding)["verdict"],
        "runs": RUNS,
    }
    for name, is_late in (("pendubot", True), ("acrobot", True), ("acrobot", False)):
        controller = dict(np.load(folder / name / "policy.npz"))
        held = 0
        for seed in range(RUNS):
            with closing(sim2real.simulated(config, grounding, seed)) as robot:
                held += holds(robot, controller, is_late)
        results[name if is_late else f"{name}, with fresh readings"] = held
    save("catches", results)


if __name__ == "__main__":
    main(*sys.argv[1:])
