"""What a log's stamps are counted in, and whose clock they are by."""

import logging
from pathlib import Path

import numpy as np

from sim2real.core.errors import InputError
from sim2real.logs.csv_headings import TO_SECONDS

log = logging.getLogger(__name__)

_LATEST_DATE = 4e9  # seconds since 1970
_SHORTEST_LOG = 0.5  # seconds
_FASTEST_COMMANDS = 1 / 600  # seconds apart
_AS_LONG = 4  # the most that one stream of a log outlasts another by, for that to tell its unit


def time_units(
    path: Path, commands: np.ndarray, states: np.ndarray, known: tuple[bool, bool], given: str
) -> tuple[str, str]:
    """The units of the commands' stamps and of the states'.

    `known` stamps are in seconds. `given` is the config's unit, which may be "auto".
    """
    commands, states = (np.unique(stamps[np.isfinite(stamps)]) for stamps in (commands, states))
    if given != "auto":
        of_commands, of_states = ("s" if is_known else given for is_known in known)
    else:
        by_commands = _lasting_as_long(states, commands, "s") if known[0] else None
        of_states = "s" if known[1] else by_commands or _guess(states, commands)
        alike = _guess(commands, commands[:0]) if known[1] else of_states
        of_commands = "s" if known[0] else _lasting_as_long(commands, states, of_states) or alike
    fitting = _lasting_as_long(commands, states, of_states)
    if fitting not in (None, of_commands):
        raise InputError(
            f"{path}: its commands and its poses have different clocks. The commands would last as long if "
            f"they were in {fitting}, and not in {of_commands}. Name each file's unit, as in `t [{fitting}]`"
        )
    assumed = of_commands if known[1] else of_states
    if of_commands != of_states and not any(known):
        log.info("%s: time is taken to be in %s for commands, and %s for poses", path, of_commands, of_states)
    elif assumed != "s":
        log.info("%s: time is taken to be in %s", path, assumed)
    return of_commands, of_states


def on_one_clock(path: Path, received: np.ndarray, stamped: np.ndarray, streams: list[np.ndarray]) -> None:
    """Retime each stream's rows, in place, if the stamps show that the recorder's clock was off."""
    (usable,) = np.nonzero(np.isfinite(received + stamped))
    order = usable[np.argsort(received[usable])]
    received = received[order]
    stamped = stamped[order]
    pace = _pace(received, stamped)
    if pace > 0 and abs(pace - 1) > 0.05:
        log.info("%s: its stamps run at %.2f times real time, as a simulator's may, and are used", path, pace)
        for rows in streams:
            beyond = rows[:, 0] - rows[:, 0].clip(received[0], received[-1])
            rows[:, 0] = np.interp(rows[:, 0], received, stamped) + pace * beyond


def _pace(received: np.ndarray, stamped: np.ndarray) -> float:
    """Stamped seconds for each of the recorder's. A median, so that a clock set once changes nothing."""
    apart = len(received) // 4
    if apart < 10 or received[apart] - received[0] < 1:  # too short to tell from jitter
        return 1.0
    real, own = (times[apart:] - times[:-apart] for times in (received, stamped))
    return float(np.median(own) / np.median(real))


def _guess(stamps: np.ndarray, commands: np.ndarray) -> str:
    """The largest unit in which they are no later than a date, and come more than once a second.

    Slow ones keep a larger unit, if the next would make the log last an instant or its commands a blur.
    """
    if len(stamps) < 2:
        return "s"
    size = np.median(stamps)
    spacing = np.median(np.diff(stamps))
    length = np.ptp(stamps)
    in_one_unit = _lasting_as_long(commands, stamps, "s") == "s"
    of_commands = np.median(np.diff(commands)) if in_one_unit else np.inf
    for unit, seconds in TO_SECONDS.items():
        smaller = seconds / 1000
        is_absurd = length * smaller < _SHORTEST_LOG or of_commands * smaller < _FASTEST_COMMANDS
        if size * seconds < _LATEST_DATE and (spacing * seconds < 1 or is_absurd):
            return unit
    return "ns"


def _lasting_as_long(stamps: np.ndarray, others: np.ndarray, their_unit: str) -> str | None:
    """The unit in which `stamps` last about as long as the others, if there is one."""
    if min(len(stamps), len(others)) < 2:
        return None
    wanted = TO_SECONDS[their_unit] * _length(others) / _length(stamps)
    return next((unit for unit, size in TO_SECONDS.items() if 1 / _AS_LONG < size / wanted < _AS_LONG), None)


def _length(stamps: np.ndarray) -> float:
    """The span of the middle 90% of the stamps, which a stray one does not change."""
    return float(np.ptp(np.percentile(stamps, [5, 95])))
