"""The report's page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.colors import to_hex

from sim2real.grounding.coverage import Coverage
from sim2real.report import plots
from sim2real.runs.metrics import Row


@dataclass
class Training:
    """What the page shows of one training folder. Anything that it lacks is left out."""

    name: str
    rows: list[Row]
    cost_limit: float | None
    evaluation: dict[str, Any] | None = None
    traces: list[plots.Trace] | None = None
    grounding: dict[str, Any] | None = None
    paths: dict[str, Any] | None = None
    coverage: Coverage | None = None


def render(trainings: list[Training]) -> str:
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    limits = {training.cost_limit for training in trainings if training.cost_limit is not None}
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        trainings=trainings,
        colours=[to_hex(f"C{number}") for number in range(len(trainings))],
        curves=plots.learning_curves([training.rows for training in trainings], limits),
        plots=plots,
    )
