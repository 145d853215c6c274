"""The other person's car, with a record of every drive that it makes, and faults on demand."""

import json
import math
import sys
from pathlib import Path
from typing import Any

FAULTS = {
    "e-stop": lambda reading, last: reading | {"e_stop": True},
    "silent pose": lambda reading, last: {"scan": reading["scan"]},
    "frozen pose": lambda reading, last: reading | {"pose": last["pose"]},
    "silent scan": lambda reading, last: {"pose": reading["pose"]},
    "frozen scan": lambda reading, last: reading | {"scan": last["scan"]},
}
"""What it reads, given a true reading and the last one before the fault."""


class Car:
    def __init__(self, robots: str, fault: str = "", at: float = math.inf, **options: Any) -> None:
        """The `fault`, one of `FAULTS`, begins `at` that time."""
        sys.path.append(f"{robots}/car")
        import track_car

        self._car = track_car.Car(**options)
        self._fault = fault
        self._at = at
        self._last: dict[str, Any] = {}

    def send(self, command: Any) -> None:
        self._car.send(command)

    def read(self) -> dict[str, Any]:
        reading = self._car.read()
        if self._car.time < self._at:
            self._last = reading
            return reading
        return FAULTS[self._fault](reading, self._last)

    def advance(self, seconds: float) -> None:
        self._car.advance(seconds)

    def reset(self) -> None:
        self._car.reset()

    def close(self) -> None:
        car = self._car
        car.close()
        with Path("drives.jsonl").open("a") as drives:
            print(json.dumps({"seconds": car.time, "laps": car.laps, "crashes": car.crashes}), file=drives)
