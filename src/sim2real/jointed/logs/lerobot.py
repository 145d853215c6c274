"""A LeRobot dataset, of version 2 or 3. Each episode is a run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim2real.core.errors import InputError
from sim2real.jointed.logs.names import advice_on_prefixes
from sim2real.jointed.logs.units import Logged
from sim2real.jointed.settings import LogSettings

_ACTION = "action"
_STATE = "observation.state"


def read_dataset(folder: Path, names: tuple[str, ...], settings: LogSettings) -> Iterator[Logged]:
    """Each episode, by the files that are there, since `meta` may describe a larger set."""
    try:
        info = json.loads((folder / "meta" / "info.json").read_bytes())
        features = info["features"]
        # LeRobot stamps each frame as if its loop had kept up.
        slowness = info["fps"] / settings.rate if settings.rate else 1.0
        assumed_rate = None if settings.rate else float(info.get("fps") or 0)
        columns = [_ACTION, _STATE, "timestamp", "episode_index"]
        frames = pd.concat(
            [pd.read_parquet(path, columns=columns) for path in sorted(folder.glob("data/**/[!.]*.parquet"))]
        )
        chosen = {
            key: _columns(features[key], names, settings.prefix, f"the {key} of {folder}")
            for key in (_ACTION, _STATE)
        }
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise InputError(
            f"{folder} is not a LeRobot dataset with {_ACTION} and {_STATE} in data/: {error}"
        ) from error
    for number, episode in frames.groupby("episode_index"):
        times = slowness * episode["timestamp"].to_numpy(float)
        commands, positions = (
            np.column_stack([times, np.vstack(episode[key])[:, chosen[key]]]) for key in (_ACTION, _STATE)
        )
        restarts = 1 + np.flatnonzero(np.diff(times) < -np.ptp(times) / 4)
        for part in zip(np.split(commands, restarts), np.split(positions, restarts), strict=True):
            yield Logged(f"{folder}, episode {number}", *part, assumed_rate=assumed_rate)


def _columns(feature: dict[str, Any], names: tuple[str, ...], prefix: str, what: str) -> list[int]:
    """By name; or by number; or where the dataset names none and there are as many, in order."""
    (width,) = feature["shape"]
    theirs = list(_flattened(feature.get("names") or []))
    theirs = theirs if len(theirs) == width else []
    known = {str(number): number for number in range(width)}
    known |= {name.removeprefix("main_").removesuffix(".pos"): number for number, name in enumerate(theirs)}
    known |= {name: number for number, name in enumerate(theirs)}
    if prefix:
        known = {
            name.removeprefix(prefix): number for name, number in known.items() if name.startswith(prefix)
        }
    if all(name in known for name in names):
        return [known[name] for name in names]
    if not theirs and len(names) == width:
        return list(range(width))
    has = (
        f"It has {', '.join(theirs)}"
        if theirs
        else f"Its columns have no names: list all {width}, or give their numbers"
    )
    raise InputError(
        f"{what} lacks {', '.join(name for name in names if name not in known)} of robot.joints. {has}"
        + advice_on_prefixes(names, known)
    )


def _flattened(names: Any) -> Iterator[str]:
    """A feature's names, which may be in nested lists, in named groups, or the keys of their numbers."""
    if isinstance(names, dict):
        are_numbered = all(isinstance(each, int) for each in names.values())
        names = sorted(names, key=names.__getitem__) if are_numbered else list(names.values())
    for each in names:
        yield from _flattened(each) if isinstance(each, list | dict) else [str(each)]
