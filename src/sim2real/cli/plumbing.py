"""What surrounds a command: reading its config, asking before a robot moves, and printing its result."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import sim2real
from sim2real.console import front_end, without_repeats
from sim2real.core.errors import InputError
from sim2real.core.streams import STDERR, STDOUT, redirected

if TYPE_CHECKING:
    from sim2real.config import Config


@contextmanager
def command(as_json: bool, summarise: Callable[[Any], str]) -> Iterator[dict[str, Any]]:
    """Gives the result to fill in, which is then all that standard output gets."""
    result: dict[str, Any] = {}
    with front_end():
        with redirected(STDOUT, STDERR):
            yield result
        print(json.dumps(result) if as_json else without_repeats(summarise(result)))


def sourced_ros() -> str:
    """The back end for the ROS that this shell has sourced."""
    return "ros2" if os.environ.get("ROS_VERSION") == "2" else "ros"


def parse_set(assignments: list[str] | None) -> dict[str, Any]:
    """The overrides that `--set` gave."""
    from sim2real.config import parse_overrides

    return parse_overrides(assignments or [])


def load(config: str, assignments: list[str] | None) -> "Config":
    return sim2real.load_config(config, parse_set(assignments))


def confirm(config: "Config", yes: bool) -> None:
    """Say which robot will move. For a live one, raise `InputError` unless the user agrees."""
    from sim2real.embodiments.catalogue import embodiment_of
    from sim2real.pipeline.admission import announce

    real = embodiment_of(config).real
    if yes or not real.is_live:
        return announce(config)
    print(f"This will move {real.address}. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("not confirmed, so nothing moved; --yes skips the question")
