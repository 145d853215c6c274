"""A sampling controller to set beside the policy: MPPI (Williams and others, 2016).

As in Nav2's, its model is ideal kinematics under limits on acceleration, and its critics are for obstacles,
for keeping to the route, for following it, and for driving forwards. It has the policy's planner and costmap.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from sim2real.control.task_env import TaskEnv
from sim2real.core.playing import Player
from sim2real.tasks.navigate.route import points_along

_SAMPLES, _TEMPERATURE = 1000, 0.3
_ACCELERATION = np.array([3.0, 3.5])  # Nav2's defaults (m/s², rad/s²)
_COLLISION = 1e4


@dataclass(frozen=True)
class Tuning:
    top_speed: float = 1.0
    top_turn: float = 1.9
    horizon: float = 2.8
    noise: float = 0.2
    """Of speed (m/s); twice that, of yaw rate (rad/s)."""
    obstacles: float = 4.0
    alignment: float = 14.0
    following: float = 5.0


class Mppi:
    def __init__(self, env: TaskEnv, tuning: Tuning) -> None:
        self._env, self._tuning, self._period = env, tuning, env.robot.rig.period
        self._random = np.random.default_rng(0)
        self._plan = np.zeros((round(tuning.horizon / self._period), 2))
        self._least, self._most = [-0.1, -tuning.top_turn], [tuning.top_speed, tuning.top_turn]

    @property
    def player(self) -> Player:
        return Player(lambda _: self._env.action_for(self._command()[None]), lambda _: self._plan.fill(0))

    def _command(self) -> np.ndarray:
        if self._env.task.guide.navigator.route is None:
            self._plan.fill(0)
            return np.zeros(2, np.float32)
        noise = (
            self._tuning.noise
            * np.array([1, 2])
            * self._random.standard_normal((_SAMPLES, *self._plan.shape))
        )
        commands = (self._plan + noise).clip(self._least, self._most)
        costs = self._costs(*self._rolled_out(commands))
        weights = np.exp((costs.min() - costs) / _TEMPERATURE)
        plan = np.average(commands, axis=0, weights=weights)
        self._plan[:-1], self._plan[-1] = plan[1:], plan[-1]
        return np.float32(plan[0])

    def _rolled_out(self, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Positions and headings, as complex numbers, and speeds. It starts from the measured velocity."""
        (x, y, yaw), velocity = self._env.state.pose[0], self._env.state.velocity[0, ::2]
        velocities, most = np.zeros_like(commands), _ACCELERATION * self._period
        for step in range(commands.shape[1]):
            velocity = velocities[:, step] = velocity + (commands[:, step] - velocity).clip(-most, most)
        speeds, yaw_rates = np.moveaxis(velocities, 2, 0)
        headings = np.exp(1j * (yaw + self._period * (yaw_rates.cumsum(axis=1) - yaw_rates / 2)))
        return complex(x, y) + self._period * (speeds * headings).cumsum(axis=1), headings, speeds

    def _costs(self, positions: np.ndarray, headings: np.ndarray, speeds: np.ndarray) -> np.ndarray:
        tuning, task = self._tuning, self._env.task
        gaps = self._gaps(positions, headings)
        costs = _COLLISION * (gaps < 0.02).mean(axis=1) + tuning.obstacles * np.exp(-gaps / 0.12).clip(
            max=1
        ).mean(axis=1)

        route, gone = task.guide.navigator.route, self._period * abs(speeds).cumsum(axis=1)
        costs += tuning.alignment * abs(positions - points_along(route, gone)).mean(axis=1)
        costs += tuning.following * abs(positions[:, -1] - points_along(route, gone[:, -1].max() + 0.5))
        way = points_along(route, gone[:, 9] + 0.4) - positions[:, 9]
        costs += 2 * (abs(np.angle(way / headings[:, 9])) - 0.5).clip(min=0)
        return costs + 5 * self._period * (-speeds).clip(min=0).sum(axis=1)

    def _gaps(self, positions: np.ndarray, headings: np.ndarray) -> np.ndarray:
        """From the footprint's outline to the nearest obstacle."""
        task = self._env.task
        costmap = task.guide.navigator.planner.costmap
        window = costmap.around(complex(*self._env.state.pose[0, :2]))
        clearance, corner = costmap.clearance(window).clip(max=10), costmap.centres(window)[0, 0]
        length, width = np.max(task.spec.footprint, axis=0)
        # Three discs cover the rectangle.
        radius, offsets = np.hypot(length / 3, width), 2 / 3 * length * np.arange(-1, 2)
        cells = (positions[..., None] + headings[..., None] * offsets - corner) / costmap.cell
        return (
            map_coordinates(clearance, [cells.real, cells.imag], order=1, mode="nearest").min(axis=2) - radius
        )
