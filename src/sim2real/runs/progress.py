"""The progress bar."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from sim2real.core.figures import decimals_of_cost
from sim2real.runs.metrics import Row

log = logging.getLogger(__name__)

_LOG_INTERVAL = 10.0  # seconds


@contextmanager
def progress_bar(steps: int, done: int, cost_limit: float | None) -> Iterator[Callable[[Row], None]]:
    """Gives a function that shows an epoch: in a bar on a terminal, and now and then in the log."""
    console = Console(stderr=True)
    logged_at = -math.inf
    scores = ""
    limit = "" if cost_limit is None else f" / {cost_limit:g}"
    places = decimals_of_cost(cost_limit)
    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.description}", markup=False),
        TimeRemainingColumn(),
    )
    with Progress(
        *columns,
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=False,
        speed_estimate_period=5,
    ) as bar:
        task = bar.add_task("starting", total=steps, completed=done)

        def show(row: Row) -> None:
            nonlocal logged_at, scores
            if row["return"] is not None:
                scores = f"  return {row['return']:.1f}  cost {row['cost']:.{places}f}{limit}"
            text = row["phase"] + scores
            bar.update(task, completed=row["steps"], description=text)
            if time.monotonic() - logged_at > _LOG_INTERVAL:
                logged_at = time.monotonic()
                log.info("Step %s of %d: %s", row["steps"], steps, text, extra={"shown": console.is_terminal})

        yield show
