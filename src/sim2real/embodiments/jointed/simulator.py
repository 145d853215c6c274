"""A simulated jointed robot: an engine, and something that turns commands into torques."""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from sim2real.core.arrays import Array, select
from sim2real.core.state import Checkpoint
from sim2real.embodiments.jointed.actuators import Actuators, CommandPath
from sim2real.embodiments.jointed.engines.base import Bodies, open_engine
from sim2real.embodiments.jointed.parameters import Values
from sim2real.embodiments.jointed.rig import JointRig, JointStart, JointState
from sim2real.embodiments.jointed.settings import SimSettings
from sim2real.robots.base import Robot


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
        self.bodies = Bodies(at_rest, at_rest, self._engine.objects())

    def reset(self, mask: Array, placement: JointStart) -> JointState:
        rows, command = np.flatnonzero(mask), self.rig.first_command(placement.positions)
        start = Bodies(*placement[:2], np.pad(placement.objects, [(0, 0), (0, 0), (0, 6)]))
        self.bodies = Bodies(*(select(mask, new, old) for new, old in zip(start, self.bodies, strict=True)))
        self._engine.place(rows, Bodies(*(part[rows] for part in self.bodies)))
        self._settle(rows, command[rows])
        fresh = JointState(placement.positions, placement.velocities, command, placement.objects)
        measured = fresh._replace(positions=self._measured(placement.positions))
        self.state, self.shown = (
            JointState(*(self.arrays.asarray(select(mask, *parts)) for parts in zip(new, old, strict=True)))
            for new, old in ((fresh, self.state), (measured, self.shown))
        )
        return self.state

    def step(self, command: Array) -> JointState:
        positions, velocities, objects = self.bodies
        self._send(command)
        for substep in range(self._substeps):
            positions, velocities = self._engine.step(*self._efforts(substep, positions, velocities))
        self.bodies = Bodies(positions, velocities, self._engine.objects() if self.rig.objects else objects)
        self.state = self._after(self.state, positions, command)
        self.shown = self._after(self.shown, self._measured(positions), command)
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

    def _after(self, before: JointState, positions: np.ndarray, command: np.ndarray) -> JointState:
        velocities = (positions - before.positions) / self.rig.period
        return JointState(
            *map(self.arrays.asarray, (positions, velocities, command, self.bodies.objects[..., :7]))
        )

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
