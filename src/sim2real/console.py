"""What the command line and the ROS nodes share: the log, signals, and failing with one message."""

import logging
import os
import signal
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sim2real.core.errors import InputError, Sim2RealError
from sim2real.core.extras import why_missing
from sim2real.core.streams import STDERR, STDOUT

NO_SUCCESS = 4
INTERRUPTED = 130
"""Exit statuses, beside those of the errors."""


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up for each line, since a progress bar replaces it to keep lines above itself."""

    def __init__(self) -> None:
        super().__init__()
        self.last_warnings: set[str] = set()
        """Those that no other line has followed."""

    def emit(self, record: logging.LogRecord) -> None:
        line = record.getMessage()
        if record.levelno >= logging.WARNING:
            self.last_warnings.add(line)
            line = f"warning: {line}"
        else:
            self.last_warnings.clear()
        if not getattr(record, "shown", False):
            print(line, file=sys.stderr, flush=True)


_HANDLER = _Stderr()


@contextmanager
def front_end() -> Iterator[None]:
    """Log to standard error, treat termination as Ctrl-C, and exit with the status of any failure."""
    log = logging.getLogger("sim2real")
    log.setLevel(logging.INFO)
    log.addHandler(_HANDLER)
    log.propagate = False
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as `nohup` leaves it
        signal.signal(signal.SIGHUP, _hang_up)
    try:
        yield
    except KeyboardInterrupt:
        _exit("interrupted", INTERRUPTED)
    except Sim2RealError as error:
        _exit(f"error: {error}", error.exit_status)
    except ModuleNotFoundError as error:
        reason = why_missing(error)
        if not reason:
            raise
        _exit(f"error: {reason}", InputError.exit_status)
    except MemoryError as error:
        _exit(
            f"error: out of memory ({error}); lower train.envs or train.epoch_steps", InputError.exit_status
        )
    except OSError as error:  # a full disk, a read-only folder, a file in a folder's place
        _exit(f"error: {error}", InputError.exit_status)


def without_repeats(summary: str) -> str:
    """Leave out the warnings that stand just above a summary, where one screen shows both."""
    if not os.path.sameopenfile(STDOUT, STDERR):
        return summary
    repeats = {f"Warning: {sentence}" for sentence in _HANDLER.last_warnings}
    return "\n".join(line for line in summary.split("\n") if line not in repeats)


def _hang_up(number: int, frame: object) -> None:
    """The terminal has gone. Neither a write to it nor a second signal may cut a backup short."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for stream in (STDOUT, STDERR):
        if stat.S_ISCHR(os.fstat(stream).st_mode):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    raise KeyboardInterrupt


def _exit(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    raise SystemExit(status)
