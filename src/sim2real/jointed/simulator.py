"""A simulated jointed robot: an engine, and something that turns commands into torques."""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from sim2real.core.arrays import Array, select, take
from sim2real.core.robot import Robot, State
from sim2real.core.state import Checkpoint
from sim2real.jointed.actuators import Actuators, CommandPath
from sim2real.jointed.engines.base import Bodies
from sim2real.jointed.engines.factory import open_engine
from sim2real.jointed.interpolation import Interpolator
from sim2real.jointed.parameters import Values, with_objects
from sim2real.jointed.rig import JointRig
from sim2real.jointed.scene.tracker import Tracker
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.state import JointStart, JointState

_ON_THE_WAY = {"path", "sent", "arrivals"}


def usual_rate(rig: JointRig) -> float:
    """Physics steps in a second, where neither the config nor the model asks for others."""
    return 400 if rig.control == "torque" else 200


def physics_rate(rig: JointRig, settings: SimSettings) -> float:
    """The least number of physics steps in a second.

    An MJCF's own is the default. Its springs, tendons and linkages were tuned for that, and get no fewer.
    """
    tree = rig.tree
    models_own = 1 / tree.timestep if tree.timestep else 0.0
    if not settings.rate:
        return max(usual_rate(rig), models_own)
    if rig.mechanisms or tree.body_column("spring").any():
        return max(settings.rate, models_own)
    return settings.rate


def substeps_of(rig: JointRig, settings: SimSettings) -> int:
    """The number of physics steps in a control period."""
    return math.ceil(rig.period * physics_rate(rig, settings) - 1e-6)


class EngineRobot(Robot):
    """A batch of robots in an engine. A subclass says how commands become torques."""

    saved: ClassVar[tuple[str, ...]] = (
        "arrays",
        "bodies",
        "passive",
        "state",
        "shown",
        "interpolator",
        "tracker",
    )
    rig: JointRig

    def __init__(self, rig: JointRig, values: Values, settings: SimSettings) -> None:
        """`values` have a row for each robot."""
        super().__init__(rig, len(values["sign"]))
        self._substeps = substeps_of(rig, settings)
        self._step = rig.period / self._substeps
        self.interpolator = Interpolator(rig, self.count) if rig.interpolates else None
        self._held_for = 1 if rig.interpolates else self._substeps
        """Substeps from one setpoint to the next."""
        self._engine = open_engine(self._backend(settings), rig, values, self._step, settings.workers)
        self.tracker = Tracker(with_objects(values), rig.period, len(rig.objects)) if rig.objects else None
        self.state = self.blank_state()
        self.shown = self.state
        """The state as the sensors show it."""
        at_rest = np.zeros((self.count, len(rig.channels)))
        self.bodies = Bodies(at_rest, at_rest, self._engine.objects(), self._engine.trunks())
        self.passive: np.ndarray | None = None
        """The rest of the engine's state, as of the last checkpoint."""
        self._torque = at_rest
        """The mean of the last period."""

    def reset(self, mask: Array, placement: JointStart) -> JointState:
        rows = np.flatnonzero(mask)
        command = self.rig.first_command(placement.positions + placement.leads)
        placement = self._as_it_rests(placement)
        objects = np.pad(placement.objects, [(0, 0), (0, 0), (0, 6)])
        start = Bodies(placement.positions, placement.velocities, objects, placement.trunk)
        self.bodies = Bodies(*(select(mask, new, old) for new, old in zip(start, self.bodies, strict=True)))
        self._engine.place(rows, take(self.bodies, rows))
        self._rest_at(rows, command[rows])
        self._torque = np.zeros_like(self._torque)
        state = self._state(placement.velocities, command)
        shown = self._shown(state._replace(positions=self._measured(placement.positions)))
        if self.tracker:
            shown = shown._replace(objects=self.tracker.begin(mask, state.objects, self.arrays))
        self.state = self._merged(mask, state, self.state)
        self.shown = self._merged(mask, shown, self.shown)
        return self.state

    def step(self, command: Array) -> JointState:
        positions, velocities, objects, _ = self.bodies
        if self.interpolator:
            self.interpolator.aim(command)
        self._torque = np.zeros_like(self._torque)
        for substep in range(self._substeps):
            if substep % self._held_for == 0:
                self._send(self.interpolator.advance(self._step) if self.interpolator else command)
            torque, friction = self._efforts(substep, positions, velocities)
            positions, velocities = self._engine.step(torque, friction)
            self._torque += torque / self._substeps
        if self.rig.objects:
            objects = self._engine.objects()
        self.bodies = Bodies(positions, velocities, objects, self._engine.trunks())
        state = self._state((positions - self.state.positions) / self.rig.period, command)
        measured = self._measured(positions)
        velocities = (measured - self.shown.positions) / self.rig.period
        shown = self._shown(state._replace(positions=measured, velocities=velocities))
        if self.tracker:
            shown = shown._replace(objects=self.tracker.follow(state.objects, self.arrays))
        self.state = state._make(map(self.arrays.asarray, state))
        self.shown = shown._make(map(self.arrays.asarray, shown))
        return self.state

    def move_to(self, state: State) -> None:
        """Put every robot where that one robot is. The commands that are on their way stay so."""
        # Velocities are known only as means over a period, so each robot's own are corrected by those.
        velocities = self.bodies.velocities + state.velocities - self.state.velocities
        positions = state.positions + 0 * velocities
        trunk = getattr(state, "trunk", 0) + 0 * self.bodies.trunk
        self.bodies = self.bodies._replace(positions=positions, velocities=velocities, trunk=trunk)
        self._engine.place(np.arange(self.count), self.bodies)
        self.state = self.state._replace(positions=positions)

    def sensed(self, state: JointState) -> JointState:
        return self.shown

    def checkpoint(self) -> Checkpoint:
        self.passive = self._engine.passive()
        self._rebuild()
        return super().checkpoint()

    def restore(self, checkpoint: Checkpoint) -> None:
        if self.interpolator and "interpolator" not in checkpoint:
            # Release 2 sent steps. Those that were on their way count as arrived.
            super().restore({name: checkpoint[name] for name in checkpoint.keys() - _ON_THE_WAY})
            self._rest_at(np.arange(self.count), self.state.commands)
        else:
            super().restore(checkpoint)
        self._rebuild()

    def close(self) -> None:
        self._engine.close()

    def _rebuild(self) -> None:
        """Make the engine forget all that a checkpoint does not hold."""
        self._engine.rebuild()
        self._engine.place(np.arange(self.count), self.bodies, self.passive)

    def _rest_at(self, rows: np.ndarray, command: np.ndarray) -> None:
        self._settle(rows, command)
        if self.interpolator:
            self.interpolator.settle(rows, command)

    def _as_it_rests(self, placement: JointStart) -> JointStart:
        """Where a robot begins, whose servos hold that placement."""
        return placement

    def _backend(self, settings: SimSettings) -> str:
        return settings.backend

    def _merged(self, mask: Array, new: State, old: State) -> State:
        return old._make(self.arrays.asarray(select(mask, *parts)) for parts in zip(new, old, strict=True))

    def _state(self, velocities: np.ndarray, command: np.ndarray) -> State:
        return JointState(self.bodies.positions, velocities, command, self.bodies.objects[..., :7])

    def _shown(self, state: State) -> State:
        """A state as any sensors but the encoders show it."""
        return state

    @abstractmethod
    def _settle(self, rows: np.ndarray, command: np.ndarray) -> None:
        """Make it as if those robots had had that command for ever."""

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
    """The robots that train, under our actuator model. They are grounded, or not, by their `values`."""

    saved = (*EngineRobot.saved, "path")

    def __init__(self, rig: JointRig, values: Values, settings: SimSettings, noise: float = 0.0) -> None:
        super().__init__(rig, values, settings)
        self.path = CommandPath(values, self._step, self._held_for)
        self._noise = noise
        self._actuators = Actuators(values, rig.controls)

    def _settle(self, rows: np.ndarray, command: np.ndarray) -> None:
        self.path.settle(rows, command)

    def _send(self, command: np.ndarray) -> None:
        self.path.send(command)

    def _efforts(
        self, substep: int, positions: np.ndarray, velocities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._actuators.efforts(self.path.target(substep % self._held_for), positions, velocities)

    def _measured(self, positions: np.ndarray) -> np.ndarray:
        return positions + self._noise * self.rig.radian * self.arrays.normal(*positions.shape)
