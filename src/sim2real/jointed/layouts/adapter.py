"""From a robot's sensors to a layout's observation, and from its actions to the robot's targets."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.layouts.layout import TERMS, Layout, Term
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.rotations import up_in


class Senses(NamedTuple):
    """All that a term may read, with a row for each robot or each moment. Joints are the rig's."""

    positions: np.ndarray
    velocities: np.ndarray
    orientation: np.ndarray
    angular_velocity: np.ndarray
    base_velocity: np.ndarray
    twist: np.ndarray
    last_action: np.ndarray
    seconds: np.ndarray
    """Since the policy began."""


class Adapter:
    """A layout, for one rig. A frame is one moment's terms side by side."""

    def __init__(self, layout: Layout, rig: LeggedRig, own_widths: Mapping[str, int] | None = None) -> None:
        """`own_widths` are those of the terms that the user's config defines."""
        self.layout = layout
        self._names = rig.tree.names
        self._signs = np.array([rig.spec.signs.get(name, 1) for name in self._names])
        self._zeros = np.array([rig.spec.zeros.get(name, 0.0) for name in self._names]) * ~rig.wheels
        home = self._in_the_model(rig.home_positions)
        self.models_stance = rig.each("task.layout.stance", layout.stance, home)
        """Of each of the rig's joints, as the model counts it. `stance` is as the robot does."""
        self.stance = self._in_the_robot(self.models_stance).clip(*rig.limits)
        self.joints = self._numbers(layout.joints)
        """The rig's number of each action's joint."""
        self.scale = np.broadcast_to(layout.action_scale, len(self.joints))
        self.offset = (
            np.array(layout.action_offset) if layout.action_offset else self.models_stance[self.joints]
        )
        self.target_ranges = np.array(layout.target_ranges or [(-math.inf, math.inf)] * len(self.joints)).T

        own = {name: np.zeros((1, width)) for name, width in (own_widths or {}).items()}
        joints = np.zeros((1, len(self._names)))
        vector = np.zeros((1, 3))
        blank = Senses(joints, joints, np.eye(4)[:1], vector, vector, vector, self.offset[None], np.zeros(1))
        self.widths = [self._scaled(term, blank, own).shape[1] for term in layout.observation]
        self._columns = self._observation_columns()
        self.size = len(self._columns)

    def frame(self, senses: Senses, own: Mapping[str, np.ndarray] | None = None) -> np.ndarray:
        """(batch, width). `own` has the values of the user's terms."""
        terms = [self._scaled(term, senses, own or {}) for term in self.layout.observation]
        return np.concatenate(terms, axis=1, dtype=np.float32)

    def observation(self, frames: np.ndarray) -> np.ndarray:
        """From (batch, age, width) frames, newest first."""
        return frames.reshape(len(frames), -1)[:, self._columns]

    def observations_along(self, frames: np.ndarray) -> np.ndarray:
        """From the (step, width) frames of one episode."""
        steps = np.arange(len(frames))[:, None] - np.arange(self.layout.depth)
        histories = frames[steps.clip(min=0)]
        if self.layout.history_start == "zeros":
            histories[steps < 0] = 0
        return self.observation(histories)

    def targets(self, actions: np.ndarray) -> np.ndarray:
        """For each of `joints`, as the robot counts it."""
        limit = self.layout.action_clip
        targets = (self.offset + self.scale * actions.clip(-limit, limit)).clip(*self.target_ranges)
        return self._signs[self.joints] * (targets - self._zeros[self.joints])

    def actions(self, commands: np.ndarray) -> np.ndarray:
        """Those that gave a rig's commands."""
        return (self._in_the_model(commands)[:, self.joints] - self.offset) / self.scale

    def _scaled(self, term: Term, senses: Senses, own: Mapping[str, np.ndarray]) -> np.ndarray:
        value = own[term.term] if term.term in own else self._value(term, senses)
        if isinstance(term.scale, tuple) and len(term.scale) != value.shape[1]:
            raise InputError(
                f"the term {term.term} has {value.shape[1]} numbers, and {len(term.scale)} scales"
            )
        return (value.clip(*term.clip) if term.clip else value) * term.scale

    def _value(self, term: Term, senses: Senses) -> np.ndarray:
        match term.term:
            case "joint_positions":
                positions = self._in_the_model(senses.positions) - (
                    0 if term.absolute else self.models_stance
                )
                return positions[:, self._joints_of(term)]
            case "joint_velocities":
                return (self._signs * senses.velocities)[:, self._joints_of(term)]
            case "projected_gravity":
                return -up_in(senses.orientation)
            case "orientation":
                orientation = np.where(senses.orientation[:, :1] < 0, -1, 1) * senses.orientation
                return orientation if term.order == "wxyz" else np.roll(orientation, -1, axis=1)
            case "clock":
                angles = math.tau * (senses.seconds[:, None] / term.period + term.phases)
                return np.hstack([np.sin(angles) if wave == "sin" else np.cos(angles) for wave in term.waves])
            case "constant":
                return np.tile(term.values, (len(senses.twist), 1))
            case "base_velocity" | "angular_velocity" | "twist" | "last_action":
                return getattr(senses, term.term)
        raise InputError(
            f"the policy sees the term '{term.term}', which is none of {', '.join(TERMS)}. If it is one of "
            "those, write a layout that says so, and give that with --layout. Otherwise write "
            "`def term(task, state)`, which gives a row for each robot, and name it in the config: "
            f"task.observations.{term.term}.function: module:term"
        )

    def _observation_columns(self) -> np.ndarray:
        layout = self.layout
        ends = np.cumsum([0, *self.widths])
        pieces = []
        for number, term in enumerate(layout.observation):
            ages = range(term.history)
            for place, age in enumerate(reversed(ages) if layout.history_order == "oldest_first" else ages):
                rank = (number, place) if layout.history_by == "term" else (place, number)
                pieces.append((rank, age * ends[-1] + np.arange(ends[number], ends[number + 1])))
        return np.concatenate([columns for _, columns in sorted(pieces, key=lambda piece: piece[0])])

    def _joints_of(self, term: Term) -> np.ndarray:
        return self._numbers(term.joints) if term.joints else self.joints

    def _numbers(self, names: tuple[str, ...]) -> np.ndarray:
        unknown = [name for name in names if name not in self._names]
        if unknown:
            raise InputError(
                f"the policy has {', '.join(unknown)}, and robot.joints are {', '.join(self._names)}"
            )
        return np.array([self._names.index(name) for name in names])

    def _in_the_model(self, positions: np.ndarray) -> np.ndarray:
        return self._signs * positions + self._zeros

    def _in_the_robot(self, positions: np.ndarray) -> np.ndarray:
        return self._signs * (positions - self._zeros)
