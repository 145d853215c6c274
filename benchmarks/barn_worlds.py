"""The BARN Challenge's test worlds (Xuesu Xiao, Zifan Xu and others, MIT licence) as ROS maps, and its score.

They are read from a folder of two tables, each of `world,x,y`: `posts.csv` with the posts' centres, and
`routes.csv` with the reference paths. Nothing is trained or tuned on them.
"""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from PIL import Image
from scipy.spatial import KDTree

from common import WORK

RADIUS = 0.075
START, GOAL = (-2.25, 3.0, math.pi / 2), (-2.25, 13.0)
RULES = {"task.start": START, "task.goals": [GOAL], "task.goal_radius": 1.0, "task.steps": 1000}
_TOP_SPEED = 2.0
_RESOLUTION, _ORIGIN, _SIZE = 0.01, (-5.0, -0.5), (5.5, 10.5)  # fine enough to keep a post round


class Barn:
    def __init__(self, folder: Path) -> None:
        self.posts, routes = (
            {
                number: rows[["x", "y"]].to_numpy()
                for number, rows in pd.read_csv(folder / name).groupby("world")
            }
            for name in ("posts.csv", "routes.csv")
        )
        self._optimal = {
            f"world_{number}": np.hypot(*np.diff(route, axis=0).T).sum() / _TOP_SPEED
            for number, route in routes.items()
        }

    @cached_property
    def maps(self) -> Path:
        (folder := WORK / "barn" / "maps").mkdir(parents=True, exist_ok=True)
        for number, posts in self.posts.items():
            if not (path := folder / f"world_{number}.yaml").exists():
                _write_map(path, posts)
        return folder

    def summary(self, trips: list[dict[str, Any]]) -> dict[str, Any]:
        arrived = [trip for trip in trips if trip["outcome"] == "arrived"]
        ratios = np.array([trip["seconds"] / self._optimal[trip["world"]] for trip in arrived])
        return {
            "worlds": len(trips),
            "success": len(arrived) / len(trips),
            "collisions": sum(trip["outcome"] == "collided" for trip in trips) / len(trips),
            "score": round(float((1 / ratios.clip(2, 8)).sum() / len(trips)), 4),
            "seconds_to_goal": round(np.mean([trip["seconds"] for trip in arrived]), 1) if arrived else None,
            "failures": {trip["world"]: trip["outcome"] for trip in trips if trip not in arrived},
        }


def _write_map(path: Path, posts: np.ndarray) -> None:
    x, y = (
        corner + _RESOLUTION * (0.5 + np.arange(round(side / _RESOLUTION)))
        for corner, side in zip(_ORIGIN, _SIZE, strict=True)
    )
    distances, _ = KDTree(posts).query(
        np.stack(np.meshgrid(x, y[::-1]), axis=-1), distance_upper_bound=RADIUS
    )
    Image.fromarray(np.uint8(254 * np.isinf(distances))).save(path.with_suffix(".png"))
    about = {
        "image": f"{path.stem}.png",
        "resolution": _RESOLUTION,
        "origin": [*_ORIGIN, 0],
        "free_thresh": 0.196,
    }
    path.write_text(yaml.safe_dump(about))
