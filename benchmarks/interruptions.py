"""Does `sim2real run` end with the same result, however it is interrupted?

    python benchmarks/interruptions.py kills [wheels|arm|legs|race|push|biped]
    unshare --map-root-user --mount python benchmarks/interruptions.py full_disk
    python benchmarks/interruptions.py ray

Each run is small, and has every stage. It is given faults at random moments, is started again until it ends,
and is then compared with one that was left alone. The runs that this commit has finished are kept.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

from common import COMMIT, Table

_TRAINING = {"steps": 24576, "epoch_steps": 512, "minibatch": 128, "envs": 8, "evaluation_episodes": 8}
_SMALL = {"task": {"steps": 60}, "run": {"episodes": 8, "compare": False}, "train": _TRAINING}
_QUICKLY_GROUNDED = {"record": {"seconds": 12}, "grounding": {"method": "physical"}}
_TWO_ROUNDS = _SMALL["run"] | {"rounds": 2}
_WITH_WORKERS = {  # with no posts to hit, planar would compute PyBullet's paths
    "task": _SMALL["task"] | {"obstacles": 2},
    "train": _TRAINING | {"pretrain": {"share": 0.8, "envs": 8}},
}
CONFIGS = {
    "wheels": _SMALL | _WITH_WORKERS | {"extends": "demo"},
    "arm": _SMALL | _QUICKLY_GROUNDED | {"extends": "so101"},
    "legs": _SMALL | _QUICKLY_GROUNDED | {"extends": "a1"},
    "race": _SMALL
    | _QUICKLY_GROUNDED
    | {"extends": "race", "real": {"backend": "standin"}, "run": _TWO_ROUNDS},
    "push": _SMALL | _QUICKLY_GROUNDED | {"extends": "so101-push"},
    "biped": _SMALL | _QUICKLY_GROUNDED | {"extends": "biped"},
}
KILLS = 30  # at least, for each robot
FILLS = 20
RAY_KILLS = 2

_AT_ONE_PLACE = 3  # faults in a row that may leave a run no further on

Fault = Callable[[psutil.Popen], dict[str, int]]


class Run:
    def __init__(self, robot: str, out: Path) -> None:
        config, self._out = out.with_suffix(".yaml"), out
        config.write_text(yaml.safe_dump(CONFIGS[robot]))
        self._command = [sys.executable, "-m", "sim2real", "run", config, "--out", out]

    def start(self, *options: str) -> psutil.Popen:
        return psutil.Popen(
            [*self._command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    @property
    def stage(self) -> tuple[str, str]:
        """The latest round, and the first of its stages that is not done."""
        here = max(self._out.glob("round-*"), default=self._out / "round-1")
        done = {
            "recording": (here / "recording").exists(),
            "grounding": (here / "grounding" / "grounding.pkl").exists(),
            "training": " policy: step" in _read(here / "training" / "train.log"),
            "evaluation": (here / "training" / "evaluation.json").exists(),
        }
        return here.name, next((stage for stage in done if not done[stage]), "report")

    @property
    def rows(self) -> list[str]:
        """Of every training's progress, without the times."""
        tables = sorted(self._out.glob("round-*/training/progress.csv"))
        return [line.rpartition(",")[0] for table in tables for line in _read(table).splitlines()]

    @property
    def result(self) -> tuple[object, ...]:
        policies = [path.read_bytes() for path in sorted(self._out.glob("round-*/training/policy.onnx"))]
        return json.loads((self._out / "results.json").read_text()), policies, self.rows

    def watch(self, process: psutil.Popen) -> Iterator[tuple[tuple[str, str], float]]:
        """Its stage and its processor time, which is the same on a busy machine, until it ends.

        Its imports store nothing, so watching begins once it has written its config.
        """
        config = self._out / "config.yaml"
        began = time.time()
        while process.poll() is None:
            if config.exists() and config.stat().st_mtime > began:
                yield self.stage, sum(process.cpu_times()[:2])
            time.sleep(0.02)
        assert process.returncode == 0, process.stderr.read()


def _read(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def kill(process: psutil.Popen, patience: float = 10) -> dict[str, int]:
    """`kill -9` it alone, and count its descendants, and those that outlive it by `patience` seconds."""
    descendants = process.children(recursive=True)
    process.kill()
    process.wait()
    survivors = [left for left in psutil.wait_procs(descendants, patience)[1] if left.status() != "zombie"]
    for survivor in survivors:
        survivor.kill()
    return {"workers": len(descendants), "orphans": len(survivors)}


def interrupted(run: Run, seconds: dict[tuple[str, str], float], fault: Fault, seed: int) -> dict[str, Any]:
    """To its end. `seconds` is how long each stage takes when it is left alone."""
    chance, by_place, by_stage, seen = random.Random(seed), Counter(), Counter[str](), Counter[str]()

    def ended_by_fault() -> bool:
        process, moments = run.start(), {}
        for stage, now in run.watch(process):
            # Mostly early, so that a stage that resumes is interrupted often.
            moment = moments.setdefault(stage, now + seconds.get(stage, 0) * chance.random() ** 4)
            if now >= moment and by_place[place := (stage, len(run.rows))] < _AT_ONE_PLACE:
                counts = fault(process)
                if process.wait() != 0:
                    seen.update(counts)
                    by_place[place] += 1
                    by_stage[stage[1]] += 1
                return process.wait() != 0
        return False

    while ended_by_fault():
        print(dict(by_stage), dict(seen), file=sys.stderr)
    return {"interruptions": by_stage, **seen}


def at_random(robot: str, out: Path, times: int, fault: Fault, done: list[dict]) -> Iterator[dict[str, Any]]:
    """Runs in `out`, one after another, until `fault` has ended so many processes."""
    whole = Run(robot, out / "whole")
    moments = list(whole.watch(whole.start()))
    ends = dict(moments)
    seconds = dict(zip(ends, np.diff([moments[0][1], *ends.values()]), strict=True))
    while sum(sum(row["interruptions"].values()) for row in done) < times:
        run = Run(robot, out / f"run-{len(done)}")
        row = interrupted(run, seconds, fault, seed=len(done)) | {"identical": run.result == whole.result}
        done = [*done, row]
        yield row


def full_disk(robot: str, work: Path, done: list[dict]) -> Iterator[dict[str, Any]]:
    """On a file system of its own, which something else fills."""
    disk = work / "disk"

    def fill(process: psutil.Popen) -> dict[str, int]:
        with (disk / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
            while True:
                ballast.write(bytes(2**20))
        said = process.stderr.read()
        (disk / "ballast").unlink()
        print(said, file=sys.stderr)
        named = f"No space left on device: '{disk}" in said and "Traceback" not in said
        return {"with_one_clear_message": int(process.wait() == 2 and named)}

    disk.mkdir()
    subprocess.check_call(["mount", "--types", "tmpfs", "--options", "size=64m", "tmpfs", disk])
    try:
        yield from at_random(robot, disk, FILLS, fill, done)
    finally:
        subprocess.check_call(["umount", disk])


def ray(robot: str, work: Path, done: list[dict]) -> Iterator[dict[str, Any]]:
    """Killed while its PyBullet workers are actors of a local Ray."""
    if done:
        return
    whole, run, on_ray = Run(robot, work / "whole"), Run(robot, work / "ray"), "--set=train.ray_address=local"
    whole.start().wait()
    seen = Counter[str]()
    for _ in range(RAY_KILLS):
        process = run.start(on_ray)
        while not any(child.name().startswith("ray::_Robot") for child in process.children(recursive=True)):
            assert process.poll() is None, "it ended without having started an actor"
            time.sleep(0.1)
        seen.update(kill(process, patience=90))  # two of Ray's own agents take a minute to give up
    identical = run.start(on_ray).wait() == 0 and run.result == whole.result
    yield {"interruptions": {"training": RAY_KILLS}, "identical": identical, **seen}


TRIALS = {
    "kills": lambda robot, work, done: at_random(robot, work, KILLS, kill, done),
    "full_disk": full_disk,
    "ray": ray,
}


def main(trial: str, *robots: str) -> None:
    table, shared = Table("interruptions"), set(Path("/dev/shm").iterdir())
    for robot in robots or (CONFIGS if trial == "kills" else ["wheels"]):
        case = {"trial": trial, "robot": robot}
        done = table.rows(**case, commit=COMMIT)
        with tempfile.TemporaryDirectory() as folder:
            for row in TRIALS[trial](robot, Path(folder), done):
                leaked = len(set(Path("/dev/shm").iterdir()) - shared)
                done = [*done, {"run": len(done)} | row | {"shared_memory_left": leaked}]
                table.replace(case, done)


if __name__ == "__main__":
    main(*sys.argv[1:])
