"""Someone else's driver for the Open Duck, with a watch kept on its feet and its falls."""

import json
import runpy
from pathlib import Path
from typing import Any

import numpy as np

_LEG = 4.0  # seconds under each twist of its route
_SETTLING = 1.0  # seconds
_LAST = 2.0  # seconds, in which the policy halts it and no longer follows the route
_OFF_THE_FLOOR = 0.003  # m


class Duck:
    def __init__(self, folder: str, truth: str | None = None, **options: Any) -> None:
        self._duck = runpy.run_path(str(Path(folder, "duck_driver.py")))["Duck"](**options)
        self._truth = truth
        model = self._duck.model
        self._soles = [
            geom for geom in range(model.ngeom) if model.geom_dataid[geom] >= 0 and model.geom_contype[geom]
        ]
        self._peaks = np.zeros(len(self._soles))
        self._lifts: list[float] = []
        self._falls = 0

    def send(self, command: np.ndarray) -> None:
        self._duck.send(command)

    def damp(self) -> None:
        self._duck.damp()

    def read(self) -> dict[str, Any]:
        return self._duck.read()

    def reset(self) -> None:
        self._duck.reset()
        self._falls += self._duck.data.time == 0

    def advance(self, seconds: float) -> None:
        self._duck.advance(seconds)
        if not self._truth:
            return
        heights = np.array([self._height(sole) for sole in self._soles])
        lands = (heights < _OFF_THE_FLOOR) & (self._peaks >= _OFF_THE_FLOOR)
        self._lifts += self._peaks[lands].tolist() if any(self._duck.steer()) else []
        self._peaks = np.where(heights < _OFF_THE_FLOOR, 0, np.maximum(self._peaks, heights))

    def close(self) -> None:
        """Its errors are those of its mean velocity under each twist, as its own driver has them."""
        if not self._truth:
            return
        rows = np.array(self._duck.rows)[: -round(_LAST * 50)]
        legs = np.cumsum(np.diff(rows[:, 0] // _LEG, prepend=0) != 0)
        counts = (rows[:, 0] > _LEG) & (rows[:, 0] % _LEG > _SETTLING)
        errors = rows[:, 1:4] - rows[:, 4:7]
        means = np.array([errors[counts & (legs == leg)].mean(axis=0) for leg in np.unique(legs[counts])])
        truth = {
            "falls": int(self._falls),
            "speed_error": np.sqrt((means[:, :2] ** 2).sum(axis=1).mean()),
            "turn_error": np.sqrt((means[:, 2] ** 2).mean()),
            "foot_lift": float(np.mean(self._lifts or 0)),
            "is_left_standing": bool(self._duck.data.body("base").xmat[8] > 0.95),
        }
        Path(self._truth).write_text(json.dumps(truth))

    def _height(self, geom: int) -> float:
        """Of the lowest point of its mesh."""
        model = self._duck.model
        data = self._duck.data
        mesh = model.mesh(model.geom_dataid[geom])
        points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        return float(data.geom_xpos[geom, 2] + (points @ data.geom_xmat[geom, 6:]).min())
