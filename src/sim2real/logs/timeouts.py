"""Many drivers stop the robot when commands cease. A log shows that only as silence."""

import numpy as np

from sim2real.logs.stream import Stream

_COMMON = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)  # seconds
_SLOW = 0.3  # seconds between commands
_TELLING = 0.02  # the share of a log that a timeout must change, to show in it


def possible_timeouts(streams: list[Stream]) -> list[float]:
    """The common timeouts that would make a difference to these commands."""
    held = np.concatenate([np.diff(stream.times)[stream.values[:-1].any(axis=1)] for stream in streams])
    usual = np.median(held) if len(held) else 0
    # Between quick commands a timeout would look just like a low gain.
    longer = [timeout for timeout in _COMMON if timeout > 1.5 * usual or usual > _SLOW]
    return [timeout for timeout in longer if (held - timeout).clip(min=0).sum() > _TELLING * held.sum()]


def timed_out(commands: Stream, timeout: float | None) -> Stream:
    """The commands, with a zero wherever a robot with that `timeout` stopped by itself."""
    if timeout is None:
        return commands
    (silent,) = np.nonzero(np.diff(commands.times) > timeout)
    times = np.insert(commands.times, silent + 1, commands.times[silent] + timeout)
    return Stream(times, np.insert(commands.values, silent + 1, 0, axis=0))
