"""The SO-101 and the Panda of other people's robots, with more faults, and with more of their truth."""

import json
import pkgutil
import sys
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

_ARRIVED = 0.003  # metres
_DROPPED = 0.02


class Watched:
    """Its tracker loses the cube for a share `dropouts` of the time, in gaps of 0.2 s."""

    driver: str

    def __init__(self, folder: str, truth: str | None = None, dropouts: float = 0.0, **options: Any) -> None:
        sys.path.insert(0, folder)
        self._arm = pkgutil.resolve_name(self.driver)(**options)
        self._truth = truth
        self._dropouts = dropouts
        self._seconds = self._arm.data.time

    def send(self, command: np.ndarray) -> None:
        self._arm.send(command)

    def advance(self, seconds: float) -> None:
        """Their clocks round each call to whole steps of the physics, which this makes up for."""
        self._seconds += seconds
        left = self._seconds - self._arm.data.time
        if left > self._arm.model.opt.timestep / 2:
            self._arm.advance(left)
            self._watch()

    def read(self) -> dict[str, Any]:
        readings = self._arm.read()
        is_hidden = np.random.default_rng(int(self._seconds / 0.2)).random() < self._dropouts
        return readings | ({"objects": None} if is_hidden else {})

    def reset(self) -> None:
        self._arm.reset()

    def close(self) -> None:
        self._arm.close()
        if self._truth:
            Path(self._truth).write_text(json.dumps(self._results()))

    def _watch(self) -> None: ...

    def _results(self) -> dict[str, Any]:
        misses = np.array(self._arm.misses or [np.nan])
        return {
            "episodes": len(misses),
            "success_rate": (misses < 0.02).mean(),
            "median_miss": np.median(misses),
        }


class So101(Watched):
    driver = "bam_arm:Arm"

    def __init__(self, folder: str, **options: Any) -> None:
        super().__init__(folder, **options)
        self._rows: list[tuple[float, float]] = []

    def _watch(self) -> None:
        arm = self._arm
        if arm.targets:
            self._rows.append(
                (arm.data.time, np.linalg.norm(arm.data.site("gripperframe").xpos - arm.target()))
            )

    def _results(self) -> dict[str, Any]:
        """With targets, of the last 50 that stood for their whole time."""
        results = {"table_seconds": self._arm.table_seconds}
        if not self._rows:
            return results | super()._results()
        times, misses = np.transpose(self._rows)
        numbers, seconds = np.divmod(times, self._arm.dwell)
        each = [numbers == number for number in np.unique(numbers)[1:-1][-50:]]
        rests = [misses[rows & (seconds > self._arm.dwell - 1)].mean() for rows in each]
        arrivals = [seconds[rows & (misses > _ARRIVED)].max(initial=0) for rows in each]
        return results | {
            "targets": len(each),
            "rest_error": np.mean(rests),
            "worst_rest_error": max(rests),
            "arrival_seconds": np.mean(arrivals),
        }


class Panda(Watched):
    """Its servos have a share `gains` of their maker's, and its camera is `camera_lag` late."""

    driver = "lab_arm:Panda"

    def __init__(self, folder: str, gains: float = 1.0, camera_lag: float = 0.0, **options: Any) -> None:
        super().__init__(folder, **options)
        self._arm.model.actuator_gainprm[:7] *= gains
        self._arm.model.actuator_biasprm[:7] *= gains
        self._lag = camera_lag
        self._seen: deque[tuple[float, np.ndarray]] = deque()
        self._let_go_at = 0.0
        self._falls: list[float] = []

    def read(self) -> dict[str, Any]:
        readings = super().read()
        if self._seen and readings.get("objects"):
            late = self._seen[0][1]
            noise = readings["objects"][0][:3] - self._arm.data.qpos[9:12]
            readings["objects"] = [np.append(late[:3] + noise, late[[4, 5, 6, 3]])]
        return readings

    def _watch(self) -> None:
        """A fall is from where the cube last touched the robot, to where it next touches the table."""
        model = self._arm.model
        data = self._arm.data
        self._seen.append((data.time, data.qpos[9:].copy()))
        while len(self._seen) > 1 and self._seen[1][0] <= data.time - self._lag:
            self._seen.popleft()
        bodies = model.geom_bodyid[data.contact.geom]
        cube = model.body("cube").id
        others = bodies[(bodies == cube).any(axis=1)].ravel()
        if (others == 0).any():
            self._falls.append(self._let_go_at)
            self._let_go_at = 0.0
        elif (others != cube).any():
            self._let_go_at = data.qpos[11] - 0.02

    def _results(self) -> dict[str, Any]:
        falls = np.array(self._falls)
        return super()._results() | {
            "drops": int((falls > _DROPPED).sum()),
            "highest_fall": falls.max(initial=0),
        }
