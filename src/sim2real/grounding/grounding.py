"""A grounding: the fitted models of one robot, and their folder."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.files import Format, write_atomically
from sim2real.core.section import differences
from sim2real.grounding.ensemble import EnsembleModel
from sim2real.grounding.forward import ForwardModel
from sim2real.grounding.inverse import InverseModel
from sim2real.grounding.network import Network
from sim2real.grounding.rivals import OneStepModel, RandomisedModel
from sim2real.grounding.settings import Method
from sim2real.grounding.transformer import GroundedRobot
from sim2real.robots.base import Rig, Robot

GROUNDING = Format("grounding", 1)
FILE = "grounding.pkl"

_FORWARD_MODELS: dict[str, Callable[..., ForwardModel]] = {
    "ensemble": EnsembleModel,
    "randomize": RandomisedModel,
    "gat": OneStepModel,
    "sgat": OneStepModel,
}


@dataclass(frozen=True)
class Grounding:
    method: Method | Literal["fields"]
    fitted_for: dict[str, Any]
    """The config keys that decide how the simulator moves, as they were."""
    forward: dict[str, Any]
    """The forward model's fit. It belongs to the robot, and serves every simulator."""
    inverses: dict[str, dict[str, Any]]
    """Inverse networks, by the simulator that each belongs to."""
    coverage: np.ndarray
    validation: dict[str, Any]
    """Errors and some paths on the held-out stretch, without and with a fit that did not see it."""

    @classmethod
    def load(cls, folder: Path, wanted: dict[str, Any]) -> Self:
        path = folder / FILE
        if not path.is_file():
            raise InputError(f"no grounding in {folder}; make one with `sim2real ground`")
        stored = GROUNDING.load(path)
        grounding = cls(**{key: value for key, value in stored.items() if key not in GROUNDING.header})
        # A key that a later release adds has no bearing on an older grounding.
        wanted = {key: wanted.get(key) for key in grounding.fitted_for}
        if changed := "; ".join(differences(grounding.fitted_for, wanted).values()):
            raise InputError(f"the grounding in {folder} is for another robot: {changed}")
        return grounding

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / FILE, GROUNDING.dumps(asdict(self)))

    @property
    def identity(self) -> str:
        """A digest of the forward model. The inverses follow from the simulators alone."""
        models = json.dumps([self.method, self.forward], default=np.ndarray.tolist, sort_keys=True)
        return hashlib.sha256(models.encode()).hexdigest()[:16]

    def wrap(self, simulator: Robot, inverse: Network, stochastic: bool) -> Robot:
        rig, arrays = simulator.rig, simulator.arrays
        forward = _FORWARD_MODELS[self.method](self.forward, rig, simulator.count, arrays, stochastic)
        return GroundedRobot(simulator, forward, InverseModel(inverse, rig.spec, arrays))


def motion_keys(rig: Rig) -> dict[str, Any]:
    keys = rig.spec.dotted().items()
    moving = {f"robot.{key}": value for key, value in keys if not key.startswith(("name", "lidar", "urdf"))}
    return moving | {"task.rate": round(1 / rig.period, 6)}
