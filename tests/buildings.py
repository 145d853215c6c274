"""Small ROS maps to navigate, and a plain controller that follows a route."""

from contextlib import closing

import numpy as np
from PIL import Image

import sim2real
from sim2real.core.playing import Player, play
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.environments import env_on

RESOLUTION = 0.05
GENTLE = {"task.max_speed": 0.6, "task.max_turn": 1.2, "task.training_worlds": 8, "task.people": 0}


def write_map(path, *solids, size=(8, 6), walled=True):
    """Each of `solids` is a box's least x and y, and its greatest. The origin is the lower left corner."""
    free = np.full([round(side / RESOLUTION) for side in size[::-1]], not walled)
    free[2:-2, 2:-2] = True
    for box in solids:
        left, bottom, right, top = np.round(np.divide(box, RESOLUTION)).astype(int)
        free[bottom:top, left:right] = False
    Image.fromarray(np.uint8(254 * free[::-1])).save(path.with_suffix(".pgm"))
    path.write_text(
        f"image: {path.stem}.pgm\nresolution: {RESOLUTION}\norigin: [0, 0, 0]\nfree_thresh: 0.196\n"
    )
    return path


def pursuit(observation):
    """Turns to the route's first point, and drives on once it faces that."""
    bearing = np.arctan2(observation[:, 3], observation[:, 0])
    return np.float32([(1 - 2 * abs(bearing)).clip(0, 0.8), (1.5 * bearing).clip(-1, 1)]).T


def trips(overrides, on="sim", count=1, act=pursuit):
    config = sim2real.load_config("navigate", GENTLE | overrides)
    with closing(env_on(embodiment_of(config), on, 1, None)) as env:
        play(env, Player(act, lambda rows: None), count, seed=0)
        return env.task.guide.trips
