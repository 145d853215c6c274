"""The other person's car, with a record of every drive that it makes, and not only of its last."""

import json
import sys
from pathlib import Path
from typing import Any


class Car:
    def __init__(self, robots: str, **options: Any) -> None:
        sys.path.append(f"{robots}/car")
        import track_car

        self._car = track_car.Car(**options)

    def send(self, command: Any) -> None:
        self._car.send(command)

    def read(self) -> dict[str, Any]:
        return self._car.read()

    def advance(self, seconds: float) -> None:
        self._car.advance(seconds)

    def reset(self) -> None:
        self._car.reset()

    def close(self) -> None:
        car = self._car
        car.close()
        with Path("drives.jsonl").open("a") as drives:
            print(json.dumps({"seconds": car.time, "laps": car.laps, "crashes": car.crashes}), file=drives)
