"""Prints the transfer benchmark's tables, and draws docs/transfer.png."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from common import Table

ROBOTS = ["matched", "laggy", "worn", "slick", "racer"]
RIVALS = {"none": "#777777", "randomize": "#e0a000", "gat": "#d95f02", "sgat": "#a0508c"}
COLOURS = {"ensemble": "#0b5fa5", "ensemble-60": "#62aee8"} | RIVALS


def load() -> pd.DataFrame:
    rows = pd.DataFrame(Table("transfer").rows())
    reference = rows[rows.method == "reference"].groupby("robot")["return"].mean()
    return rows.assign(share=rows["return"] / rows.robot.map(reference), load=rows.cost / rows.limit)


def cell(rows: pd.DataFrame, robot: str, method: str) -> pd.DataFrame:
    return rows[(rows.robot == robot) & (rows.method == method)]


def reach(values: pd.Series) -> float:
    """Of the 95% interval for their mean."""
    return stats.t.ppf(0.975, len(values) - 1) * values.sem()


def line(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def results(rows: pd.DataFrame) -> None:
    print("| stand-in | method | return | ÷ reference | cost ÷ limit | seeds within the limit | crashes |")
    print("|---" * 7 + "|")
    for robot in ROBOTS:
        for method in ["reference", *COLOURS, "corrected"]:
            if len(seeds := cell(rows, robot, method)):
                share, used = (
                    f"{values.mean():.2f} ± {reach(values):.2f}".removesuffix(" ± nan")
                    for values in (seeds.share, seeds.load)
                )
                crashes = f"{seeds.crashes.mean():.1%}" if robot == "racer" else ""
                within = f"{(seeds.load <= 1).sum()} of {len(seeds)}"
                line(robot, method, f"{seeds['return'].mean():.1f}", share, used, within, crashes)


def challengers(rows: pd.DataFrame) -> None:
    print("\nRivals that keep the limit and have the higher return, with Welch's one-sided p:")
    for robot in ROBOTS:
        ours = cell(rows, robot, "ensemble")["return"]
        for method in RIVALS:
            theirs = cell(rows, robot, method)
            if theirs.load.mean() <= 1 and theirs["return"].mean() > ours.mean():
                p = stats.ttest_ind(theirs["return"], ours, equal_var=False, alternative="greater").pvalue
                print(f"- {method} on {robot}: {theirs['return'].mean() / ours.mean() - 1:+.2%}, p = {p:.3f}")


def forecasts(rows: pd.DataFrame) -> None:
    print("\n| data | forecast of | held the outcome | mean reach | longest reach |\n|---|---|---|---|---|")
    for method, data in (("ensemble", "300 s"), ("ensemble-60", "60 s")):
        runs = rows[rows.method == method]
        for name, unit in (("return", "the return"), ("cost", "the limit")):
            low, high = np.transpose([forecast[name] for forecast in runs.forecast])
            held = ((low <= runs[name]) & (runs[name] <= high)).sum()
            shares = (high - low) / 2 / (runs["return"] if name == "return" else runs.limit)
            line(
                data,
                name,
                f"{held} of {len(runs)}",
                f"±{shares.mean():.0%} of {unit}",
                f"±{shares.max():.0%}",
            )


def picture(rows: pd.DataFrame) -> Figure:
    figure = Figure((10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for panel, name, label in ((left, "share", "return ÷ reference"), (right, "load", "cost ÷ limit")):
        for place, (method, colour) in enumerate(COLOURS.items()):
            seeds = rows[rows.method == method]
            x = seeds.robot.map(ROBOTS.index) + 0.13 * (place - 2.5)
            panel.plot(x, seeds[name], "o", color=colour, markersize=4, alpha=0.8, label=method)
        panel.axhline(1, color="black", linewidth=0.8, linestyle="--")
        panel.set(xticks=range(len(ROBOTS)), xticklabels=ROBOTS, ylabel=label)
        panel.spines[["top", "right"]].set_visible(False)
    right.set_yscale("symlog", linthresh=1)
    right.set_yticks([0, 0.5, 1, 2, 5, 10], ["0", "0.5", "1", "2", "5", "10"])
    right.set_ylim(bottom=0)
    figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    return figure


if __name__ == "__main__":
    table = load()
    for section in (results, challengers, forecasts):
        section(table)
    picture(table).savefig(
        Path(__file__).parents[1] / "docs" / "transfer.png", dpi=110, metadata={"Software": None}
    )
