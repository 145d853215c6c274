"""What the benchmarks share."""

import json
import os
import platform
from pathlib import Path
from typing import Any

from sim2real.core.files import write_atomically

RESULTS = Path(__file__).with_name("results")
WORK = Path(__file__).parents[1] / "runs" / "benchmarks"


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return f"{os.cpu_count()} × {names[0] if names else platform.processor()}"


def save(name: str, results: dict[str, Any]) -> None:
    text = json.dumps({"hardware": hardware()} | results, indent=1, ensure_ascii=False)
    write_atomically(RESULTS / f"{name}.json", f"{text}\n".encode())
    print(text)
