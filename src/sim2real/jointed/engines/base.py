"""The interface of an engine."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from sim2real.jointed.parameters import Values
from sim2real.jointed.rig import JointRig

LEAST_MASS, LEAST_INERTIA = 1e-6, 1e-10
"""A link with none at all cannot be simulated."""


class Bodies(NamedTuple):
    """All that an engine goes on from."""

    positions: np.ndarray
    velocities: np.ndarray
    objects: np.ndarray
    """(batch, object, 13): position, orientation, and the engine's own linear and angular velocity."""
    trunk: np.ndarray
    """(batch, 13): position, orientation as w, x, y, z, and velocity in the world; and angular velocity
    in its own frame. For a fixed base, it has no columns."""


class Engine(ABC):
    """Robots that differ in their masses, rotors, signs and zeros. Subclasses count as the model does.

    A robot on feet touches the floor. Any other touches only the rig's objects and, with those, the table.
    """

    def __init__(self, rig: JointRig, values: Values, step: float) -> None:
        """`values` have a row for each robot."""
        self._rig, self._values, self._step = rig, values, step
        self._sign, self._zero = values["sign"], values["zero"]
        # A torque is held through a step. This much more inertia makes that the trapezoidal rule, which is
        # stable at any gains.
        stiffening = step / 2 * (values["damping"] + values["viscous"]) + step**2 / 4 * values["stiffness"]
        self._armature = values["armature"] + stiffening.clip(min=0)

    def place(self, rows: np.ndarray, bodies: Bodies) -> None:
        """Those robots forget all else. `bodies` has a row for each of them."""
        sign, coupling = self._sign[rows], self._rig.tree.coupling
        positions = sign * bodies.positions + self._zero[rows]
        velocities = sign * bodies.velocities
        self._place(rows, bodies._replace(positions=positions @ coupling, velocities=velocities @ coupling))

    def step(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions and the velocities, one step on."""
        positions, velocities = self._advance(self._sign * torque, friction)
        return self._sign * (positions - self._zero), self._sign * velocities

    @abstractmethod
    def objects(self) -> np.ndarray: ...

    @abstractmethod
    def trunks(self) -> np.ndarray: ...

    @abstractmethod
    def lay_floor(self, friction: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """Under each robot, with a height for each foot. Gives the heights that it could make."""

    def rebuild(self) -> None:
        """Drop whatever `place` would leave behind, before all are placed."""

    def close(self) -> None: ...

    @abstractmethod
    def _place(self, rows: np.ndarray, bodies: Bodies) -> None:
        """With a column for every body's joint."""

    @abstractmethod
    def _advance(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


def open_engine(backend: str, rig: JointRig, values: Values, step: float, threads: int) -> Engine:
    if backend != "pybullet":
        from sim2real.jointed.engines.mujoco_engine import MujocoEngine

        return MujocoEngine(rig, values, step, threads, warp=backend == "warp")
    from sim2real.jointed.engines.bullet_engine import BulletEngine

    return BulletEngine(rig, values, step)
