"""What a user waits for, beside release 1. Run it on an idle machine, in a clone with its history.

Each time is a whole process's, imports and all. The two take turns, a seed at a time, and each grounds the
same minute of the demo's stand-in. Today's code scores both of their policies on that stand-in.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sim2real

from common import save

ROOT = Path(__file__).parents[1]
RELEASE_1 = "636b888ddccb52a5aeac154440c6872190ad9167"
SEEDS = 3


def seconds(checkout: Path, *arguments: object) -> float:
    command, started = [sys.executable, "-m", "sim2real", *map(str, arguments)], time.monotonic()
    subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(checkout / "src")}, capture_output=True, check=True
    )
    return time.monotonic() - started


@contextmanager
def one_core_taken() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            yield
        finally:
            busy.kill()


def turn(checkout: Path, log: Path, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        grounding = seconds(checkout, "ground", "demo", "--log", log, "--out", folder / "grounding")
        train = "train", "demo", "--grounding", folder / "grounding", "--set", f"seed={seed}"
        planar = *train, "--set", "sim.backend=planar"
        figures = {
            "log_to_policy_seconds": grounding + seconds(checkout, *train, "--out", folder / "usual"),
            "planar_seconds": seconds(checkout, *planar, "--out", folder / "planar"),
        }
        with one_core_taken():
            figures["planar_seconds_with_a_core_taken"] = seconds(checkout, *planar, "--out", folder / "busy")
        scores = sim2real.evaluate(folder / "planar", "real")
    return figures | {"return": scores["return"], "cost": scores["cost"]}


def main() -> None:
    results: dict[str, Any] = {"release 1": defaultdict(list), "now": defaultdict(list)}
    with tempfile.TemporaryDirectory() as name:
        release, log = Path(name), Path(name) / "log"
        archive = subprocess.check_output(["git", "archive", RELEASE_1], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=release, check=True)
        seconds(release, "record", "demo", "--seconds", 60, "--out", log)
        for seed in range(SEEDS):
            for figures, checkout in zip(results.values(), (release, ROOT), strict=True):
                for key, figure in turn(checkout, log, seed).items():
                    figures[key].append(round(figure, 1))
                print(dict(figures), file=sys.stderr)
    before, now = (statistics.median(figures["planar_seconds"]) for figures in results.values())
    save("waiting", {"planar_speed_up": round(before / now, 2)} | results)


if __name__ == "__main__":
    main()
