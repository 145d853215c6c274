"""Seconds of grounded training until episodes reach a return within the cost limit."""

import contextlib
import tempfile
import time
from typing import Any

import sim2real
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.training import train_with

from common import save
from speed import GROUNDING, prepare_grounding

RETURN = 20


def time_to_return(overrides: dict[str, Any]) -> dict[str, float]:
    config, reached, started = sim2real.load_config("demo", overrides), {}, time.monotonic()

    def watch(row: dict[str, Any]) -> None:
        if row["return"] and row["return"] >= RETURN and row["cost"] <= config.train.cost_limit:
            reached.update(seconds=round(time.monotonic() - started, 1), steps=row["steps"])
            raise KeyboardInterrupt

    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(KeyboardInterrupt):
        train_with(config, folder, load_grounding(config, GROUNDING), on_epoch=watch)
    return reached


if __name__ == "__main__":
    prepare_grounding()
    planar = [time_to_return({"sim.backend": "planar", "seed": seed}) for seed in range(3)]
    save("learning_time", {"planar": planar})
