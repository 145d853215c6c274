"""The stand-in's lidar: slow, late, noisy and patchy, and blind inside its least range."""

import numpy as np

from sim2real.core.state import Stateful
from sim2real.wheeled.dimensions import Lidar
from sim2real.wheeled.settings import StandinSettings


class FaultyLidar(Stateful):
    saved = ("due", "in_transit")

    def __init__(self, lidar: Lidar, settings: StandinSettings, usual_rate: float) -> None:
        self._lidar = lidar
        self._settings = settings
        self._interval = 1 / (settings.scan_rate or usual_rate)
        self.due = -np.inf
        self.in_transit: list[tuple[float, np.ndarray]] = []  # (arrival, ranges)

    def start_over(self, due: float) -> None:
        """Drop the scans that are on their way, and take the next at the time `due`."""
        self.due = due
        self.in_transit = []

    def is_due(self, now: float) -> bool:
        return now >= self.due - 1e-6

    def take(self, now: float, ranges: np.ndarray, random: np.random.Generator) -> None:
        on_schedule = now - self.due < self._interval
        self.due = (self.due if on_schedule else now) + self._interval
        self.in_transit.append((now + self._settings.scan_age, self.read(ranges, random)))

    def arrived(self, now: float) -> np.ndarray | None:
        """The newest scan that has arrived since the last call, if any has."""
        newest = None
        while self.in_transit and self.in_transit[0][0] <= now + 1e-6:
            _, newest = self.in_transit.pop(0)
        return newest

    def read(self, ranges: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """What it reports of the true `ranges`, with infinity for no return."""
        lidar = self._lidar
        settings = self._settings
        count = len(ranges)
        lost = (ranges < lidar.min_range) | (ranges >= np.float32(lidar.max_range))
        if settings.scan_dropout:
            together = max(1, round(settings.scan_gap * count / lidar.field_of_view))
            gaps = random.random(count // together + 2) < settings.scan_dropout
            lost |= gaps[(np.arange(count) + random.integers(together)) // together]
        if settings.scan_noise:
            ranges = ranges + settings.scan_noise * random.standard_normal(count)
        return np.where(lost, np.inf, ranges)
