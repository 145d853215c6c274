"""Records a wheeled robot, under a config."""

from collections.abc import Callable, Iterator
from pathlib import Path

from sim2real.config import Config
from sim2real.control.guarded import GuardedRobot
from sim2real.control.task_env import TaskEnv
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.playing import Player
from sim2real.core.robot import Robot
from sim2real.embodiments.parts import Recorder, own_columns
from sim2real.embodiments.wheeled import consistency
from sim2real.logs.marker import Source
from sim2real.logs.writer import LogWriter
from sim2real.tasks.wheeled import Task
from sim2real.wheeled import recording
from sim2real.wheeled.fence import Fence
from sim2real.wheeled.parameters import LONGEST_DELAY
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.scans import Scan

_STILL = 0.02  # metres


class WheeledRecorder(Recorder):
    def __init__(
        self, config: Config, rig: Rig, task: Task, env_on: Callable[[Config, Robot], TaskEnv]
    ) -> None:
        """`env_on` puts a config's task on a robot."""
        self.config = config
        self.rig = rig
        self.task = task
        self._env_on = env_on
        self._is_in_process = config.real.backend == "standin"

    def check(self, has_policy: bool) -> None:
        if has_policy and self.config.task.robots > 1:
            raise InputError(
                "a fleet is recorded one robot at a time, with test signals and not with a policy"
            )
        if self._is_in_process:
            consistency.check_poses_are_plain(self.config, "the stand-in")
        else:
            consistency.refuse(consistency.of_recording(self.config))

    def writer(self, out: Path, source: Source, with_scans: bool = False) -> LogWriter:
        """A writer of the log `out`. The stand-in in this process has scans only if its task has scenery."""
        columns = {"commands": [channel.column for channel in self.rig.channels], "poses": ["x", "y", "yaw"]}
        if with_scans and self.config.real.topics.scan and (self.rig.has_scenery or not self._is_in_process):
            columns["scans"] = [*Scan._fields[1:], "ranges"]
        own = own_columns(self.config)
        return LogWriter(out, source, columns | own, ragged=("scans", *own))

    def motion(
        self, robot: GuardedRobot, out: Path, player: Player | None, steps: int, seed: int
    ) -> Iterator[None]:
        fence = Fence(self.config.record.area, self.task.command_high, self.rig, self.config.task.max_reverse)
        if player:
            motion = recording.with_player(self._within_the_area(robot), player, fence, seed)
        else:
            motion = recording.with_signals(robot, fence, self.task.command_bounds, seed)
        for step, _ in enumerate(motion, 1):
            seconds = step * self.rig.period
            if step == steps and seconds > LONGEST_DELAY and fence.furthest < _STILL:
                raise SafetyStop(
                    f"the robot did not move in {seconds:g} s of commands. See that its motors are on, that "
                    "its way is clear, and that it takes real.topics.command and command_type"
                )
            yield

    def _within_the_area(self, robot: GuardedRobot) -> TaskEnv:
        """The task on that robot, with its arena shrunk to fit `record.area` unless it has walls."""
        config = self.config
        if not self.rig.walls:
            task = config.task.model_copy(update={"arena": min(config.task.arena, config.record.area / 2)})
            config = config.model_copy(update={"task": task})
        return self._env_on(config, robot)
