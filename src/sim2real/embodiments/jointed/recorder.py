"""Records a jointed robot, under a config."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path

from sim2real.control.episodes import endless_steps
from sim2real.control.guarded import GuardedRobot
from sim2real.control.task_env import TaskEnv
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.extras import import_extra
from sim2real.core.playing import Player
from sim2real.core.robot import Robot
from sim2real.embodiments.jointed.layers import ArmLayers, JointedLayers, LeggedLayers
from sim2real.embodiments.parts import Recorder, own_columns
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.grounding import sightings
from sim2real.jointed.grounding.fitting import measured_fit_of
from sim2real.jointed.legged.rig import ON_ITS_FEET
from sim2real.jointed.live.robot import LiveArm
from sim2real.jointed.messages import IMU_COLUMNS
from sim2real.jointed.parameters import Values
from sim2real.jointed.recording import Envelope, with_signals
from sim2real.logs.marker import Source
from sim2real.logs.writer import LogWriter


class JointedRecorder(Recorder):
    def __init__(self, layers: JointedLayers, env_on: Callable[[Robot], TaskEnv]) -> None:
        self._layers = layers
        self._env_on = env_on
        self._members: list[Values] = []

    @abstractmethod
    def other_streams(self) -> dict[str, list[str]]:
        """The columns of any beside the commands and the joints."""

    def aimed_at(self, grounding: Grounding) -> "JointedRecorder":
        fit = measured_fit_of(grounding)
        if not (fit and fit.members):
            raise InputError("only a grounding of the ensemble method knows where it is unsure")
        aimed = copy.copy(self)
        aimed._members = fit.for_gains_of(self._layers.rig)
        return aimed

    def check(self, has_policy: bool) -> None:
        if not has_policy:
            import_extra("mujoco", "planning test signals")

    def writer(self, out: Path, source: Source, with_scans: bool = False) -> LogWriter:
        columns = {stream: list(self._layers.rig.tree.names) for stream in ("commands", "joints")}
        own = own_columns(self._layers.config)
        return LogWriter(out, source, columns | self.other_streams() | own, ragged=tuple(own))

    def motion(
        self, robot: GuardedRobot, out: Path, player: Player | None, steps: int, seed: int
    ) -> Iterator[None]:
        if player:
            yield from endless_steps(self._env_on(robot), player, seed, last=steps)
            return
        config = self._layers.config
        speed = self._layers.speed_scale * config.task.max_speed
        envelope = Envelope(config.task.spread, speed, config.task.max_effort, config.record.clearance)
        robot.arrays.seed(seed)
        yield from self._signals(robot, envelope, steps, seed)

    @abstractmethod
    def _signals(self, robot: Robot, envelope: Envelope, steps: int, seed: int) -> Iterator[None]:
        """Start the robot, and move it with test signals that lie within the task's `envelope`."""


class ArmRecorder(JointedRecorder):
    _layers: ArmLayers

    def other_streams(self) -> dict[str, list[str]]:
        layers = self._layers
        has = {
            "target": layers.is_live,
            "objects": layers.rig.objects,
            "markers": layers.is_live and layers.config.real.camera,
        }
        return {stream: columns for stream, columns in sightings.COLUMNS.items() if has[stream]}

    def motion(
        self, robot: GuardedRobot, out: Path, player: Player | None, steps: int, seed: int
    ) -> Iterator[None]:
        if isinstance(robot, LiveArm):
            self._layers.note_first_contact(robot, out)
        return super().motion(robot, out, player, steps, seed)

    def _signals(self, robot: Robot, envelope: Envelope, steps: int, seed: int) -> Iterator[None]:
        return with_signals(robot, self._layers.rig, robot.start(), envelope, steps, seed, self._members)


class LeggedRecorder(JointedRecorder):
    _layers: LeggedLayers

    def other_streams(self) -> dict[str, list[str]]:
        return {"imu": list(IMU_COLUMNS)}

    def _signals(self, robot: Robot, envelope: Envelope, steps: int, seed: int) -> Iterator[None]:
        state = robot.start()
        if self._layers.rig.support(state.positions, state.commands)[0] > ON_ITS_FEET:
            raise SafetyStop(
                "the robot is on its feet, where test signals would throw it over. Hang it in the air"
            )
        robot.pause()  # planning the signals takes seconds
        gentler = envelope.for_hung_legs()
        return with_signals(robot, self._layers.rig.hung, state, gentler, steps, seed, self._members)
