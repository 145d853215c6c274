"""Tell a sensor's new messages from repeated and backlogged ones, and put them on our own clock."""

import math


class Freshness:
    """Tells news from a frozen or backlogged sensor by its stamps, whatever the skew of its clock."""

    _BACKLOG = 0.5  # seconds later than its promptest message
    _DRIFT = 0.001  # between two clocks, at worst

    def __init__(self, shared_clock: bool = False) -> None:
        """`shared_clock` says that stamps are on our own clock, as under simulated time.

        A stamp from the future then only shows that our reading of that clock is late, or has yet to come.
        """
        self._shared_clock = shared_clock
        self._stamp = 0.0
        self._least_age = math.inf

    def is_news(self, stamp: float, now: float) -> bool:
        """Whether a message has a new stamp, and is not much later than the sensor's promptest."""
        if not stamp:  # this driver does not stamp
            return True
        advance = stamp - self._stamp
        self._stamp = stamp
        if advance < 0:  # its clock was set back
            self._least_age = math.inf
        age = max(now - stamp, 0.0) if self._shared_clock else now - stamp
        self._least_age = min(self._least_age + self._DRIFT * abs(advance), age)
        return advance != 0 and age - self._least_age < self._BACKLOG

    def time_of(self, stamp: float, now: float) -> float:
        """When a message that is news would have come, had it been as prompt as the sensor's promptest.

        Messages that were held up come in a burst. Timed as they came, they would show a halt and a leap.
        """
        if self._shared_clock:
            return stamp
        return stamp + self._least_age if stamp else now
