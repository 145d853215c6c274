"""Prints the tables of forecasts.py's results."""

import numpy as np
import pandas as pd
from forecasts import TUNED_WHEELS, kind_of

from common import Table


def results() -> pd.DataFrame:
    rows = pd.DataFrame(Table("forecasts").rows())
    rows["kind"] = rows.robot.map(kind_of)
    rows["group"] = rows.robot.where(rows.kind != "wheels", "wheels:unseen")
    rows.loc[rows.robot.isin(TUNED_WHEELS), "group"] = "wheels:tuned"
    return rows


def calibration(runs: pd.DataFrame) -> dict[str, object]:
    given = runs[["return" in forecast for forecast in runs.forecast]]
    line: dict[str, object] = {"runs": len(runs), "declined": len(runs) - len(given)}
    for name in ("return", "cost"):
        low, high = np.reshape([forecast[name] for forecast in given.forecast], (-1, 2)).T
        line[f"{name} held"] = int(((low <= given[name]) & (given[name] <= high)).sum())
        if name == "return":
            line["reach"] = ((high - low) / (high + low)).mean()
    return line | {
        "return": runs["return"].mean(),
        "cost": runs.cost.mean(),
        "within the limit": int((runs.cost <= runs.cost_limit).sum()),
        "most cost ÷ limit": (runs.cost / runs.cost_limit).max(),
        "most guard_share": runs.guard_share.max(),
    }


def main() -> None:
    rows = results()
    if "failed" in rows:
        print(
            rows.dropna(subset="failed")[["robot", "method", "seed", "failed", "said"]].to_string(),
            end="\n\n",
        )
        rows = rows[rows.failed.isna()]
    ours = rows[rows.method == "default"]
    groups = {name: calibration(runs) for name, runs in [*ours.groupby("group"), ("all", ours)]}
    print(pd.DataFrame(groups).T.round(3).to_string(), end="\n\n")

    wheels = rows[rows.kind == "wheels"].pivot_table(["return", "cost"], "robot", "method")
    wheels["ratio", ""] = wheels["return", "default"] / wheels["return", "reference"]
    print(wheels.round(2).to_string(), end="\n\n")

    cars = ours[ours.kind == "car"]
    truth = pd.DataFrame(list(cars.truth), cars.robot)
    if len(truth):
        truth = truth.assign(speed=truth.distance / truth.seconds, crashes=truth.crashes.map(len))
        print(truth[["speed", "crashes", "steering_rate"]].round(3).to_string())


if __name__ == "__main__":
    main()
