"""The report's page."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.colors import to_hex

from sim2real.core.figures import decimals_of_cost
from sim2real.core.section import differences
from sim2real.grounding import joint_table
from sim2real.grounding.results import GroundResult, in_words, sentences_on_misses
from sim2real.report.plots import Plot, learning_curves
from sim2real.runs.folder import PROBLEM_SECTIONS
from sim2real.runs.metrics import Row


@dataclass
class Chapter:
    """What the page shows of one folder. Anything that it lacks is left out."""

    name: str
    grounding: GroundResult | None
    plots: list[Plot]
    warnings: list[str] = field(default_factory=list, kw_only=True)
    notes: list[str] = field(default_factory=list, kw_only=True)


@dataclass
class Training(Chapter):
    rows: list[Row]
    cost_limit: float | None
    settings: dict[str, Any]
    """Its config by dotted key, and its grounding. Trainings that differ only in `seed` are one group."""
    simulator: str
    """Where its best policy was evaluated, in words. Other words are another simulator."""
    best: dict[str, Any] | None
    evaluations: list[dict[str, Any]]
    stale_evaluations: int
    """How many more there are, of policies that it has since trained on from."""


@dataclass
class Group:
    """Trainings that differ only in their seed."""

    trainings: list[Training]
    differences: dict[str, Any]
    """Its settings, where the groups differ."""
    colour: str

    def best(self, name: str) -> list[float]:
        return [training.best[name] for training in self.trainings if training.best]


@dataclass
class Place:
    """Where scores come from. Only those of one place share a table or a plot."""

    name: str
    groups: list[Group]

    @property
    def curves(self) -> str:
        trainings = [training for group in self.groups for training in group.trainings]
        limits = {training.cost_limit for training in trainings if training.cost_limit is not None}
        runs = [(group.colour, [training.rows for training in group.trainings]) for group in self.groups]
        return learning_curves(runs, limits)


def render(chapters: list[Chapter]) -> str:
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    groups = _groups([chapter for chapter in chapters if isinstance(chapter, Training)])
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        chapters=chapters,
        groups=groups,
        evaluations=_evaluations_by_place(groups),
        simulators=_simulators(groups),
        decimals_of_cost=decimals_of_cost,
        in_words=in_words,
        joint_table=joint_table,
        sentences_on_misses=sentences_on_misses,
    )


def _evaluations_by_place(groups: list[Group]) -> dict[str, list[tuple[Training, dict[str, Any]]]]:
    places = defaultdict(list)
    for group in groups:
        for training in group.trainings:
            for result in training.evaluations:
                if result["played_on"] == "simulator":
                    name = training.simulator
                    keys = _of(group.differences, *PROBLEM_SECTIONS, "sim")
                else:
                    name = f"the {result['played_on']}"
                    keys = _of(group.differences | result.get("overrides", {}), *PROBLEM_SECTIONS, "real")
                places[_named(name, keys)].append((training, result))
    return places


def _simulators(groups: list[Group]) -> list[Place]:
    places = defaultdict(list)
    for group in groups:
        # Each seed of a `run` has a grounding of its own.
        names = " and ".join(sorted({training.simulator for training in group.trainings}))
        side = "real" if group.trainings[0].settings["train.target"] == "real" else "sim"
        places[_named(names, _of(group.differences, *PROBLEM_SECTIONS, side))].append(group)
    return [Place(name, members) for name, members in places.items()]


def _of(settings: dict[str, Any], *sections: str) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key.split(".")[0] in sections}


def _named(name: str, settings: dict[str, Any]) -> str:
    keys = ", ".join(f"{key}={value}" for key, value in sorted(settings.items()) if value is not None)
    return f"{name}, with {keys}" if keys else name


def _groups(trainings: list[Training]) -> list[Group]:
    changed = (key for other in trainings for key in differences(trainings[0].settings, other.settings))
    varying = dict.fromkeys(key for key in changed if key != "seed")
    groups: dict[str, Group] = {}
    for training in trainings:
        own = {key: training.settings.get(key) for key in varying}
        groups.setdefault(repr(own), Group([], own, to_hex(f"C{len(groups)}"))).trainings.append(training)
    return list(groups.values())
