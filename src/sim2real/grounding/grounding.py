"""A grounding: the fitted models of one robot, and their folder."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
from typing_extensions import Self

from sim2real.core import migrations
from sim2real.core.errors import InputError
from sim2real.core.files import Format, write_atomically
from sim2real.core.section import differences
from sim2real.core.stored import Stored, stored_as
from sim2real.grounding.findings import Finding
from sim2real.grounding.results import Verdict
from sim2real.grounding.validation import Validation

GROUNDING = Format("grounding", 1)
FILE = "grounding.pkl"


class Grounding(Stored):
    """What `ground` makes of a robot's logs: a fit, its held-out errors and the reasons to doubt it."""

    method: str
    fitted_for: dict[str, Any]
    """The config keys that decide how the simulator moves, as they were."""
    forward: Stored | None
    """The forward model's fit, of the method's own type. The method `none` has none."""
    inverses: dict[str, dict[str, Any]]
    """Inverse models as they are stored, by the simulator that each belongs to."""
    coverage: np.ndarray
    """Where the logs took the robot, in the embodiment's own terms."""
    validation: Validation
    warnings: list[str] = []  # noqa: RUF012
    """Sentences that say why it may be wrong."""
    recorded_findings: list[Finding] = stored_as("findings", default=[])
    """The same with their kinds, where those were stored. Read `findings`."""
    sensors: dict[str, float] = {}  # noqa: RUF012
    """What the logs showed of the robot's sensors, by the embodiment's own names."""
    camera: dict[str, Any] = {}  # noqa: RUF012
    """The calibration of any that watches the robot, as it is stored."""
    logs: list[str] = []  # noqa: RUF012
    """In a run, the digest of each recording that it was fitted to."""

    @classmethod
    def load(cls, folder: Path, wanted: dict[str, Any], fits: Mapping[str, type[Stored]]) -> Self:
        """Open the grounding in `folder`, which must have been fitted for the config keys `wanted`.

        `fits` gives each method's type of fit.
        """
        path = folder / FILE
        if not path.is_file():
            raise InputError(f"no grounding in {folder}; make one with `sim2real ground`")
        stored = GROUNDING.load(path)
        # A key that a later release adds has no bearing on an older grounding.
        wanted = {key: wanted.get(key) for key in stored["fitted_for"]}
        changed = "; ".join(differences(stored["fitted_for"], wanted).values())
        if changed:
            raise InputError(
                f"the grounding in {folder} is for another robot: {changed}. Undo that, or ground again"
            )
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
        parts: list[object] = [self.method, self._stored_fit()]
        if self.sensors:
            parts.append(self.sensors)
        models = json.dumps(parts, default=np.ndarray.tolist, sort_keys=True)
        return hashlib.sha256(models.encode()).hexdigest()[:16]

    @property
    def findings(self) -> list[Finding]:
        """A finding for each warning."""
        recorded = {each["sentence"]: each for each in self.recorded_findings}
        return [
            recorded.get(sentence) or cast(Finding, migrations.finding(sentence))
            for sentence in self.warnings
        ]

    @property
    def verdict(self) -> Verdict:
        return "doubtful" if self.warnings else "good"

    @property
    def unexplained(self) -> float:
        """The share of the held-out motion that the forward model misses, where its method measures that."""
        return getattr(self.forward, "unexplained", None) or 0.0

    def with_forward(self, forward: Stored | None) -> Self:
        return self.model_copy(update={"forward": forward})

    def with_findings(self, findings: Iterable[Finding]) -> Self:
        """A copy that has these findings after its own, and their sentences among its warnings."""
        everything = [*self.findings, *findings]
        warnings = [each["sentence"] for each in everything]
        return self.model_copy(update={"recorded_findings": everything, "warnings": warnings})

    def _stored_fit(self) -> dict[str, Any]:
        return self.forward.as_stored() if self.forward else {}
