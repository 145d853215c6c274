"""A simulated jointed robot: an engine, and something that turns commands into torques."""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from sim2real.core.arrays import Array, select, take
from sim2real.core.robot import Robot, State
from sim2real.core.state import Checkpoint
from sim2real.jointed.actuators import Actuators, CommandPath
from sim2real.jointed.engines.base import Bodies, open_engine
from sim2real.jointed.parameters import Values
from sim2real.jointed.rig import JointRig, JointStart, JointState
from sim2real.jointed.settings import SimSettings


def physics_rate(rig: JointRig, settings: SimSettings) -> float:
    return settings.rate or (400 if rig.spec.control == "torque" else 200)


class EngineRobot(Robot):
    saved: ClassVar[tuple[str, ...]] = ("arrays", "bodies", "state", "shown")
    rig: JointRig

    def __init__(self, rig: JointRig, values: Values, settings: SimSettings) -> None:
        """`values` have a row for each robot."""
        super().__init__(rig, len(values["sign"]))
        self._substeps = math.ceil(rig.period * physics_rate(rig, settings) - 1e-6)
        self._step = rig.period / self._substeps
        self._engine = open_engine(settings.backend, rig, values, self._step, settings.workers)
        self.state = self.shown = self.blank_state()
        at_rest = np.zeros((self.count, len(rig.channels)))
        self.bodies = Bodies(at_rest, at_rest, self._engine.objects(), self._engine.trunks())
        self._torque = at_rest
        """The mean of the last period."""

    def reset(self, mask: Array, placement: JointStart) -> JointState:
        rows = np.flatnonzero(mask)
        command = self.rig.first_command(placement.positions)
        start = Bodies(*placement._replace(objects=np.pad(placement.objects, [(0, 0), (0, 0), (0, 6)])))
        self.bodies = Bodies(*(select(mask, new, old) for new, old in zip(start, self.bodies, strict=True)))
        self._engine.place(rows, take(self.bodies, rows))
        self._settle(rows, command[rows])
        self._torque = 0 * self._torque
        fresh = self._state(placement.velocities, command)
        shown = self._shown(fresh._replace(positions=self._measured(placement.positions)))
        self.state, self.shown = (
            old._make(self.arrays.asarray(select(mask, *parts)) for parts in zip(new, old, strict=True))
            for new, old in ((fresh, self.state), (shown, self.shown))
        )
        return self.state

    def step(self, command: Array) -> JointState:
        positions, velocities, objects, _ = self.bodies
        self._send(command)
        self._torque = 0 * self._torque
        for substep in range(self._substeps):
            torque, friction = self._efforts(substep, positions, velocities)
            positions, velocities = self._engine.step(torque, friction)
            self._torque += torque / self._substeps
        objects = self._engine.objects() if self.rig.objects else objects
        self.bodies = Bodies(positions, velocities, objects, self._engine.trunks())
        state = self._state((positions - self.state.positions) / self.rig.period, command)
        measured = self._measured(positions)
        velocities = (measured - self.shown.positions) / self.rig.period
        shown = self._shown(state._replace(positions=measured, velocities=velocities))
        self.state, self.shown = (each._make(map(self.arrays.asarray, each)) for each in (state, shown))
        return self.state

    def sensed(self, state: JointState) -> JointState:
        return self.shown

    def checkpoint(self) -> Checkpoint:
        self._rebuild()
        return super().checkpoint()

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self._rebuild()

    def close(self) -> None:
        self._engine.close()

    def _rebuild(self) -> None:
        self._engine.rebuild()
        self._engine.place(np.arange(self.count), self.bodies)

    def _state(self, velocities: np.ndarray, command: np.ndarray) -> State:
        return JointState(self.bodies.positions, velocities, command, self.bodies.objects[..., :7])

    def _shown(self, state: State) -> State:
        """As any sensors but the encoders show it."""
        return state

    @abstractmethod
    def _settle(self, rows: np.ndarray, command: np.ndarray) -> None:
        """As if those robots had had it for ever."""

    @abstractmethod
    def _send(self, command: np.ndarray) -> None: ...

    @abstractmethod
    def _efforts(
        self, substep: int, positions: np.ndarray, velocities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The torque, and the dry friction."""

    @abstractmethod
    def _measured(self, positions: np.ndarray) -> np.ndarray: ...


class JointSimulator(EngineRobot):
    """It is grounded, or not, by its `values`."""

    saved = (*EngineRobot.saved, "path")

    def __init__(self, rig: JointRig, values: Values, settings: SimSettings, noise: float = 0.0) -> None:
        super().__init__(rig, values, settings)
        self.path, self._noise = CommandPath(values, self._step, self._substeps), noise
        self._actuators = Actuators(values, rig.spec.control)

    def _settle(self, rows: np.ndarray, command: np.ndarray) -> None:
        self.path.settle(rows, command)

    def _send(self, command: np.ndarray) -> None:
        self.path.send(command)

    def _efforts(
        self, substep: int, positions: np.ndarray, velocities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._actuators.efforts(self.path.target(substep), positions, velocities)

    def _measured(self, positions: np.ndarray) -> np.ndarray:
        return positions + self._noise * self.rig.radian * self.arrays.normal(*positions.shape)
