"""The interface of a physics engine."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from sim2real.jointed import actuator_model
from sim2real.jointed.parameters import Values, with_objects
from sim2real.jointed.rig import JointRig


class Bodies(NamedTuple):
    """The positions and velocities of a batch of robots, and of their objects."""

    positions: np.ndarray
    velocities: np.ndarray
    objects: np.ndarray
    """(batch, object, 13): position, orientation, and the engine's own linear and angular velocity."""
    trunk: np.ndarray
    """(batch, 13): position, orientation as w, x, y, z, and velocity in the world; and angular velocity
    in its own frame. For a fixed base, it has no columns."""


class Engine(ABC):
    """Steps robots that differ in their masses, rotors, signs and zeros. A subclass uses the tree's."""

    def __init__(self, rig: JointRig, values: Values, step: float) -> None:
        """`values` have a row for each robot."""
        self._rig = rig
        self._values = with_objects(values)
        self._step = step
        self._sign = values["sign"]
        self._zero = values["zero"]
        stiffening = actuator_model.stiffening(values, step)
        # MuJoCo takes a joint's damping wholly implicitly, and an MJCF is tuned with that at its own step.
        stiffening += rig.tree.timestep / 2 * values["viscous"]
        if not rig.feet:  # a wheel in the air settles within a step, and would ring
            settling = step * values["damping"] - rig.tree.inertias - values["armature"]
            stiffening = np.where(rig.wheels, np.maximum(stiffening, settling), stiffening)
        self._armature = values["armature"] + stiffening.clip(min=0)

    def place(self, rows: np.ndarray, bodies: Bodies, passive: np.ndarray | None = None) -> None:
        """Put those robots in a state, of which `bodies` and `passive` have a row for each of them.

        Without an earlier `passive()`, the joints that nothing commands come to rest where the others leave
        them.
        """
        sign = self._sign[rows]
        coupling = self._rig.tree.coupling
        positions = (sign * bodies.positions + self._zero[rows]) @ coupling
        velocities = (sign * bodies.velocities) @ coupling
        self._place(rows, bodies._replace(positions=positions, velocities=velocities), passive)

    def step(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Advance by one step under those torques and dry frictions. Gives the positions and velocities."""
        positions, velocities = self._advance(self._sign * torque, friction)
        return self._sign * (positions - self._zero), self._sign * velocities

    def passive(self) -> np.ndarray:
        """Each robot's row of the state that `Bodies` leave out, such as a linkage's."""
        return np.zeros((len(self._sign), 0))

    @abstractmethod
    def objects(self) -> np.ndarray:
        """The present `Bodies.objects`."""

    @abstractmethod
    def trunks(self) -> np.ndarray:
        """The present `Bodies.trunk`."""

    @abstractmethod
    def lay_floor(self, friction: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """Set each robot's floor, with a height under each foot. Gives the heights that it could make."""

    def rebuild(self) -> None:
        """Drop whatever `place` would leave behind, before all are placed."""

    def close(self) -> None: ...

    @abstractmethod
    def _place(self, rows: np.ndarray, bodies: Bodies, passive: np.ndarray | None) -> None:
        """`bodies` has a column for every body's joint."""

    @abstractmethod
    def _advance(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
