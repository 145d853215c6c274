"""A grounding: the fitted models of one robot, and their folder."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from typing_extensions import NotRequired, Self, TypedDict

from sim2real.core.errors import InputError
from sim2real.core.files import Format, write_atomically
from sim2real.core.section import differences
from sim2real.core.stored import Stored
from sim2real.grounding.results import Errors, Verdict

GROUNDING = Format("grounding", 1)
FILE = "grounding.pkl"


class Validation(TypedDict):
    """On the held-out stretch, without and with a fit that did not see it."""

    ungrounded: Errors
    grounded: Errors
    exported: NotRequired[Errors]
    """With only what an exported model holds."""
    following: NotRequired[dict[str, Errors]]
    """By simulator, how far it strays from the forward model's own prediction."""
    paths: NotRequired[dict[str, np.ndarray]]
    """A few windows' positions under each of those names, and under `real`."""


class Grounding(Stored):
    method: str
    fitted_for: dict[str, Any]
    """The config keys that decide how the simulator moves, as they were."""
    forward: Stored | None
    """The forward model's fit, of the method's own type. The method `none` has none."""
    inverses: dict[str, dict[str, Any]]
    """Inverse models as they are stored, by the simulator that each belongs to."""
    coverage: np.ndarray
    validation: Validation
    warnings: list[str] = []  # noqa: RUF012
    """Sentences that say why it may be wrong."""
    sensors: dict[str, float] = {}  # noqa: RUF012
    """What the logs showed of the robot's sensors, by the embodiment's own names."""
    logs: list[str] = []  # noqa: RUF012
    """In a run, the digest of each recording that it was fitted to."""

    @classmethod
    def load(cls, folder: Path, wanted: dict[str, Any], fits: Mapping[str, type[Stored]]) -> Self:
        """If it was fitted for the keys `wanted`. `fits` gives each method's type of fit."""
        path = folder / FILE
        if not path.is_file():
            raise InputError(f"no grounding in {folder}; make one with `sim2real ground`")
        stored = GROUNDING.load(path)
        # A key that a later release adds has no bearing on an older grounding.
        wanted = {key: wanted.get(key) for key in stored["fitted_for"]}
        if changed := "; ".join(differences(stored["fitted_for"], wanted).values()):
            raise InputError(f"the grounding in {folder} is for another robot: {changed}")
        forward = fits[stored["method"]].model_validate(stored["forward"]) if stored["forward"] else None
        return cls.model_validate(stored | {"forward": forward})

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / FILE, self.as_bytes())

    def as_bytes(self) -> bytes:
        return GROUNDING.dumps(self.as_stored() | {"forward": self._stored_fit()})

    @property
    def identity(self) -> str:
        """A digest of the forward model and the sensors. The inverses follow from the simulators alone."""
        parts = [self.method, self._stored_fit(), *([self.sensors] if self.sensors else [])]
        models = json.dumps(parts, default=np.ndarray.tolist, sort_keys=True)
        return hashlib.sha256(models.encode()).hexdigest()[:16]

    @property
    def verdict(self) -> Verdict:
        return "doubtful" if self.warnings else "good"

    @property
    def unexplained(self) -> float:
        """The share of the held-out motion that the forward model misses, where its method measures that."""
        return getattr(self.forward, "unexplained", None) or 0.0

    def with_forward(self, forward: Stored | None) -> Self:
        return self.model_copy(update={"forward": forward})

    def _stored_fit(self) -> dict[str, Any]:
        return self.forward.as_stored() if self.forward else {}
