"""Control steps a second on a simulated Python driver, with guard and policy. Run it on an idle machine."""

import statistics
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

from common import save

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import sim2real

from support import ROOT, TINY
from toy_drivers import on_driver

CASES: dict[str, tuple[Any, dict[str, Any]]] = {
    "no lidar": (ROOT / "examples/serial_rover/simulated.yaml", {}),
    "360 beams": ("demo", on_driver("Simulated", "")),
}
EPISODES, STEPS = 10, 300


def steps_per_second(source: Any, overrides: dict[str, Any]) -> dict[str, int]:
    config = sim2real.load_config(source, TINY | overrides | {"task.steps": STEPS})
    with tempfile.TemporaryDirectory() as folder:
        sim2real.train(config, folder)
        stages = {
            "record": lambda: sim2real.record(
                config, tempfile.mkdtemp(dir=folder), EPISODES * STEPS / config.task.rate
            ),
            "evaluate": lambda: sim2real.evaluate(folder, "real", EPISODES, force=True),
        }
        seconds = {name: statistics.median(timeit.repeat(stage, number=1)) for name, stage in stages.items()}
    return {name: round(EPISODES * STEPS / taken) for name, taken in seconds.items()}


if __name__ == "__main__":
    save("drivers", {"steps_per_second": {name: steps_per_second(*case) for name, case in CASES.items()}})
