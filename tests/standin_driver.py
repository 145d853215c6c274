"""The stand-in as a driver, in a walled room with posts; and commands that try to crash it."""

import numpy as np

import sim2real
from sim2real.control.live_robot import LiveRobot
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.standins.wheeled.robot import StandinRobot
from sim2real.wheeled.rig import Placement, Rig

from support import ROOT


class Room:
    """The newest is `Room.last`. A `change` of `real.standin` keys begins after `unchanged_for` seconds."""

    last = None

    def __init__(self, config, side, posts=(), start=(0, 0, 0), seed=0, change=None, unchanged_for=0):
        config = sim2real.config.Config.model_validate(config)
        self.spec, self.side, self.posts = config.spec, side, np.reshape(posts, (-1, 3))
        corners = side / 2 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
        walls = np.hstack([corners, np.roll(corners, 1, axis=0)])
        rig = Rig(config.spec, 1 / config.task.rate, (), len(self.posts), 4)
        self._settings = config.real.standin
        self._robot = StandinRobot(rig, 1, self._settings, lidar=bool(config.real.topics.scan))
        self._robot.arrays.seed(seed)
        self._robot.traffic = {"commands": [], "poses": [], "scans": []}
        self._robot.start(Placement(np.array([start]), np.zeros((1, 3)), self.posts[None], walls[None]))
        self._command, self._change, self._unchanged_for = np.zeros(len(rig.channels)), change, unchanged_for
        self.seconds, self.path, self.touched = 0.0, [start], False
        Room.last = self

    def send(self, command):
        self._command = command

    def advance(self, seconds):
        (body,) = self._robot.bodies
        if self._change and self.seconds >= self._unchanged_for:
            body._settings, self._change = self._settings.model_copy(update=self._change), None
            body._model.geom_friction[:, 0] *= body._settings.friction / self._settings.friction
        self.touched |= bool(self._robot.step(self._command[None]).contact[0])
        self.seconds += seconds
        self.path.append(body._true_pose())

    def read(self):
        traffic = self._robot.traffic
        samples = {"pose": self._robot.state.pose[0]}
        if traffic["scans"]:
            samples["scan"] = traffic["scans"][-1][5:]
        for rows in traffic.values():
            rows.clear()
        return samples

    def close(self):
        pass

    def least_gap(self):
        """Between the body's outline and any wall or post, over the whole path (m)."""
        x, y, yaw = np.array(self.path).T
        corners = np.array([complex(*corner) for corner in self.spec.footprint])
        if len(corners):
            outline = np.linspace(corners, np.roll(corners, 1), 30).ravel()
        else:
            outline = self.spec.footprint_radius * np.exp(1j * np.linspace(0, 2 * np.pi, 120))
        points = ((x + 1j * y)[:, None] + np.exp(1j * yaw)[:, None] * outline).ravel()
        to_walls = self.side / 2 - max(abs(points.real).max(), abs(points.imag).max())
        return min(
            [to_walls, *(abs(points - complex(px, py)).min() - radius for px, py, radius in self.posts)]
        )


def in_room(config, **options):
    """Overrides."""
    options["config"] = config.model_dump(mode="json")
    real = {"backend": "driver", "driver": "standin_driver:Room", "driver_folder": str(ROOT / "tests")}
    return {"real": real | {"driver_options": options}}


def guarded(config, **options):
    robot = embodiment_of(sim2real.load_config(config, in_room(config, **options))).real_robot()
    assert isinstance(robot, LiveRobot)
    return robot


def hostile_episode(config, seed, seconds=20):
    """Full speed at whatever is near, forwards, backwards and on arcs. Gives the room that it happened in.

    Posts begin where the lidar can see them. One that it never saw would be met, at a creep.
    """
    random, spec = np.random.default_rng(seed), config.spec
    reach = max([spec.footprint_radius, *(np.hypot(*corner) for corner in spec.footprint)])
    side = random.uniform(1, 2) * max(8 * reach, 2.5 * spec.max_speed)
    start = np.array([*random.uniform(-1, 1, 2) * (side / 2 - 2.5 * reach), random.uniform(-np.pi, np.pi)])
    posts = []
    while len(posts) < 4:
        post = np.array([*random.uniform(-side / 2, side / 2, 2), random.uniform(0.05, 0.15)])
        offset = complex(*(post[:2] - start[:2])) * np.exp(-1j * start[2]) - complex(*spec.lidar.mount[:2])
        in_view = abs(np.angle(offset * np.exp(-1j * spec.lidar.mount[2]))) <= spec.lidar.field_of_view / 2
        if in_view and abs(offset) > 2.5 * reach + post[2]:
            posts.append(post.tolist())
    config = sim2real.load_config(config, {"real.guard.geofence": None})
    robot = guarded(config, side=side, posts=posts, start=start.tolist(), seed=seed)
    try:
        robot.start()
        room = Room.last
        while room.seconds < seconds:
            way, target = random.choice([1, 1, -1]), random.choice(len(posts) + 4)
            fixed = spec.kinematics.limits * random.choice(
                [-1, -0.5, -0.2, 0, 0, 0.2, 0.5, 1], len(spec.kinematics.limits)
            )
            for _ in range(round(random.uniform(1, 6) * config.task.rate)):
                command = np.array([way * spec.max_speed, *fixed[1:]])
                if target < len(posts):
                    x, y, yaw = room.path[-1]
                    bearing = np.angle(
                        way * complex(posts[target][0] - x, posts[target][1] - y) * np.exp(-1j * yaw)
                    )
                    command[1:] = 0
                    command[-1] = (
                        spec.kinematics.limits[-1]
                        * np.clip(bearing, -1, 1)
                        * (way if spec.kinematics.steered_wheels else 1)
                    )
                robot.step(command[None])
    finally:
        robot.close()
    return room
