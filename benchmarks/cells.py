"""The cells of a benchmark that goes through the public commands: a robot, a method and a seed each."""

import json
import os
import re
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import yaml

from common import COMMIT, WORK, Table

HERE = Path(__file__).parent.absolute()


class Cell(NamedTuple):
    robot: str
    """Its name, and after a colon any variant."""
    method: str
    seed: int


class Run(ABC):
    """One cell's commands. Each keeps what it printed, and is not run twice."""

    benchmark: ClassVar[str]

    def __init__(self, cell: Cell, robots: Path) -> None:
        """`robots` is the folder of other people's robots."""
        self._cell = cell
        self._robots = robots
        self._folder = self._folder_of(cell.method)

    @classmethod
    def fill(cls, cells: Iterable[Cell], pattern: str, *folders: str) -> None:
        """Measure the cells whose names, `robot method seed`, match the pattern."""
        for cell in cells:
            if re.search(pattern, " ".join(map(str, cell))):
                run = cls(cell, *(Path(folder).absolute() for folder in folders))
                Table(cls.benchmark).fill(cell._asdict(), run.measure)

    def measure(self) -> dict[str, Any]:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "robot.yaml").write_text(yaml.safe_dump(self._config()))
        return self.result()

    @abstractmethod
    def result(self) -> dict[str, Any]: ...

    @abstractmethod
    def _config(self) -> dict[str, Any]: ...

    def _folder_of(self, method: str) -> Path:
        """That of the cell with this robot and seed."""
        robot = self._cell.robot.replace(":", "-")
        return WORK / self.benchmark / COMMIT / f"{robot}-{method}-{self._cell.seed}"

    def _record(self, log: str, *flags: str) -> None:
        if not (self._folder / f"{log}.json").exists():  # `record` would add to an unfinished one
            shutil.rmtree(self._folder / log, ignore_errors=True)
        self._step(log, "record", "robot.yaml", f"--out={log}", "--seconds=60", "--yes", *flags)

    def _train(self, name: str, *logs: str, start_from: str | None = None) -> str:
        grounding = f"{name}-grounding"
        self._step(grounding, "ground", "robot.yaml", f"--out={grounding}", *logs)
        flags = [f"--start-from={start_from}"] if start_from else []
        self._step(name, "train", "robot.yaml", f"--grounding={grounding}", f"--out={name}", *flags)
        return name

    def _step(self, name: str, *words: str) -> dict[str, Any]:
        kept = self._folder / f"{name}.json"
        if not kept.exists():
            command = [sys.executable, "-m", "sim2real", *words, "--json"]
            one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
            with (self._folder / "log.txt").open("a") as log:
                printed = subprocess.check_output(command, cwd=self._folder, env=one_thread, stderr=log)
            kept.write_bytes(printed)
        return json.loads(kept.read_text())
