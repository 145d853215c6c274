"""Arms with a cube, as simulated drivers whose streams a test can spoil."""

import time
from contextlib import closing, contextmanager

import numpy as np

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan


def on_a_driver(preset, overrides=None, **options):
    real = {
        "backend": "driver",
        "driver": "table_scene:SceneArm",
        "driver_options": {"preset": preset} | options,
    }
    keys = {"real": real, "real.guard.first_contact": False, "sim.workers": 0}
    return sim2real.load_config(preset, keys | (overrides or {}))


@contextmanager
def live(config, grounding=None):
    with closing(embodiment_of(config).loop(Plan(groundings=(grounding,)))) as env:
        yield env


def move(env, *action, steps=1):
    for _ in range(steps):
        step = env.step(np.float32([action]))
    return step


def go_to(env, point, grip, steps):
    """Move a Panda's tool by plain feedback, and give the steps."""
    played = []
    for _ in range(steps):
        way = point - env.task.tool_position(env.state.commands)[0]
        played.append(move(env, *(way / 0.025).clip(-0.7, 0.7), 0, grip))
    return played


class SceneArm:
    """`streams` take the place of what it would read."""

    last = None

    def __init__(self, preset, target=None, keys=None):
        self.arm = sim2real.simulated(sim2real.load_config(preset, keys))
        self.streams = {"target": target}
        self.heights_at_resets = []
        SceneArm.last = self

    def send(self, command):
        self.arm.send(command)

    def advance(self, seconds):
        self.arm.advance(seconds)

    def read(self):
        return self.arm.read() | self.streams

    def reset(self):
        self.heights_at_resets.append(self.tool[2])

    @property
    def tool(self):
        return self.arm._robot.rig.points(self.arm.state.positions)[0, -1]

    @property
    def cube(self):
        return self.arm.state.objects[0, 0, :3]

    def close(self):
        self.arm.close()


class InRealTime:
    def __init__(self, preset, target):
        self._arm = SceneArm(preset, target)
        self._then = time.monotonic()

    def send(self, command):
        self._arm.send(command)

    def read(self):
        now = time.monotonic()
        self._arm.advance(now - self._then)
        self._then = now
        return self._arm.read()

    def close(self):
        self._arm.close()
