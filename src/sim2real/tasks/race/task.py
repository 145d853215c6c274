"""The task `race`.

A live car has no bumper, so its crash is a return at the edge of its footprint, or a dead stop beside a wall.
"""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from sim2real.control.terms import Cost, Observation, Reward
from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select, sigmoid
from sim2real.core.errors import InputError
from sim2real.core.robot import BaseRig, Guarding
from sim2real.core.vec_env import EpisodeMetrics
from sim2real.tasks.race.cautions import YellowFlags
from sim2real.tasks.race.centre_lines import CentreLines
from sim2real.tasks.race.circuits import circuits_of, most_walls
from sim2real.tasks.race.laps import LapTimer
from sim2real.tasks.race.steering import SpeedSensitiveSteering
from sim2real.tasks.wheeled import Task
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Placement, Rig, RobotState
from sim2real.wheeled.spec import RobotSpec

_FIELD_OF_VIEW = math.radians(200)
_TRACK_AHEAD = (0.0, 1.5, 3.0, 5.0, 7.0, 10.0, 14.0)  # metres at which the critic sees the centre line
_SCATTER = (0.0, 0.3, 0.25)  # of a start about the centre line (m, m, rad)
_STANDING_START = 2.0  # seconds that are not timed, where parts of laps are
_LEAST_SPEED = 1.0  # m/s
_STUCK_SPEED = 0.15  # m/s
_STUCK_FOR = 3.0  # seconds
_TOUCHING = 0.05  # metres
_BESIDE = 0.3  # metres; no ray sees the tail hit a wall
_IMPACT = 40.0  # m/s², which no brakes give
_DEAD_STOP = 2.0  # the speed that is lost, over what is left; a rough pose alone loses less
_USUAL_SLIDE = 0.2  # rad

World = Literal["training", "simulated", "live"]


class RaceTask(Task):
    """Lap a circuit as fast as the tyres allow. Outside training, episodes run on until a crash."""

    saved = ("arrays", "lines", "cautions", "driven", "stood")
    ends_at_contact = True
    starts_anywhere = True
    carried_share = 0.0
    smoothness = 1.0  # a steering servo cannot follow a policy that dithers
    truth_size = 3 * len(_TRACK_AHEAD) + 4

    def __init__(
        self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays, world: World = "simulated"
    ) -> None:
        """A `live` car is on no circuit that we know, or at no place on it that we know."""
        super().__init__(settings, spec, count, arrays)
        self._world = world
        self.runs_on = world != "training"  # a learner sees more circuits, and more starts
        self.top_speed = math.inf
        """The speed that the guard allows, so that the policy asks for no more."""
        self._period = 1 / settings.rate
        self.command_low[0] = 0
        self.set_observations(
            {
                "ranges": Observation(self.observe_ranges, settings.sectors),
                "velocity": Observation(self.observe_motion, 3),
            }
        )
        self.reward_terms = self._with_usual_weights(
            {
                "progress": Reward(self.progress_reward),
                "slide": Reward(self.slide_reward, discounts=True),
                "excess": Reward(self.excess_reward, discounts=True),
                "velocity_change": Reward(self.velocity_change_reward),
            }
        )
        self.cost_terms = {"crash": Cost(self.crash_cost), "stuck": Cost(self.stuck_cost)}
        rig = self.rig(settings, spec)
        self._edge = arrays.asarray(rig.edge)
        self._sides = (
            abs(np.subtract.outer([-math.pi / 2, math.pi / 2], rig.ray_angles)).argmin(axis=1).tolist()
        )
        self._track_ahead = arrays.asarray(_TRACK_AHEAD)
        self.lines = CentreLines(circuits_of(settings, world == "training"), rig.walls, count, arrays)
        self.cautions = YellowFlags(count, self._period, arrays)
        self.driven = arrays.zeros(count)
        self.stood = arrays.zeros(count)
        """Seconds since each car was placed, and since it last moved."""
        self._timer = LapTimer(self._period) if world != "training" else None
        self._finished_lap = 0.0
        self._progress = arrays.zeros(count)
        self._gap = arrays.zeros(count)
        self._excess = arrays.zeros(count)
        self._has_crashed = arrays.flags(count, False)

    @staticmethod
    def rig(settings: TaskSettings, spec: RobotSpec) -> Rig:
        if not spec.kinematics.steered_wheels:
            raise InputError(f"`race` is for a car, and robot.drive is {spec.drive}; `drive` suits any base")
        angles = tuple(geometry.fan(settings.sectors, _FIELD_OF_VIEW).tolist())
        near_sighted = spec.with_lidar_range(settings.sight)
        return Rig(
            near_sighted, 1 / settings.rate, angles, walls=most_walls(settings), navigates=True, races=True
        )

    @property
    def command_bounds(self) -> np.ndarray:
        """The bounds, with a least speed above zero. A policy that could stop would do so at a near wall."""
        bounds = super().command_bounds
        bounds[0, 0] = min(_LEAST_SPEED, bounds[1, 0] / 4)
        return bounds

    def action_term(self, rig: BaseRig) -> SpeedSensitiveSteering:
        return SpeedSensitiveSteering(rig)

    def place(self, mask: Array) -> Placement:
        start = self.lines.place(mask)
        scatter = self.arrays.asarray(_SCATTER) * self.arrays.uniform(self.count, 3)
        return start._replace(pose=geometry.compose(start.pose, scatter))

    def begin(self, mask: Array, state: RobotState) -> None:
        self.driven = select(mask, 0, self.driven)
        self.stood = select(mask, 0, self.stood)
        if self._timer and mask[0]:
            self._timer.begin(state.pose[0].tolist())

    def allowed(self, value: Array, state: RobotState) -> Array:
        speed = value[:, 0].clip(max=self.top_speed)
        self._excess = value[:, 0] - speed
        if self._world == "training":
            speed = self.cautions.slowed(speed, state.velocity)
        return self.arrays.xp.stack([speed, value[:, 1]], axis=1)

    def observe_motion(self, state: RobotState) -> Array:
        return state.velocity

    def truth(self, state: RobotState) -> Array:
        """The centre line ahead, the car's true velocity, and any yellow flag."""
        ahead = self.lines.ahead(state.pose, self._track_ahead)
        places = ahead[..., :2] / (1 + self._track_ahead[:, None])
        parts = [places.reshape(self.count, -1), geometry.wrap(ahead[..., 2]), state.velocity / 4]
        return self.arrays.xp.concatenate([*parts, self.cautions.left[:, None]], axis=1)

    def before_scoring(self, before: RobotState, after: RobotState) -> None:
        xp = self.arrays.xp
        speed = after.velocity[:, 0]
        self._progress = self.lines.follow(after.pose)
        self.driven = self.driven + self._period
        self.stood = xp.where(abs(speed) < _STUCK_SPEED, self.stood + self._period, 0)
        self._gap = xp.amin(after.scan - self._edge, axis=1)
        lost = before.velocity[:, 0] - speed
        has_hit = (lost > _IMPACT * self._period) & (lost > _DEAD_STOP * speed) & (self._gap < _BESIDE)
        self._has_crashed = after.contact | has_hit | ((self.stood > _STUCK_FOR) & (self._gap < _TOUCHING))

    def progress_reward(self, before: RobotState, after: RobotState) -> Array:
        """Pay the speed; in training, that along the centre line, so that a learner cuts corners."""
        return self._progress / self._period if self._world == "training" else after.velocity[:, 0]

    def slide_reward(self, before: RobotState, after: RobotState) -> Array:
        """Give a learner's slip angle beyond the usual (rad), since no model is sure of a car that drifts."""
        if self._world != "training":
            return self.arrays.zeros(self.count)
        slide = abs(after.velocity[:, 1]) / after.velocity[:, 0].clip(min=2)
        return (slide - _USUAL_SLIDE).clip(min=0)

    def excess_reward(self, before: RobotState, after: RobotState) -> Array:
        """Give the speed that a learner asks for beyond the guard's (m/s).

        If free, it would unlearn braking.
        """
        return self._excess if self._world == "training" else self.arrays.zeros(self.count)

    def crash_cost(self, before: RobotState, after: RobotState) -> tuple[Array, Array]:
        return self._has_crashed, self._has_crashed + 0.05 * sigmoid(40 * (_TOUCHING - self._gap))

    def stuck_cost(self, before: RobotState, after: RobotState) -> Array:
        return (self.stood > _STUCK_FOR) & ~self._has_crashed

    def terminated(self, before: RobotState, after: RobotState) -> Array:
        return self._has_crashed | (self.stood > _STUCK_FOR)

    def witness(self, state: RobotState, guarding: Guarding | None) -> None:
        if not self._timer:
            return
        speed = float(state.velocity[0, 0])
        is_guarded = bool(guarding and guarding.changed[0])
        walls = state.scan[0, self._sides].tolist()
        self._finished_lap = self._timer.note(state.pose[0].tolist(), speed, walls, is_guarded)
        if self._has_crashed[0]:
            self._timer.note_crash()

    def counts(self, before: RobotState, after: RobotState) -> dict[str, Array]:
        """Count crashes, laps and their time.

        A simulated car's laps count in parts, as episodes are short.
        """
        if self._world == "live":
            seconds = self.arrays.asarray([self._finished_lap])
            return {"crashes": self._has_crashed, "laps": seconds > 0, "lap_time": seconds}
        is_timed = self.driven > _STANDING_START
        laps = is_timed * self._progress / self.lines.lap_length
        return {"crashes": self._has_crashed, "laps": laps, "lap_time": is_timed * self._period}

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        laps = np.where(means["laps"] > 0, means["laps"], np.nan)
        return {
            "lap_seconds": means["lap_time"] / laps,
            "crashes": means["crashes"] * means.get("episodes", 1),
        }

    def episode_metrics(self) -> EpisodeMetrics | None:
        return self._timer.episode_metrics() if self._timer else None
