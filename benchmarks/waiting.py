"""What a user waits for: `run`, in turns with release 2. It needs an idle machine, and the git history.

    python benchmarks/waiting.py [PRESET ...]

Each time is a whole process's, imports and all. Each release scores its own policy on the stand-in.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import WORK, Table, megabytes

ROOT = Path(__file__).parents[1]
RELEASE_2 = "7d53ed5e37df2c9d1053c8d40e9f941ca7b3f294"
SCORES = ("return", "cost", "speed_error", "fall_rate")


def turn(checkout: Path, preset: str, out: Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "sim2real", "run", preset, "--out", out, "--json"]
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    started = time.monotonic()
    peak = 0.0
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.5)
        scores = json.loads(process.communicate()[0])["grounded"]
    figures = {"seconds": round(time.monotonic() - started), "peak_megabytes": round(peak)}
    return figures | {key: round(scores[key], 3) for key in SCORES if key in scores}


def main(*presets: str) -> None:
    table = Table("waiting")
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        release = Path(name)
        archive = subprocess.check_output(["git", "archive", RELEASE_2], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=release, check=True)
        for preset in presets or ("so101", "a1", "demo"):
            for code, checkout in {"now": ROOT, "release 2": release}.items():
                case = {"preset": preset, "code": code}
                if table.lacks(case):
                    table.keep(case, turn(checkout, preset, release / "runs" / preset / code))
                print(table.rows(**case), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
