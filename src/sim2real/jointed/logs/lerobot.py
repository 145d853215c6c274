"""A LeRobot dataset, of version 2 or 3. Each episode is a run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim2real.core.errors import InputError
from sim2real.jointed.logs.units import Logged

_ACTION = "action"
_STATE = "observation.state"


def read_dataset(folder: Path, names: tuple[str, ...]) -> Iterator[Logged]:
    """It goes by the files that are there, since `meta` may describe a larger set."""
    try:
        features = json.loads((folder / "meta" / "info.json").read_bytes())["features"]
        columns = [_ACTION, _STATE, "timestamp", "episode_index"]
        frames = pd.concat(
            [pd.read_parquet(path, columns=columns) for path in sorted(folder.glob("data/**/[!.]*.parquet"))]
        )
        chosen = {key: _columns(features[key], names, f"the {key} of {folder}") for key in (_ACTION, _STATE)}
    except InputError:
        raise
    except (ValueError, KeyError, OSError) as error:
        raise InputError(
            f"{folder} is not a LeRobot dataset with {_ACTION} and {_STATE} in data/: {error}"
        ) from error
    for number, episode in frames.groupby("episode_index"):
        commands, positions = (
            np.column_stack([episode["timestamp"], np.vstack(episode[key])[:, chosen[key]]]).astype(float)
            for key in (_ACTION, _STATE)
        )
        yield Logged(f"{folder}, episode {number}", commands, positions, (False, False))


def _columns(feature: dict[str, Any], names: tuple[str, ...], what: str) -> list[int]:
    """By name; or by number; or where the dataset names none and there are as many, in order."""
    (width,) = feature["shape"]
    theirs = feature.get("names") or []
    theirs = [name for group in theirs.values() for name in group] if isinstance(theirs, dict) else theirs
    theirs = theirs if len(theirs) == width else []
    known = {str(number): number for number in range(width)}
    known |= {name.removeprefix("main_").removesuffix(".pos"): number for number, name in enumerate(theirs)}
    known |= {name: number for number, name in enumerate(theirs)}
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
    )
