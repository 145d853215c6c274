"""How well and how fast a webcam finds a 4 cm cube at half a metre, in rendered images.

    python benchmarks/camera.py

Each camera is first calibrated on the marker of an SO-101 that follows smooth signals, as in a recording.
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.scene import markers
from sim2real.jointed.scene.camera import located

from common import save

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rendering import box
from watched_arm import calibrated, webcam

RIG = embodiment_of(sim2real.load_config("so101-push")).rig
IMAGES = 100
CONDITIONS = {
    "sharp": {},
    "out of focus": {"blur": 1.8},
    "smeared": {"smear": 7},
    "half hidden": {"hidden": True},
    "lifted": {"height": 0.05},
}


def errors(lens, camera, hidden=False, height=0.0, **faults) -> dict[str, float]:  # noqa: ANN001, ANN003
    misses = []
    seconds = []
    for _ in range(IMAGES):
        centre = np.append(lens.random.uniform([0.2, -0.1], [0.32, 0.1]), 0.02 + height)
        turn = Rotation.from_euler("z", lens.random.uniform(0, 2 * np.pi)).as_matrix()
        quads = box(centre, turn, np.full(3, 0.02), first_marker=2, scale=0.96)
        if hidden:  # by a bar, such as a finger, across the top of it
            way = lens.position - centre
            quads += box(
                centre + 0.15 * way + [0, 0, 0.02], np.eye(3), np.array([0.04, 0.04, 0.004]) / [4, 1, 1]
            )
        image = lens.photograph(quads, **faults)
        began = time.process_time()
        found = located(camera, markers.find(image), RIG)
        seconds.append(time.process_time() - began)
        misses += [np.linalg.norm(found[0][:3] - centre)] if 0 in found else []
    median, high = 1000 * np.quantile(misses or [np.nan], [0.5, 0.95])
    return {
        "found": len(misses) / IMAGES,
        "median_mm": median,
        "95%_mm": high,
        "images_a_second": 1 / np.mean(seconds),
    }


def main() -> None:
    results = {}
    for size in ((1280, 720), (640, 480)):
        lens = webcam(size)
        camera = calibrated(RIG, lens, lag=0.1, scale=0.96)
        results["{} × {}".format(*size)] = {
            "camera_off_by_mm": 1000 * np.linalg.norm(camera.pose[:3] - lens.position),
            "lag": camera.lag,
            "scale": camera.scale,
        } | {name: errors(lens, camera, **faults) for name, faults in CONDITIONS.items()}
    save("camera", results)


if __name__ == "__main__":
    main()
