"""Reach one goal after another, without entering a hazard or touching an obstacle."""

import math

from sim2real.control.terms import Cost, Observation, Reward
from sim2real.core import geometry
from sim2real.core.arrays import Array, Arrays, select, sigmoid
from sim2real.core.fusion import fused
from sim2real.tasks.wheeled import Task
from sim2real.tasks.wheeled_settings import TaskSettings
from sim2real.wheeled.rig import Placement, RobotState
from sim2real.wheeled.spec import RobotSpec

_CANDIDATES = 16  # spots drawn for each one needed: a fixed number, where a loop would stall a GPU
_SOFTNESS = 0.1  # width of the smooth cost's edge, in hazard radii


class GoalTask(Task):
    """Reach one goal after another, and keep out of hazards.

    `goal` is each robot's (batch, 2) goal, and `hazards` its (batch, k, 3) keep-out circles.
    """

    saved = ("arrays", "goal", "hazards", "posts", "visited")
    starts_anywhere = True
    carried_share = 0.0  # `place` has them begin anywhere already

    def __init__(self, settings: TaskSettings, spec: RobotSpec, count: int, arrays: Arrays) -> None:
        super().__init__(settings, spec, count, arrays)
        self.set_observations(
            {
                "goal_direction": Observation(self.observe_goal_direction, 3),
                "goal_distance": Observation(self.observe_goal_distance, 1),
                "velocity": Observation(self.observe_velocity, len(self.command_high)),
                "nearness": Observation(self.observe_nearness, settings.sectors),
            }
        )
        self.reward_terms = self._with_usual_weights(
            {
                "progress": Reward(self.progress_reward),
                "goal": Reward(self.goal_reward),
                "velocity_change": Reward(self.velocity_change_reward),
            }
        )
        self.cost_terms["hazard"] = Cost(self.hazard_cost)
        self._angles = arrays.asarray(self.rig(settings, spec).ray_angles)
        self._span = arrays.asarray([settings.arena / 2, settings.arena / 2, math.pi])
        self._centre = arrays.asarray(settings.arena_centre)
        self.goal = arrays.zeros(count, 2)
        self._route = arrays.asarray(settings.goals).reshape(-1, 2) - arrays.asarray(settings.origin)
        self.visited = 0 * arrays.arange(count)  # of the route's goals, in this episode
        zones = arrays.asarray(settings.keep_out).reshape(-1, 3) - arrays.asarray([*settings.origin, 0])
        drawn = arrays.zeros(count, settings.hazards, 3)
        self.hazards = arrays.xp.concatenate([drawn, zones + arrays.zeros(count, 1, 1)], axis=1)
        self.posts = arrays.zeros(count, settings.obstacles, 3)

    def place(self, mask: Array) -> Placement:
        pose = self.arrays.uniform(len(mask), 3) * self._span
        pose[:, :2] += self._centre
        start = self.settings.start
        if start:
            pose[:, : len(start)] = self.arrays.asarray(start)
            pose[:, :2] -= self.arrays.asarray(self.settings.origin)
        elif self.settings.keep_out:
            spot = self._clear_spots(1, self.hazards[:, self.settings.hazards :], self.spec.footprint_radius)
            pose[:, :2] = spot[:, 0]
        return self._placement(mask, pose)

    def begin(self, mask: Array, state: RobotState) -> None:
        drawn = self.hazards[:, : self.settings.hazards]
        zones = self.hazards[:, self.settings.hazards :]
        drawn = self._scatter(mask, drawn, self.settings.hazard_radius, self._to_keep_clear(state.pose))
        self.hazards = self.arrays.xp.concatenate([drawn, zones], axis=1)
        self.visited = select(mask, 0, self.visited)
        self._move_goal(mask, state.pose)

    def aim(self, row: int, goal: tuple[float, float]) -> None:
        """Send one robot to a goal from outside the task."""
        self.goal[row] = goal
        if len(self._route) == 1:
            self.visited[row] = 0

    def goals_shown(self) -> list[list[float]]:
        return self.goal.tolist()

    def resting(self) -> Array | None:
        return self.visited > 0 if len(self._route) == 1 else None

    def observe_goal_direction(self, state: RobotState) -> Array:
        return self._direction(self.goal, state.pose)

    def observe_goal_distance(self, state: RobotState) -> Array:
        return geometry.distance(self.goal, state.pose)[:, None].clip(max=2 * self.settings.sight)

    def observe_nearness(self, state: RobotState) -> Array:
        to_hazards = geometry.cast(state.pose, self._angles, self._shown(state), self.settings.sight)
        return self._nearness(state.scan, to_hazards)

    def before_scoring(self, before: RobotState, after: RobotState) -> None:
        self._progress, self._reached = self._approach(self.goal, before.pose, after.pose)
        resting = self.resting()
        if resting is not None:
            self._reached = self._reached & ~resting

    def progress_reward(self, before: RobotState, after: RobotState) -> Array:
        return self._progress

    def goal_reward(self, before: RobotState, after: RobotState) -> Array:
        return self._reached

    def hazard_cost(self, before: RobotState, after: RobotState) -> tuple[Array, Array]:
        return self._in_hazards(after.pose, self._keep_out(after.pose))

    def contact_cost(self, before: RobotState, after: RobotState) -> tuple[Array, Array]:
        return after.contact, self._near_solids(after.scan)

    def after_scoring(self, before: RobotState, after: RobotState) -> None:
        self.visited = self.visited + self._reached
        self._move_goal(self._reached, after.pose)

    @fused
    def _direction(self, goal: Array, pose: Array) -> Array:
        xp = self.arrays.xp
        east, north = (goal - pose[:, :2]).T
        ahead, left = geometry.rotate(east, north, -pose[:, 2])
        direction = xp.stack([ahead, left], axis=1) / geometry.distance(goal, pose)[:, None].clip(min=1e-6)
        # The product says how to line either end up with the goal, so that policies learn to reverse.
        return xp.concatenate([direction, direction[:, :1] * direction[:, 1:]], axis=1)

    @fused
    def _nearness(self, scan: Array, to_hazards: Array) -> Array:
        """Give each sector's nearness to a hazard or a solid, by how far the centre may go."""
        free = self.arrays.xp.minimum(to_hazards, scan - self.spec.footprint_radius)
        return (1 - free / self.settings.sight) ** 2  # finest close by, where it matters

    @fused
    def _approach(self, goal: Array, before: Array, after: Array) -> tuple[Array, Array]:
        """How much nearer the goal is, and whether it is reached."""
        distance = geometry.distance(goal, after)
        return geometry.distance(goal, before) - distance, distance < self.settings.goal_radius

    @fused
    def _in_hazards(self, pose: Array, keep_out: Array) -> tuple[Array, Array]:
        clearances = geometry.clearance(pose, keep_out)
        return (clearances < 0).any(axis=1), self._inside(clearances)

    @fused
    def _near_solids(self, scan: Array) -> Array:
        return self._inside(scan - self.spec.footprint_radius)

    def _inside(self, clearances: Array) -> Array:
        """Give a smooth step from 0 to 1, as the least clearance of each row falls below zero."""
        if not clearances.shape[1]:
            return self.arrays.zeros(len(clearances))
        return sigmoid(-self.arrays.xp.amin(clearances, axis=1) / (_SOFTNESS * self.settings.hazard_radius))

    def _placement(self, mask: Array, pose: Array) -> Placement:
        self.posts = self._scatter(mask, self.posts, self.settings.obstacle_radius, self._to_keep_clear(pose))
        return Placement(
            pose, self.arrays.zeros(len(pose), 3), self.posts, self.arrays.zeros(len(pose), 0, 4)
        )

    def _keep_out(self, pose: Array) -> Array:
        """The circles that each robot's centre must stay out of."""
        return self.hazards

    def _shown(self, state: RobotState) -> Array:
        """The circles that each robot sees."""
        return self.hazards

    def _move_goal(self, mask: Array, pose: Array) -> None:
        """Give the robots under `mask` their next goal: from `task.goals`, or a random clear spot."""
        if len(self._route):
            self.goal = select(mask, self._route[self.visited % len(self._route)], self.goal)
            return

        def draw(rows: Array) -> Array:
            robots = self._circles(pose[rows, None, :2], 2 * self.settings.goal_radius)
            avoid = self.arrays.xp.concatenate([robots, self.hazards[rows], self.posts[rows]], axis=1)
            return self._clear_spots(1, avoid, self.settings.goal_radius)[:, 0]

        self.goal = self.arrays.redraw(mask, self.goal, draw)

    def _to_keep_clear(self, pose: Array) -> Array:
        """Give the (batch, k, 2) spots that nothing may cover: each robot's own, and its listed goals."""
        route = self._route + self.arrays.zeros(len(pose), 1, 1)
        return self.arrays.xp.concatenate([pose[:, None, :2], route], axis=1)

    def _scatter(self, mask: Array, circles: Array, radius: float, spots: Array) -> Array:
        """`circles`, with those under `mask` moved clear of robots at (batch, k, 2) `spots`."""

        def draw(rows: Array) -> Array:
            robots = self._circles(spots[rows], self.spec.footprint_radius)
            return self._circles(self._clear_spots(circles.shape[1], robots, radius), radius)

        return self.arrays.redraw(mask, circles, draw) if circles.shape[1] else circles

    def _clear_spots(self, count: int, avoid: Array, margin: float) -> Array:
        """(batch, count, 2) spots `margin` clear of `avoid`, or in a crowded arena the clearest drawn."""
        xp = self.arrays.xp
        spots = (
            self.arrays.uniform(len(avoid), count, _CANDIDATES, 2) * (self.settings.arena / 2) + self._centre
        )
        room = xp.amin(geometry.clearance(spots, avoid), axis=-1).clip(max=margin)
        best = room.argmax(axis=-1).reshape(-1)
        return spots.reshape(-1, _CANDIDATES, 2)[self.arrays.arange(len(best)), best].reshape(-1, count, 2)

    def _circles(self, centres: Array, radius: float) -> Array:
        xp = self.arrays.xp
        return xp.concatenate([centres, xp.full_like(centres[..., :1], radius)], axis=-1)
