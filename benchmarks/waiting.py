"""What a user waits for: the time, memory and score of `run`. It needs an idle machine.

    python benchmarks/waiting.py [PRESET ...]

Each time is a whole process's, imports and all.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import WORK, Table, megabytes

SCORES = ("return", "cost", "speed_error", "fall_rate")


def measure(preset: str, out: Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "sim2real", "run", preset, "--out", out, "--json"]
    started = time.monotonic()
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.5)
        scores = json.loads(process.communicate()[0])["grounded"]
    figures = {"seconds": round(time.monotonic() - started), "peak_megabytes": round(peak)}
    return figures | {key: round(scores[key], 3) for key in SCORES if key in scores}


def main(*presets: str) -> None:
    table = Table("waiting")
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        for preset in presets or ("so101", "a1", "demo"):
            case = {"preset": preset}
            if table.lacks(case):
                table.keep(case, measure(preset, Path(folder, preset)))
            print(table.rows(**case), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
