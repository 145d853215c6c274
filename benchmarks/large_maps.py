"""What a training of `navigate` costs on large maps, and how its goals are spread over them.

Each figure comes from a fresh process, and times are the processor's. Name maps to run only those.
"""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.tasks.worlds.grids import read_grid

from common import save

STEPS = 400_000
FREE, UNKNOWN, SOLID = 254, 205, 0
NEAR = 5.0  # metres from a goal


def office(side: float) -> np.ndarray:
    """Rooms of 10 m with doors, at 5 cm a cell."""
    cells = np.arange(round(side / 0.05))
    is_wall = cells % 200 < 3
    is_door = abs(cells % 200 - 100) < 15
    is_solid = np.outer(is_wall, ~is_door) | np.outer(~is_door, is_wall)
    return np.pad(np.where(is_solid, SOLID, FREE)[3:-3, 3:-3], 3, constant_values=SOLID).astype(np.uint8)


def warehouse() -> np.ndarray:
    """An L of 90 m by 60 m with rows of racks, which lies askew in its picture, amid unknown space."""
    y, x = np.mgrid[:1200, :1800] * 0.05
    is_rack = (y % 4 > 2.8) & (x % 15 > 3)
    shades = np.where(is_rack | ((x > 50) & (y > 30)), UNKNOWN, FREE).astype(np.uint8)
    shades = ndimage.rotate(np.pad(shades, 9, constant_values=UNKNOWN), 23, order=0, cval=UNKNOWN)
    shades[ndimage.binary_dilation(shades == FREE, iterations=2) & (shades != FREE)] = SOLID
    return shades


def ragged(shades: np.ndarray) -> np.ndarray:
    """As SLAM draws it: rough walls, and a speck in every 2 m²."""
    chance = np.where(ndimage.binary_dilation(shades == SOLID), 0.2, 1 / 800)
    return np.where(np.random.default_rng(0).random(shades.shape) < chance, SOLID, shades).astype(np.uint8)


MAPS = {
    "office, 63 m": partial(office, 63.25),
    "office, 63 m, ragged": lambda: ragged(office(63.25)),
    "office, 170 m": partial(office, 170),
    "office, 170 m, ragged": lambda: ragged(office(170)),
    "warehouse, ragged": lambda: ragged(warehouse()),
}


def write_map(name: str, folder: Path) -> Path:
    Image.fromarray(MAPS[name]()).save(folder / "map.png")
    path = folder / "map.yaml"
    path.write_text("image: map.png\nresolution: 0.05\norigin: [0, 0, 0]\nfree_thresh: 0.196\n")
    return path


def measure(path: Path) -> dict[str, float]:
    keys = {"task.map": path, "train.steps": STEPS, "train.evaluation_episodes": 2, "device": "cpu"}
    config = sim2real.load_config("navigate", keys)
    started = time.process_time()
    with closing(embodiment_of(config).in_training.sim_env("planar", 1, None)) as env:
        goals = env.task.guide._table.goals
    prepared = time.process_time()
    steps = sim2real.train(config, path.parent / "training")["steps"]
    trained = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    grid = read_grid(path)
    floor = grid.to_world(10 * np.argwhere(grid.free[::10, ::10])[:, ::-1])
    return {
        "seconds_to_prepare": round(prepared - started, 1),
        "steps_per_second": round(steps / (trained - prepared)),
        "peak_megabytes": round(peak),
        "backup_megabytes": round((path.parent / "training/backup.pkl").stat().st_size / 2**20, 1),
        "goals": len(goals),
        "share_near_a_goal": round(float(np.mean(KDTree(goals).query(floor)[0] < NEAR)), 3),
    }


def main(names: list[str]) -> None:
    results = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as apart:
        for name in names or MAPS:
            with tempfile.TemporaryDirectory() as folder:
                path = apart.submit(write_map, name, Path(folder)).result()
                results[name] = apart.submit(measure, path).result()
            print(name, json.dumps(results[name]), flush=True)
    if not names:
        save("large_maps", results)


if __name__ == "__main__":
    main(sys.argv[1:])
