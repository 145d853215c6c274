"""`make gpu-check`: the tests of devices, and then the speed of wheels and joints, on a GPU or else the CPU.

It needs neither PyBullet nor ROS. The A1's model comes with PyBullet, so without it only the arm is timed.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sim2real.core.devices import choose_device, gpu_in_words
from sim2real.pipeline.self_test import self_test

from common import save

ROOT = Path(__file__).parents[1]
TESTS = ("tests/pipeline/test_devices.py", "tests/learning/test_capture.py")
SCORES = ("return", "cost", "speed_error", "fall_rate")


def joints(preset: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "sim2real", "run", preset, "--out", folder, "--json"]
        started = time.monotonic()
        scores = json.loads(subprocess.check_output(command))["grounded"]
        seconds = time.monotonic() - started
        tables = sorted(Path(folder).glob("round-*/training/progress.csv"))
        ends = [list(csv.DictReader(table.read_text().splitlines()))[-1] for table in tables]
    training = sum(float(end["seconds"]) for end in ends)
    return {
        "seconds": round(seconds),
        "training_seconds": round(training),
        "steps_per_second": round(sum(int(end["steps"]) for end in ends) / training),
    } | {key: round(scores[key], 3) for key in SCORES if key in scores}


def main() -> int:
    started = time.monotonic()
    device = choose_device("auto")
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", *TESTS], cwd=ROOT, check=False)
    results = {
        "gpu": gpu_in_words() if device == "cuda" else None,
        "tests_passed": tests.returncode == 0,
        "wheels": {"steps_per_second": round(self_test(device, seconds=5)["steps_per_second"])},
        "so101": joints("so101"),
        "a1": joints("a1") if find_spec("pybullet_data") else None,
    }
    save(f"gpu_check_{device}", results | {"seconds": round(time.monotonic() - started)})
    return tests.returncode


if __name__ == "__main__":
    sys.exit(main())
