"""A car that races, as the pipeline sees it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.config import load_config
from sim2real.control.episodes import endless_steps
from sim2real.control.guarded import GuardedRobot
from sim2real.control.live_robot import LiveRobot
from sim2real.control.task_env import TaskEnv
from sim2real.core.arrays import Array, Arrays
from sim2real.core.playing import Player
from sim2real.core.robot import Robot
from sim2real.embodiments.plan import Plan
from sim2real.embodiments.wheeled.embodiment import Wheeled
from sim2real.embodiments.wheeled.grounder import WheeledGrounder
from sim2real.embodiments.wheeled.pictures import RacingPictures
from sim2real.embodiments.wheeled.recorder import WheeledRecorder
from sim2real.embodiments.wheeled.simulation import WheeledSimulation
from sim2real.grounding.grounding import Grounding
from sim2real.safety.batch import BatchRules
from sim2real.safety.settings import Handling
from sim2real.tasks.race.scout import Scout
from sim2real.tasks.race.steering import SpeedSensitiveSteering
from sim2real.tasks.race.task import RaceTask, World
from sim2real.tasks.wheeled import Task
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.handling import GROWTH, handling_of
from sim2real.wheeled.live.racing_batch import EscapeModel, RacingBatchRules
from sim2real.wheeled.rig import RobotState

_FORECAST_STEPS = 300_000


class Racing(Wheeled):
    speeds_up_in_rounds = True

    @cached_property
    def simulation(self) -> "RacingSimulation":
        return RacingSimulation(self.config, self.rig, self.task, self.is_training)

    @cached_property
    def recorder(self) -> "RacingRecorder":
        return RacingRecorder(self.config, self.rig, self.task, lambda config, robot: self.env_on(robot))

    @cached_property
    def grounder(self) -> "RacingGrounder":
        return RacingGrounder(
            self.config, self.rig, self.task, self.simulation.simulators, self.simulation.local_backend
        )

    @cached_property
    def pictures(self) -> RacingPictures:
        return RacingPictures(self, self.simulation)

    def runtime_metadata(self) -> dict[str, Any]:
        return {"action_parameters": self.task.action_term(self.rig).parameters()}

    def learners_env(
        self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu"
    ) -> TaskEnv:
        """A learner's environment, with the guard that its policy will carry from the grounding."""
        handling = _handling(grounding, self.task)
        if self.config.real.guard.handling or not handling:
            return super().learners_env(backend, count, grounding, device)
        config = load_config(self.config, {"real.guard.handling": handling.model_dump()})
        return type(self)(config, self.is_training).learners_env(backend, count, grounding, device)

    def _new_task(self, count: int, arrays: Arrays, world: World | None = None) -> RaceTask:
        assert issubclass(self.task_class, RaceTask)
        world = world or ("training" if self.is_training else "simulated")
        task = self.task_class(self.config.task, self.config.spec, count, arrays, world)
        task.top_speed = (self.config.real.guard.handling or Handling()).top_command
        return task

    def _task_for(self, robot: Robot, live: LiveRobot | None, plan: Plan) -> RaceTask:
        return self._new_task(1, Arrays(), "live") if live else super()._task_for(robot, live, plan)


class RacingSimulation(WheeledSimulation):
    @property
    def forecast_episodes(self) -> int:
        return min(480, _FORECAST_STEPS // self.config.task.steps + 1)

    def batch_rules(self, robot: Robot, for_forecast: bool = False) -> BatchRules:
        return RacingBatchRules(self.rig, self.config.real.guard)

    def guard_model(self, robot: Robot, grounding: Grounding | None) -> EscapeModel:
        return EscapeModel(self.rig, self.config.real.guard, robot.arrays)


class RacingGrounder(WheeledGrounder):
    def measured(self, grounding: Grounding) -> dict[str, Any]:
        handling = _handling(grounding, self._task)
        return super().measured(grounding) | ({"handling": handling.model_dump()} if handling else {})

    def outside_data(self, grounding: Grounding, count: int) -> Callable[[RobotState, Array], float]:
        """Count the cars that go further beyond the recording than one round is meant to."""
        assert isinstance(grounding.forward, EnsembleFit)
        reached = grounding.forward.reached or {"speed": 0.0, "cornering": 0.0}
        most = 1.1 * GROWTH

        def share(state: RobotState, commands: Array) -> float:
            speed, _, yaw_rate = state.velocity.T
            is_faster = speed > most * reached["speed"]
            return float(np.mean(is_faster | (abs(speed * yaw_rate) > most * reached["cornering"])))

        return share

    def advice_on_data(self, grounding: Grounding) -> list[str]:
        handling = _handling(grounding, self._task)
        if not handling or handling.top_command >= self._task.command_high[0]:
            return []
        return [
            f"The logs support up to {handling.top_speed:.1f} m/s, and the guard holds the car to that. "
            "To go faster, record the trained policy's laps, and ground and train again, as `run` does."
        ]


class RacingRecorder(WheeledRecorder):
    def motion(
        self, robot: GuardedRobot, out: Path, player: Player | None, steps: int, seed: int
    ) -> Iterator[None]:
        """Follow the policy; or with none, drive laps on a track, and the usual test signals in the open."""
        if player or (isinstance(robot, LiveRobot) and not self._is_on_a_track(robot.start())):
            return super().motion(robot, out, player, steps, seed)
        env = self._env_on(self.config, robot)
        scout = Scout(self.rig, self.config.real.guard, float(self.task.command_high[0]), seed)
        steering = SpeedSensitiveSteering(self.rig)

        def act(observation: Array) -> Array:
            sensed = env.robot.sensed(env.state)
            return env.action_for(steering.value_for(scout.command(sensed), sensed))

        return endless_steps(env, Player(act, lambda rows: None), seed)

    def _is_on_a_track(self, state: RobotState) -> bool:
        """Whether there is a wall on each side."""
        right, left = np.array_split(state.scan[0], 2)
        return bool(right.min() + left.min() < 2 * self.config.task.course_width)


def _handling(grounding: Grounding | None, task: Task) -> Handling | None:
    if not (grounding and isinstance(grounding.forward, EnsembleFit)):
        return None
    sharpest = float(abs(task.command_bounds[:, -1]).min())
    return handling_of(grounding.forward, sharpest, task.spec.wheelbase, grounding.verdict == "doubtful")
