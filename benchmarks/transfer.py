"""The transfer benchmark: each method's policy, scored on robots that differ from the simulator.

    python benchmarks/transfer.py [PATTERN]

runs the cells whose names (`robot method seed`) match PATTERN, the headline ones first. A cell that this
commit has finished is not run again, and an unfinished one resumes. One from another commit is replaced.
transfer_table.py sums the results up.
"""

import itertools
import re
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from drawn_robots import FaultyRobot, faults_of
from filelock import FileLock

import sim2real
from sim2real.config import Config, ConfigSource
from sim2real.control.task_env import TaskEnv
from sim2real.core.arrays import Array
from sim2real.core.playing import play
from sim2real.core.robot import RealRobot
from sim2real.core.seeds import derive
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.embodiments.wheeled.embodiment import Wheeled
from sim2real.learning.learner import Phase
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.forecasting import Forecaster
from sim2real.pipeline.training import train_with
from sim2real.wheeled.rig import Placement, RobotState

from common import COMMIT, WORK, Table

STAND_INS: dict[str, tuple[str, dict[str, float] | None]] = {
    "matched": ("jackal", None),
    "laggy": ("jackal", {"delay": 0.24, "delay_jitter": 0.02, "lag": 0.3}),
    "worn": (
        "jackal",
        {
            "gain_left": 0.75,
            "gain_right": 1.05,
            "dead_band": 0.15,
            "backlash": 0.1,
            "payload": 8,
            "delay": 0.06,
        },
    ),
    "slick": ("jackal", {"friction": 0.25, "delay": 0.1, "battery_sag": 0.1}),
    "racer": ("f1tenth", {"steering_gain": 0.7, "steering_bias": 0.03, "steering_lag": 0.18, "lag": 0.5}),
}
DRAWN = [f"drawn-{seed}" for seed in range(136, 148)]
"""After any change of method that these led to, draw new ones."""
BATCHED = ["springy", "coaster", *DRAWN]

RIVALS = ["none", "randomize", "gat", "gat_history", "physical"]
STAGES = [["reference", "ensemble-60"], ["ensemble-300"], [f"{rival}-60" for rival in RIVALS]]
"""A method is named with the seconds of driving that it is given."""
SEEDS, EPISODES = 3, 100

_FULL_RANGE = {"task.max_reverse": None, "task.turn_range": None}  # these robots have no lidar to be blind

TABLE = Table("transfer")


class Matched(RealRobot):
    """PyBullet itself in the robot's place."""

    saved = ("simulator",)

    def __init__(self, config: Config, count: int = 1) -> None:
        self.simulator, self._clock = embodiment_of(config).simulation.simulators.open("pybullet", count), 0.0
        super().__init__(self.simulator.rig, count)

    def reset(self, mask: Array, placement: Placement) -> RobotState:
        return self.simulator.reset(mask, placement)

    def step(self, command: Array) -> RobotState:
        state = self.simulator.step(command)
        if self.traffic:
            self.traffic["commands"].append(np.array([self._clock, *command[0]]))
            self._clock += self.rig.period
            self.traffic["poses"].append(np.array([self._clock, *state.pose[0]]))
        return state

    def close(self) -> None:
        self.simulator.close()


def with_robot(name: str, config: Config) -> Wheeled:
    """The embodiment, with the benchmark's robot as its real one."""

    def standin(count: int, for_signals: bool = False) -> RealRobot:
        return (
            Matched(config, count) if name == "matched" else FaultyRobot(wheeled.rig, count, faults_of(name))
        )

    wheeled = Wheeled(config)
    if name == "matched" or name not in STAND_INS:
        wheeled.simulation.standin = standin
    return wheeled


def train_on_the_robot(robot: str, source: ConfigSource, out: Path) -> None:
    """The reference: from scratch, with the same learner and steps."""
    config = sim2real.load_config(source)
    wheeled = with_robot(robot, config)
    train = config.train

    def env(count: int) -> TaskEnv:
        return wheeled.env_on(wheeled.simulation.standin(count))

    learning, judging = partial(env, train.planar_robots), partial(env, train.evaluation_episodes)
    torch.set_num_threads(1)
    train_with(config, out, None, phases=[Phase("robot", 0, train.steps, learning, judging)])


class Cell:
    def __init__(self, robot: str, method: str, seed: int) -> None:
        self._robot, self._seed = robot, seed
        self._method, _, self._seconds = method.partition("-")
        preset, faults = STAND_INS.get(robot, ("jackal", None))
        overrides = {"seed": seed, "sim.workers": 0, "real.backend": "standin", "real.standin": faults}
        self._config = sim2real.load_config(preset, overrides | _FULL_RANGE | {"device": "cpu"})
        self._wheeled = with_robot(robot, self._config)
        shared = self._method in ("none", "randomize") and not faults  # it sees no data, and the same config
        self.folder = self._folder(preset if shared else robot) / method

    def run(self) -> dict[str, Any]:
        result: dict[str, Any] = {"limit": self._config.train.cost_limit}
        if self._method == "reference":
            train_on_the_robot(self._robot, self._config, self.folder)
            return result | self._scores()
        grounding = None if self._method == "none" else load_grounding(self._config, self._grounded())
        train_with(self._config, self.folder, grounding)
        if grounding and self._method == "ensemble":
            player = sim2real.load_policy(self.folder).player
            result["forecast"] = Forecaster(self._wheeled, player, EPISODES).forecast(grounding)
            result |= {"verdict": grounding.verdict, "unexplained": grounding.unexplained}
        return result | self._scores()

    def _folder(self, owner: str) -> Path:
        return WORK / "transfer" / COMMIT / owner / str(self._seed)

    def _grounded(self) -> Path:
        """`randomize` reads the log only to print its validation."""
        log = self._folder(self._robot) / f"log-{self._seconds}"
        with FileLock(log.with_suffix(".lock")):
            if not log.exists():
                unfinished = log.with_suffix(".partial")
                for path in unfinished.glob("*"):
                    path.unlink()
                self._wheeled.record(unfinished, round(float(self._seconds) * self._config.task.rate), None)
                unfinished.rename(log)
        out = self.folder.with_suffix(".grounding")
        if not (out / "grounding.pkl").exists():
            sim2real.ground(sim2real.load_config(self._config, {"grounding.method": self._method}), log, out)
        return out

    def _scores(self) -> dict[str, float]:
        player = sim2real.load_policy(self.folder).player
        with closing(self._wheeled.loop(Plan(count=EPISODES))) as env:
            returns, costs = play(env, player, EPISODES, derive(self._seed, "benchmark"))
        return {"return": returns.mean(), "cost": costs.mean()}


def cells() -> Iterator[tuple[str, str, int]]:
    """Stand-ins are too slow to train a reference on."""
    for stage in STAGES:
        for seed, robot, method in itertools.product(range(SEEDS), [*BATCHED, *STAND_INS], stage):
            if method != "reference" or robot in BATCHED:
                yield robot, method, seed


def main(pattern: str = "") -> None:
    """One core each: start it as many times as there are cores."""
    torch.set_num_threads(1)
    for robot, method, seed in cells():
        if not re.search(pattern, f"{robot} {method} {seed}"):
            continue
        TABLE.fill({"robot": robot, "method": method, "seed": seed}, Cell(robot, method, seed).run)


if __name__ == "__main__":
    main(*sys.argv[1:])
