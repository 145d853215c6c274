"""The hot parts of a grounded step, for 1,024 robots on one thread, under each way to run or compile them.

Each engine runs twice in a fresh process: first with an empty cache, and then with what that left. Warp
needs `pip install warp-lang`. It cannot run array code, so only ray casting was written again for it.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import sim2real
from sim2real.core import fusion, geometry
from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.threads import tuned_numpy
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.grounding.grounded import GroundedRobot
from sim2real.wheeled.grounding.inverse import InverseModel
from sim2real.wheeled.simulators.planar import PlanarRobot

from common import save
from speed import GROUNDING, prepare_grounding

ROBOTS, SIGHT = 1024, 3.0
SCENES = {"16 rays, 8 circles": (16, 8), "54 rays, 300 circles": (54, 300)}
ENGINES = ("numpy", "numba", "torch", "torch.compile", "warp")
CACHES = ("NUMBA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "WARP_CACHE_PATH")

Parts = dict[str, Callable[[], Any]]


def scene(rays: int, circles: int) -> list[np.ndarray]:
    """Poses, angles and circles, in a room of 10 m."""
    uniform = np.random.default_rng(0).uniform
    posts = uniform((-5, -5, 0.05), (5, 5, 0.1), (ROBOTS, circles, 3))
    return [each.astype(np.float32) for each in (uniform(-3, 3, (ROBOTS, 3)), geometry.fan(rays), posts)]


def array_parts(arrays: Arrays) -> Parts:
    config = sim2real.load_config("demo")
    wheeled, fit = embodiment_of(config), load_grounding(config, GROUNDING).forward
    planar, command = PlanarRobot(wheeled.rig, ROBOTS, arrays), arrays.uniform(ROBOTS, 2)
    grounded = GroundedRobot(planar, fit, None, stochastic=False)
    inverse = InverseModel(wheeled.simulation.simulators.inverse("planar"), wheeled.rig.drive, arrays)
    grounded.start()
    state = grounded.step(command)
    casts = {
        name: partial(geometry.cast, *map(arrays.asarray, scene(*size)), SIGHT)
        for name, size in SCENES.items()
    }
    return casts | {
        "forward model": lambda: grounded.forward.predict(grounded.history, state.velocity),
        "inverse model": lambda: inverse.command(state.velocity, state),
        "planar step": lambda: planar.step(command),
    }


def warp_parts() -> Parts:
    import warp as wp

    @wp.kernel
    def cast(
        pose: wp.array(dtype=wp.vec3),
        angles: wp.array(dtype=float),
        circles: wp.array2d(dtype=wp.vec3),
        ranges: wp.array2d(dtype=float),
    ) -> None:
        robot, ray = wp.tid()
        heading = pose[robot][2] + angles[ray]
        cos, sin, nearest = wp.cos(heading), wp.sin(heading), float(SIGHT)
        for number in range(circles.shape[1]):
            offset = circles[robot, number] - wp.vec3(pose[robot][0], pose[robot][1], 0.0)
            along, beside = offset[0] * cos + offset[1] * sin, offset[1] * cos - offset[0] * sin
            if wp.abs(beside) < offset[2] and along > 0.0:
                nearest = wp.min(nearest, along - wp.sqrt(offset[2] * offset[2] - beside * beside))
        ranges[robot, ray] = nearest

    def launcher(rays: int, circles: int) -> Callable[[], Any]:
        inputs = map(partial(wp.array, device="cpu"), scene(rays, circles), (wp.vec3, float, wp.vec3))
        ranges = wp.zeros((ROBOTS, rays), dtype=float, device="cpu")
        return partial(wp.launch, cast, ranges.shape, [*inputs, ranges], device="cpu")

    return {name: launcher(*size) for name, size in SCENES.items()}


def parts_of(engine: str) -> Parts:
    if engine == "warp":
        return warp_parts()
    has_numba, fusion._has_numba = fusion._has_numba, lambda: False  # so that setting up compiles nothing
    parts = array_parts(DeviceArrays("cpu") if "torch" in engine else Arrays())
    if engine == "numba":
        fusion._has_numba = has_numba
    if engine == "torch.compile":
        import torch

        return {name: torch.compile(part) for name, part in parts.items()}
    return parts


def measure(engine: str) -> dict[str, Any]:
    with tuned_numpy():
        parts, started = parts_of(engine), time.monotonic()
        for part in 3 * list(parts.values()):
            part()
        starting = round(time.monotonic() - started, 1)
        times = {name: round(100 * min(timeit.repeat(part, number=10)), 3) for name, part in parts.items()}
    return {"starting_seconds": starting, "milliseconds": times}


def in_fresh_processes(engine: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | dict.fromkeys(CACHES, cache) | {"OMP_NUM_THREADS": "1"}
        run = partial(subprocess.check_output, [sys.executable, __file__, engine], env=environment)
        first, second = (json.loads(run().splitlines()[-1]) for _ in range(2))
    return {"compiling_seconds": first["starting_seconds"]} | second


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(measure(sys.argv[1])))
    else:
        prepare_grounding()
        save("compile", {engine: in_fresh_processes(engine) for engine in ENGINES})
