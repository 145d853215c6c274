"""The demo's time, result and peak memory; and training's memory over ten times the steps.

`python benchmarks/demo.py memory` runs only the latter, which needs no idle machine. Linux only.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import megabytes, save
from speed import GROUNDING, prepare_grounding

CLI = str(Path(sys.executable).with_name("sim2real"))


def measure(*arguments: str, out: Path | None = None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        started, peak = time.monotonic(), 0.0
        command = [CLI, *arguments, "--out", out or folder, "--json"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.5)
        result = json.loads(process.communicate()[0])
    result.pop("report", None)  # a path on this machine
    return {"seconds": round(time.monotonic() - started), "peak_megabytes": round(peak)} | result


def help_seconds() -> float:
    started = time.monotonic()
    subprocess.run([CLI, "--help"], capture_output=True, check=True)
    return round(time.monotonic() - started, 3)


if __name__ == "__main__":
    if sys.argv[1:] != ["memory"]:
        save("demo", {"help_seconds": sorted(help_seconds() for _ in range(9))[4]} | measure("run", "demo"))
    else:
        prepare_grounding()
        train = "train", "demo", "--grounding", str(GROUNDING), "--set"
        peaks = {
            steps: measure(*train, f"train.steps={steps}")["peak_megabytes"]
            for steps in (3_000_000, 30_000_000)
        }
        save("memory", {"peak_megabytes_by_steps": peaks})
