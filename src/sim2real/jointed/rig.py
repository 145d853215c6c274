"""A jointed robot, set up for a task."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sim2real.core.arrays import Array, Arrays
from sim2real.core.errors import InputError
from sim2real.core.robot import BaseRig, Channel, State
from sim2real.jointed.configured import (
    NEAR_A_LIMIT,
    by_joint,
    check_names,
    homes_of,
    keyframe_named,
    robots_position,
    with_configured_joints,
)
from sim2real.jointed.model import edits
from sim2real.jointed.model.collisions import Collisions, Zone
from sim2real.jointed.model.gripper import Gripper, pointing
from sim2real.jointed.model.limits import check_limits
from sim2real.jointed.model.parts import CLOSED_CHAIN, Foot, Frame, Mechanism
from sim2real.jointed.model.places import carried, place_of
from sim2real.jointed.model.reader import read_tree
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.spec import Control, JointedSpec, PerJoint
from sim2real.jointed.state import FreeObject, JointStart, JointState

_UNITS = {"position": ("rad", "m"), "velocity": ("rad/s", "m/s"), "torque": ("N·m", "N")}
_GIRTH = 0.03  # of its length: how far a link's shape may stand out from its tip
_INDUSTRIAL_MASS = 4.0  # kg
_INDUSTRIAL_LENGTH = 0.8  # m; many such arms' URDFs give no masses
_FRANKAS = 9.9  # rad/s², just under libfranka's limit


@dataclass(frozen=True, eq=False)
class JointRig(BaseRig):
    """A robot's model under its config: which joints are commanded, how they count, and their limits."""

    spec: JointedSpec
    period: float
    objects: tuple[FreeObject, ...] = ()
    known_tree: Tree | None = None
    """An earlier rig's `model_tree`, such as a policy stores. With it, only MuJoCo reads the model's file."""

    @property
    def feet(self) -> tuple[Foot, ...]:
        """What it stands on. A fixed base has nothing."""
        return ()

    @property
    def control(self) -> Control:
        """What a command is, for all but any `wheels`."""
        return "position" if isinstance(self.spec.control, dict) else self.spec.control

    @cached_property
    def controls(self) -> tuple[Control, ...]:
        """What each joint's command is."""
        given = self.spec.control if isinstance(self.spec.control, dict) else {}
        check_names("robot.control", tuple(given), self._commanded)
        return tuple(given.get(name, self.control) for name in self._commanded)

    @cached_property
    def takes_positions(self) -> np.ndarray:
        return np.array(self.controls) == "position"

    @cached_property
    def wheels(self) -> np.ndarray:
        """Which joints take a velocity, where the others take positions."""
        return np.array(self.controls) != self.control

    @cached_property
    def model_tree(self) -> Tree:
        """The whole model, in its own signs and zeros."""
        return self.known_tree or read_tree(self.spec)

    @cached_property
    def tree(self) -> Tree:
        """The model in the robot's own signs and zeros, with only the joints that are commanded."""
        tree = with_configured_joints(edits.narrowed(self.posed_tree, self._commanded), self.spec)
        tree = edits.with_joints(tree, stiffness=np.where(self.wheels, 0, tree.column("stiffness")))
        if self.spec.gravity_compensated is not None:  # the config's word replaces the model's
            tree = edits.uncompensated(tree)
        return edits.with_bones(tree)

    @cached_property
    def _commanded(self) -> tuple[str, ...]:
        """The joints in `robot.joints`; or else all, but those that a closed chain moves."""
        whole = self.model_tree
        check_names("robot.joints", self.spec.joints, whole.names)
        chained = _in_closed_chains(whole.mechanisms)
        usual = tuple(name for name in whole.names if not (whole.joints[name].is_passive and name in chained))
        return self.spec.joints or usual

    @cached_property
    def posed_tree(self) -> Tree:
        """The whole model in the robot's own signs and zeros, with its other joints' zeros at their homes."""
        whole = self.model_tree
        check_limits(whole, self.spec.limits, self._commanded)
        signs = by_joint("robot.signs", self.spec.signs, 1, whole.names)
        zeros = by_joint("robot.zeros", self.spec.zeros, 0, whole.names)
        whole = edits.calibrated(whole, signs, zeros)
        homes = np.where(np.isin(whole.names, self._commanded), 0, homes_of(whole, self._given_homes))
        return edits.calibrated(whole, abs(signs), homes)

    @cached_property
    def _given_homes(self) -> dict[str, float]:
        """`robot.home`; and for legs with no `robot.stance`, the rest of `robot.keyframe`."""
        spec = self.spec
        if spec.base == "fixed" or spec.stance or not spec.keyframe:
            return spec.home
        tree = self.model_tree
        pose = keyframe_named(tree.keyframes, spec.keyframe)
        homes = {}
        for name in pose.keys() & set(tree.names):
            position = np.clip(pose[name], *tree.joints[name].limits)
            homes[name] = robots_position(spec, name, float(position))
        return homes | spec.home

    @cached_property
    def locked(self) -> dict[str, float]:
        """The joints that are held still, each with its position in the model's own count.

        Those are the joints that are not commanded, except the passive ones, which move as the model says.
        """
        joints = self.posed_tree.joints
        locked = {}
        for name, joint in joints.items():
            first = joints[joint.leader or name]
            if name not in self.tree.joints and (not first.is_passive or first.name in self.spec.home):
                locked[name] = joint.zero
        moving = _in_closed_chains([each for each in self.tree.mechanisms if set(each.joints) - set(locked)])
        free = {name for name in moving & joints.keys() if joints[name].is_passive} - self.spec.home.keys()
        return {name: position for name, position in locked.items() if name not in free}

    @cached_property
    def mechanisms(self) -> tuple[Mechanism, ...]:
        """What moves in this robot, and is not in its tree. With any, only MuJoCo can simulate it."""
        moving = [each for each in self.tree.mechanisms if set(each.joints) - self.locked.keys()]
        passive = self.model_tree.joints.keys() - self.tree.joints.keys() - self.locked.keys()
        if passive:
            moving.append(Mechanism("a passive joint", tuple(sorted(passive))))
        return tuple(moving)

    @property
    def digest(self) -> str:
        """A hash of the links' places and masses, wherever the model's file lies and whatever its meshes.

        Policies and groundings hold it, so the way that it is made must not change.
        """
        parts = [
            [body.parent, *body.origin, *body.axis, body.mass.kilograms, *body.mass.centre]
            for body in self.tree.bodies
        ]
        inertias = [body.mass.inertia.ravel() for body in self.tree.bodies]
        digest = hashlib.sha256((np.hstack([parts, inertias]).round(6) + 0.0).tobytes()).hexdigest()[:16]
        return f"{digest} with robot.gravity_compensated" if self.spec.gravity_compensated else digest

    def past_end_stops(self, positions: np.ndarray) -> np.ndarray:
        """How far each position is past its joint's end stops, in units of `radian`."""
        return abs(positions - positions.clip(*self.end_stops)) / self.radian

    def without_limits_passed(self, positions: np.ndarray, give: float = 0) -> "JointRig":
        """The rig without the limits that the robot's (step, joint) `positions` pass by over `give` rad."""
        passed = self.past_end_stops(positions).max(axis=0) > give
        limits = self.spec.limits | dict.fromkeys(np.array(self.tree.names)[passed].tolist())
        return replace(self, spec=self.spec.model_copy(update={"limits": limits}), known_tree=self.model_tree)

    def as_received(self, commands: np.ndarray) -> np.ndarray:
        """Commands as the model's own position servos take them, which is within their `ctrlrange`."""
        tree = self.tree
        clips = (tree.column("actuator") == "position") & ~np.isin(tree.names, list(self.spec.limits))
        if not (clips & self.takes_positions).any():
            return commands
        return np.where(
            clips & self.takes_positions,
            commands.clip(tree.column("soft_low"), tree.column("soft_high")),
            commands,
        )

    def each(self, key: str, given: PerJoint, usual: float | np.ndarray) -> np.ndarray:
        """A config's value for each joint."""
        return by_joint(key, given, usual, self.tree.names)

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        joints = zip(self.tree.names, self.controls, self.tree.column("slides").tolist(), strict=True)
        return tuple(Channel(name, _UNITS[control][slides], name) for name, control, slides in joints)

    @cached_property
    def end_stops(self) -> np.ndarray:
        """The lowest positions that the joints can reach, and the highest."""
        return np.array([self.tree.column("low"), self.tree.column("high")])

    @cached_property
    def turns_freely(self) -> np.ndarray:
        """Which joints are hinges with no end stop, whose readings may wrap."""
        return np.isinf(self.end_stops).all(axis=0) & ~self.tree.column("slides")

    @cached_property
    def limits(self) -> np.ndarray:
        """The lowest positions that they may be sent to, and the highest."""
        return np.array([self.tree.column("soft_low"), self.tree.column("soft_high")]).clip(*self.end_stops)

    @cached_property
    def radian(self) -> np.ndarray:
        """What a setting in radians stands for on each joint: for one that slides, a third of its travel, or
        all of a gripper's."""
        travel = np.diff(self.end_stops, axis=0)[0].clip(max=1)
        return np.where(self.tree.column("slides"), np.where(self.grips, travel, travel / 3), 1)

    @cached_property
    def grips(self) -> np.ndarray:
        """Which joint is the gripper's, if any."""
        names = self.tree.names
        if self.spec.gripper not in (None, names[-1]):
            raise InputError(f"robot.gripper: {self.spec.gripper} must be the last of {', '.join(names)}")
        return np.array([name == self.spec.gripper for name in names])

    @cached_property
    def gripper(self) -> Gripper | None:
        return Gripper.of(self.tree) if self.grips.any() else None

    @cached_property
    def home_positions(self) -> np.ndarray:
        tree = self.tree
        return homes_of(tree, {name: at for name, at in self._given_homes.items() if name in tree.names})

    def box(self, spread: float) -> np.ndarray:
        """The lowest and highest positions that lie within `spread` of home, and not near a limit."""
        margin = NEAR_A_LIMIT * np.diff(self.limits, axis=0)[0].clip(max=math.tau * self.radian)
        ends = self.home_positions + np.outer([-1, 1], np.where(self.wheels, math.pi, spread * self.radian))
        return ends.clip(self.limits[0] + margin, self.limits[1] - margin)

    @cached_property
    def tool(self) -> Frame:
        """The frame that `robot.tool` names, or else the far end of the longest chain. A gripper's lies
        between its fingers."""
        if self.gripper:
            axes = self.frame(self.spec.tool).place[:3, :3] if self.spec.tool else np.eye(3)
            width = self.objects[0].width if self.objects else self.gripper.gaps[-1] / 2
            return Frame(self.gripper.palm, place_of(self.gripper.middle(width), axes))
        if self.spec.tool:
            return self.frame(self.spec.tool)
        tree = self.tree
        number = max(tree.numbers, key=lambda each: len(tree.lineage(each)))
        return Frame(number, place_of(tree.tips[number], np.eye(3)))

    @cached_property
    def tool_axis(self) -> np.ndarray:
        """The way that the tool points, with every joint at zero."""
        return pointing(self.tree, self.tool.body, self.tool.place[:3, 3])

    def frame(self, name: str) -> Frame:
        """The frame of a link or a site."""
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
        """The table's height (m), or minus infinity if there is none."""
        if self.spec.table != "auto":
            return -math.inf if self.spec.table is None else self.spec.table
        stands = self.spec.model and self.points(self.home_positions[None])[..., 2].min() >= 0
        return 0.0 if stands else -math.inf

    @cached_property
    def collisions(self) -> Collisions:
        tolerance = np.clip(0.012 * self.length, 0.002, 0.01)
        hand = (self.gripper.palm, *self.gripper.fingers) if self.gripper else ()
        return Collisions(self.tree, self.table, tolerance, list(map(Zone.of, self.spec.keep_out)), hand)

    @cached_property
    def over_its_objects(self) -> "JointRig":
        """The rig for moves that must touch nothing. It has no objects, and a table as high as their tops."""
        if not self.objects:
            return self
        table = self.table + max(each.height for each in self.objects)
        spec = self.spec.model_copy(update={"table": table if math.isfinite(table) else None})
        return replace(self, spec=spec, objects=(), known_tree=self.model_tree)

    def levers(self, positions: np.ndarray) -> np.ndarray:
        """How far each joint moves the furthest point that it carries, for each unit of its own (m)."""
        tree = self.tree
        motions = tree.motions(positions[None])
        speeds = [
            np.linalg.norm(tree.jacobian(motions, number, carried(motions[:, number], tip))[0], axis=1)
            for number, tip in enumerate(tree.tips)
        ]
        girth = np.where(tree.column("slides"), 0, _GIRTH * self.length)
        return np.maximum(np.max(speeds, axis=0) + girth, 1e-3)

    def points(self, positions: np.ndarray) -> np.ndarray:
        """(batch, point, 3): each body's tip, and last the tool."""
        motions = self.tree.motions(positions)[:, [*range(len(self.tree.bodies)), self.tool.body]]
        return carried(motions, np.vstack([self.tree.tips, self.tool.place[:3, 3]]))

    @cached_property
    def command_limits(self) -> np.ndarray:
        """The lowest commands, and the highest."""
        most = self.tree.column("max_effort" if self.control == "torque" else "max_speed")
        return np.where(self.takes_positions, self.limits, [-most, most])

    def top_speeds(self, most: float) -> np.ndarray:
        """Each joint's top speed, held to `most` (rad/s)."""
        return np.minimum(most * self.radian, self.tree.column("max_speed"))

    @cached_property
    def interpolates(self) -> bool:
        """Whether its commands are made into smooth setpoints, within `max_accelerations`."""
        if self.spec.max_acceleration != "auto":
            return self.spec.max_acceleration is not None
        return self.spec.can_be_interpolated and self.is_industrial

    @cached_property
    def is_industrial(self) -> bool:
        if not self.spec.model:
            return False
        return bool(self.tree.moving_mass > _INDUSTRIAL_MASS or self.length > _INDUSTRIAL_LENGTH)

    @cached_property
    def max_accelerations(self) -> np.ndarray:
        given = self.spec.max_acceleration
        return self.each("robot.max_acceleration", None if given == "auto" else given, _FRANKAS * self.radian)

    def unguarded(self, period: float) -> "JointRig":
        """The robot as a guard finds it: it takes a setpoint every `period`, and interpolates nothing."""
        spec = self.spec.model_copy(update={"max_acceleration": None})
        return replace(self, spec=spec, period=period, known_tree=self.model_tree)

    def top_efforts(self, most: float | None) -> np.ndarray:
        return self.tree.column("max_effort").clip(max=most or math.inf)

    def clamp(self, command: Array) -> Array:
        return command.clip(*self.command_limits)

    def safe_command(self, state: State) -> Array:
        return self.first_command(state.commands)

    def first_command(self, positions: np.ndarray) -> np.ndarray:
        """The command of a robot that has been left at those positions."""
        return np.where(self.takes_positions, positions, 0)

    def blank_state(self, count: int, arrays: Arrays) -> State:
        joints = (arrays.zeros(count, len(self.channels)) for _ in range(3))
        return JointState._make([*joints, arrays.zeros(count, len(self.objects), 7)])

    def state_near(self, start: JointStart, arrays: Arrays) -> State:
        shape = start.positions.shape
        positions = arrays.asarray(
            (start.positions + self.radian * arrays.uniform(*shape)).clip(*self.limits)
        )
        return self.blank_state(shape[0], arrays)._replace(
            positions=positions,
            velocities=arrays.asarray(self.radian * arrays.uniform(*shape)),
            commands=arrays.asarray(self.first_command(positions)),
            objects=start.objects,
        )

    def home(self, count: int, arrays: Arrays) -> JointStart:
        objects = np.reshape([[*each.position, 1, 0, 0, 0] for each in self.objects], (-1, 7)).astype(float)
        objects[:, 2] = np.maximum(objects[:, 2], [self.table + each.height / 2 for each in self.objects])
        parts = self.home_positions, 0 * self.home_positions, objects, np.zeros(0), 0 * self.home_positions
        return JointStart(*(arrays.asarray(part[None].repeat(count, axis=0)) for part in parts))


def _in_closed_chains(mechanisms: Sequence[Mechanism]) -> set[str]:
    return {name for each in mechanisms if each.kind == CLOSED_CHAIN for name in each.joints}
