"""The interface of every robot back end."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.state import Stateful
from sim2real.robots.spec import RobotSpec


@dataclass(frozen=True)
class Rig:
    """A robot, set up for a task."""

    spec: RobotSpec
    period: float
    """Seconds from one command to the next."""
    ray_angles: tuple[float, ...] = ()
    """Evenly spaced directions in which the task wants ranges (rad)."""
    obstacles: int = 0
    """Solid posts around each robot."""
    walls: int = 0
    """Straight pieces of wall around each robot."""

    @property
    def has_scenery(self) -> bool:
        return bool(self.obstacles or self.walls)


class RobotState(NamedTuple):
    pose: Array
    """(batch, 3): x, y (m) and yaw (rad), which need not be wrapped."""
    velocity: Array
    """(batch, 3): forward, sideways (m/s) and yaw (rad/s), as means over the last period."""
    scan: Array
    """(batch, rays): ranges from the robot's centre (m)."""
    contact: Array
    """(batch,): whether the body touches an obstacle."""


class Placement(NamedTuple):
    """How a simulator begins an episode. A physical robot stays where it is."""

    pose: Array
    velocity: Array
    obstacles: Array
    """(batch, obstacles, 3) circles."""
    walls: Array
    """(batch, walls, 4) segments."""

    @classmethod
    def at_origin(cls, robot: "Robot") -> "Placement":
        return cls.clear(robot.rig, robot.count, robot.arrays)

    @classmethod
    def clear(cls, rig: Rig, count: int, arrays: Arrays) -> "Placement":
        """At rest at the origin, with any scenery out of the way."""
        obstacles = arrays.zeros(count, rig.obstacles, 3) + arrays.asarray([100, 0, 0.1])
        walls = arrays.zeros(count, rig.walls, 4) + arrays.asarray([100, 0, 100, 1])
        return cls(arrays.zeros(count, 3), arrays.zeros(count, 3), obstacles, walls)


class Robot(Stateful, ABC):
    """`count` bodies that take a command every period. A single robot is a batch of one."""

    resumable = True
    """Whether a checkpoint holds the bodies' state. If not, their episodes restart on resuming."""
    doubt: Array = 0.0
    """How unsure a grounded simulator was of its last step, as a share of a large velocity."""

    def __init__(self, rig: Rig, count: int, arrays: Arrays | None = None) -> None:
        self.rig, self.count, self.arrays = rig, count, arrays or Arrays()

    @abstractmethod
    def reset(self, mask: Array, placement: Placement) -> RobotState:
        """Begin again for the bodies under `mask`, and return the state of all."""

    @abstractmethod
    def step(self, command: Array) -> RobotState:
        """Follow a (batch, 2) command for one period.

        A simulator also takes a third column: sideways slip (m/s) to add to the body's motion.
        """

    def pause(self) -> None:
        """The next step will be a while. A robot that lives in real time stops meanwhile."""

    def unpause(self) -> RobotState | None:
        """The state that such a robot has come to. A simulator has stood still in time, and gives None."""
        return None

    def close(self) -> None:
        """Stop, and release what the back end holds."""

    def start(self, placement: Placement | None = None) -> RobotState:
        """Reset every body."""
        return self.reset(self.arrays.flags(self.count, True), placement or Placement.at_origin(self))

    def blank_state(self) -> RobotState:
        zeros, count = self.arrays.zeros, self.count
        scan = zeros(count, len(self.rig.ray_angles))
        return RobotState(zeros(count, 3), zeros(count, 3), scan, self.arrays.flags(count, False))


class Traffic(NamedTuple):
    """Messages as they passed: rows of (t, speed, turn) and of (t, x, y, yaw)."""

    commands: list[np.ndarray]
    poses: list[np.ndarray]


class RealRobot(Robot):
    """A robot that is known only through its messages."""

    traffic: Traffic | None = None
    """Set by a recorder, to be given the first body's messages."""
