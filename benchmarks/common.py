"""What the benchmarks share."""

import hashlib
import json
import os
import platform
import shlex
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sim2real.core.files import write_atomically

RESULTS = Path(__file__).with_name("results")
WORK = Path(__file__).parents[1] / "runs" / "benchmarks"
COMMIT = subprocess.getoutput(f"git -C {shlex.quote(str(RESULTS))} rev-parse --short HEAD 2>/dev/null")
"""Empty in a copy that has no history."""


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return f"{os.cpu_count()} × {names[0] if names else platform.processor()}"


def megabytes(pid: int) -> float:
    """The resident memory of a process and its children. Pages that they share count for each."""
    listing = subprocess.run(["ps", "-o", "rss=", "--pid", str(pid), "--ppid", str(pid)], capture_output=True)
    return sum(map(int, listing.stdout.split())) / 1024


def provenance() -> dict[str, str]:
    return {"commit": COMMIT, "hardware": hardware()}


def save(name: str, results: dict[str, Any]) -> None:
    text = json.dumps(provenance() | results, indent=1, ensure_ascii=False)
    write_atomically(RESULTS / f"{name}.json", f"{text}\n".encode())
    print(text)


class Table:
    """Results that take long, kept a line each as they come."""

    def __init__(self, name: str) -> None:
        self._path = RESULTS / f"{name}.jsonl"
        WORK.mkdir(parents=True, exist_ok=True)

    def keep(self, case: dict[str, Any], result: dict[str, Any]) -> None:
        """In place of any earlier result of the case."""
        self.replace(case, [result])

    def fill(self, case: dict[str, Any], measure: Callable[[], dict[str, Any]]) -> None:
        """Measure a case, unless this commit has done so or another process is doing so."""
        name = hashlib.sha256(json.dumps([self._path.stem, case]).encode()).hexdigest()[:16]
        with suppress(Timeout), FileLock(WORK / f"{name}.lock", blocking=False):
            if self.lacks(case):
                self.keep(case, measure())

    def replace(self, case: dict[str, Any], results: list[dict[str, Any]]) -> None:
        """For a case that has several results, which belong together."""
        with FileLock(WORK / f"{self._path.stem}.lock"):
            earlier = self.rows(**case)
            rows = [row for row in self.rows() if row not in earlier]
            rows += [case | provenance() | result for result in results]
            write_atomically(self._path, "".join(f"{json.dumps(row)}\n" for row in rows).encode())

    def lacks(self, case: dict[str, Any]) -> bool:
        """Whether this commit has yet to measure it."""
        return not self.rows(**case, commit=COMMIT)

    def rows(self, **wanted: Any) -> list[dict[str, Any]]:
        rows = map(json.loads, self._path.read_text().splitlines() if self._path.exists() else [])
        return [row for row in rows if wanted.items() <= row.items()]
