"""How each of an evaluation's episodes went."""

from typing import Any

from typing_extensions import TypedDict

from sim2real.core.vec_env import EpisodeMetrics
from sim2real.tasks.navigate.navigator import Status

OUT_OF_TIME = "out of time"
SHOWN = 12
"""Trips in a report."""


class Trip(TypedDict):
    """The record of one episode, in plain data, with places in metres."""

    world: str
    outcome: str
    seconds: float
    path: list[list[float]]
    goals: list[list[float]]
    posts: list[list[float]]
    walls: list[list[float]]


def has_failed(trip: Trip) -> bool:
    return trip["outcome"] != Status.ARRIVED.value


def metrics_of(trips: list[Trip]) -> EpisodeMetrics:
    measures = {"trips": [_in_brief(trip) for trip in trips]}
    return EpisodeMetrics(measures, sorted(trips, key=has_failed, reverse=True)[:SHOWN])


def _in_brief(trip: Trip) -> dict[str, Any]:
    return {
        "world": trip["world"],
        "outcome": trip["outcome"],
        "seconds": trip["seconds"],
        "end": trip["path"][-1],
    }
