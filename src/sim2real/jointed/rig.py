"""A jointed robot, set up for a task."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.core.robot import BaseRig, Channel, State
from sim2real.jointed.model.collisions import Collisions
from sim2real.jointed.model.limits import check_limits
from sim2real.jointed.model.reader import read_tree
from sim2real.jointed.model.tree import Frame, Tree, carried
from sim2real.jointed.spec import JointedSpec, PerJoint

_UNITS = {"position": ("rad", "m"), "velocity": ("rad/s", "m/s"), "torque": ("N·m", "N")}
_GIRTH = 0.03  # of its length: how far a link's shape may stand out from its tip
_NEAR_A_LIMIT = 0.1  # of a joint's travel


class JointState(NamedTuple):
    """A jointed robot's state, with a row for each robot and a column for each joint."""

    positions: Array
    velocities: Array
    """The mean over the last period."""
    commands: Array
    """The last that it was given."""
    objects: Array
    """(batch, object, 7): the position of each, and its orientation as w, x, y, z."""


class JointStart(NamedTuple):
    positions: Array
    velocities: Array
    objects: Array
    trunk: Array
    """As `Bodies.trunk`."""


class FreeObject(NamedTuple):
    """Something on the table, for a simulated robot to push."""

    position: tuple[float, float, float]
    size: tuple[float, ...]
    """A box's half sides, a cylinder's radius and half height, or a sphere's radius (m)."""
    mass: float = 0.1
    friction: float = 0.5

    @property
    def kind(self) -> str:
        return ("sphere", "cylinder", "box")[len(self.size) - 1]


class Foot(NamedTuple):
    """A ball, or with no radius the middle of a sole."""

    body: int
    centre: np.ndarray
    radius: float


@dataclass(frozen=True, eq=False)
class JointRig(BaseRig):
    spec: JointedSpec
    period: float
    objects: tuple[FreeObject, ...] = ()

    @property
    def feet(self) -> tuple[Foot, ...]:
        """With any, its base floats."""
        return ()

    @cached_property
    def tree(self) -> Tree:
        """In the robot's own signs and zeros, with only the joints that are commanded."""
        spec = self.spec
        whole = read_tree(spec.model, spec.arguments) if spec.model else Tree.of_servos(spec.joints)
        names = spec.joints or whole.names
        _check_names("robot.joints", names, whole.names)
        check_limits(whole, spec.limits, names)
        signs, zeros = (
            _each(f"robot.{key}", getattr(spec, key), usual, whole.names)
            for key, usual in (("signs", 1), ("zeros", 0))
        )
        whole = whole.calibrated(signs, zeros)
        locked_at = _homes(whole, spec.home) * [name not in names for name in whole.names]
        tree = whole.calibrated(abs(signs), locked_at).narrowed(names)
        ends = {name: limits or (-math.inf, math.inf) for name, limits in spec.limits.items()}
        given: dict[str, PerJoint] = {
            key: getattr(spec, key) for key in ("stiffness", "damping", "max_effort", "max_speed")
        }
        fields = {key: _each(f"robot.{key}", value, tree.column(key), names) for key, value in given.items()}
        for side, key in ((0, "low"), (1, "high"), (0, "soft_low"), (1, "soft_high")):
            fields[key] = _each(
                "robot.limits", {name: each[side] for name, each in ends.items()}, tree.column(key), names
            )
        return tree.with_joints(**fields).with_bones()

    @property
    def digest(self) -> str:
        """Of what decides how the model moves, wherever its file lies and whatever its meshes."""
        parts = [
            [body.parent, *body.origin, *body.axis, body.mass.kilograms, *body.mass.centre]
            for body in self.tree.bodies
        ]
        inertias = [body.mass.inertia.ravel() for body in self.tree.bodies]
        digest = hashlib.sha256((np.hstack([parts, inertias]).round(6) + 0.0).tobytes()).hexdigest()[:16]
        return f"{digest} with robot.gravity_compensated" if self.spec.gravity_compensated else digest

    def past_end_stops(self, positions: np.ndarray) -> np.ndarray:
        """How far each is, in units of `radian`."""
        return abs(positions - positions.clip(*self.end_stops)) / self.radian

    def without_limits_passed(self, positions: np.ndarray, give: float = 0) -> "JointRig":
        """Where the robot's (step, joint) `positions` pass a limit by over `give` rad, the model is wrong."""
        passed = self.past_end_stops(positions).max(axis=0) > give
        limits = self.spec.limits | dict.fromkeys(np.array(self.tree.names)[passed].tolist())
        return replace(self, spec=self.spec.model_copy(update={"limits": limits}))

    def each(self, key: str, given: PerJoint, usual: float | np.ndarray) -> np.ndarray:
        """A config's value for each joint."""
        return _each(key, given, usual, self.tree.names)

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        pairs = zip(self.tree.names, self.tree.column("slides").tolist(), strict=True)
        return tuple(Channel(name, _UNITS[self.spec.control][slides], name) for name, slides in pairs)

    @cached_property
    def end_stops(self) -> np.ndarray:
        """The lowest positions that the joints can reach, and the highest."""
        return np.array([self.tree.column("low"), self.tree.column("high")])

    @cached_property
    def limits(self) -> np.ndarray:
        """The lowest positions that they may be sent to, and the highest."""
        return np.array([self.tree.column("soft_low"), self.tree.column("soft_high")]).clip(*self.end_stops)

    @cached_property
    def radian(self) -> np.ndarray:
        """What a setting in radians stands for on each joint: for one that slides, a third of its travel."""
        return np.where(self.tree.column("slides"), np.diff(self.end_stops, axis=0)[0].clip(max=1) / 3, 1)

    @cached_property
    def home_positions(self) -> np.ndarray:
        return _homes(self.tree, {name: at for name, at in self.spec.home.items() if name in self.tree.names})

    def box(self, spread: float) -> np.ndarray:
        """The lowest and highest positions that lie within `spread` of home, and not near a limit."""
        margin = _NEAR_A_LIMIT * np.diff(self.limits, axis=0)[0].clip(max=math.tau * self.radian)
        ends = self.home_positions + spread * np.outer([-1, 1], self.radian)
        return ends.clip(self.limits[0] + margin, self.limits[1] - margin)

    @cached_property
    def tool(self) -> Frame:
        if self.spec.tool:
            return self.frame(self.spec.tool)
        tree, place = self.tree, np.eye(4)
        number = max(tree.numbers, key=lambda each: len(tree.lineage(each)))
        place[:3, 3] = tree.tips[number]
        return Frame(number, place)

    def frame(self, name: str) -> Frame:
        if name not in self.tree.frames:
            raise InputError(
                f"the model has no link '{name}'; it has: {', '.join(self.tree.frames) or 'none'}"
            )
        return self.tree.frames[name]

    @cached_property
    def length(self) -> float:
        """From the first joint to the tool, along the links (m)."""
        origins = [self.tree.bodies[number].origin for number in self.tree.lineage(self.tool.body)]
        return float(np.linalg.norm(np.diff([self.tool.place[:3, 3], *origins], axis=0), axis=1).sum())

    @cached_property
    def table(self) -> float:
        """Its height, or minus infinity."""
        if self.spec.table != "auto":
            return -math.inf if self.spec.table is None else self.spec.table
        stands = self.spec.model and self.points(self.home_positions[None])[..., 2].min() >= 0
        return 0.0 if stands else -math.inf

    @cached_property
    def collisions(self) -> Collisions:
        return Collisions(self.tree, self.table, tolerance=np.clip(0.012 * self.length, 0.002, 0.01))

    def levers(self, positions: np.ndarray) -> np.ndarray:
        """How far each joint moves the furthest point that it carries, for each unit of its own (m)."""
        tree = self.tree
        motions = tree.motions(positions[None])
        speeds = [
            np.linalg.norm(tree.jacobian(motions, number, carried(motions[:, number], tip))[0], axis=1)
            for number, tip in enumerate(tree.tips)
        ]
        girth = _GIRTH * self.length * ~tree.column("slides")
        return np.maximum(np.max(speeds, axis=0) + girth, 1e-3)

    def points(self, positions: np.ndarray) -> np.ndarray:
        """(batch, point, 3): each body's tip, and last the tool."""
        motions = self.tree.motions(positions)[:, [*range(len(self.tree.bodies)), self.tool.body]]
        return carried(motions, np.vstack([self.tree.tips, self.tool.place[:3, 3]]))

    @cached_property
    def command_limits(self) -> np.ndarray:
        if self.spec.control == "position":
            return self.limits
        return np.outer(
            [-1, 1], self.tree.column("max_speed" if self.spec.control == "velocity" else "max_effort")
        )

    def top_speeds(self, most: float) -> np.ndarray:
        """Each joint's own, held to `most` (rad/s)."""
        return np.minimum(most * self.radian, self.tree.column("max_speed"))

    def top_efforts(self, most: float | None) -> np.ndarray:
        return self.tree.column("max_effort").clip(max=most or math.inf)

    def clamp(self, command: Array) -> Array:
        return command.clip(*self.command_limits)

    def safe_command(self, state: State) -> Array:
        return state.commands if self.spec.control == "position" else 0 * state.commands

    def first_command(self, positions: np.ndarray) -> np.ndarray:
        """That of a robot which has been left there."""
        return positions if self.spec.control == "position" else np.zeros_like(positions)

    def blank_state(self, count: int, arrays: Arrays) -> State:
        joints = (arrays.zeros(count, len(self.channels)) for _ in range(3))
        return JointState._make([*joints, arrays.zeros(count, len(self.objects), 7)])

    def home(self, count: int, arrays: Arrays) -> JointStart:
        objects = np.reshape([[*each.position, 1, 0, 0, 0] for each in self.objects], (-1, 7))
        parts = self.home_positions, 0 * self.home_positions, objects, np.zeros(0)
        return JointStart(*(arrays.asarray([part] * count) for part in parts))


def _homes(tree: Tree, given: PerJoint) -> np.ndarray:
    low = tree.column("low").clip(min=-math.tau)
    high = tree.column("high").clip(max=math.tau)
    is_roomy = np.minimum(-low, high) > _NEAR_A_LIMIT * (high - low)
    usual = np.where(is_roomy, 0, (low + high) / 2)
    soft_low = tree.column("soft_low").clip(low, high)
    soft_high = tree.column("soft_high").clip(low, high)
    is_allowed = (soft_low <= usual) & (usual <= soft_high)
    return _each("robot.home", given, np.where(is_allowed, usual, (soft_low + soft_high) / 2), tree.names)


def _each(key: str, given: PerJoint, usual: float | np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    values = np.full(len(names), usual, float)
    if given is None or isinstance(given, int | float):
        return values if given is None else np.full(len(names), float(given))
    _check_names(key, tuple(given), names)
    return np.array([given.get(name, value) for name, value in zip(names, values, strict=True)], float)


def _check_names(key: str, given: tuple[str, ...], names: tuple[str, ...]) -> None:
    if unknown := [name for name in given if name not in names]:
        raise InputError(f"{key}: {', '.join(unknown)} is not among the joints {', '.join(names)}")
