"""Simulated people, who learn a bandit as they play it. Each function chooses for many games at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

EPSILON = 0.1


class Experience(NamedTuple):
    """What the person has seen of the arms that were really pulled, a row for each game."""

    pulls: np.ndarray
    wins: np.ndarray
    last_pull: np.ndarray
    """One-hot; all zero before the first."""
    last_won: np.ndarray


def epsilon_greedy(seen: Experience, random: np.random.Generator) -> np.ndarray:
    explores = random.random((len(seen.pulls), 1)) < EPSILON
    return _best(np.where(explores, 0, (seen.wins + 1) / (seen.pulls + 2)), random)


def win_stay_lose_shift(seen: Experience, random: np.random.Generator) -> np.ndarray:
    return _best(seen.last_pull * np.where(seen.last_won, 1, -1)[:, None], random)


def ucb(seen: Experience, random: np.random.Generator) -> np.ndarray:
    """UCB1, which first tries every arm."""
    pulls, rounds = seen.pulls.clip(min=1e-6), seen.pulls.sum(axis=1, keepdims=True)
    return _best(seen.wins / pulls + np.sqrt(2 * np.log(rounds.clip(min=2)) / pulls), random)


def thompson(seen: Experience, random: np.random.Generator) -> np.ndarray:
    return random.beta(1 + seen.wins, 1 + seen.pulls - seen.wins).argmax(axis=1)


def _best(scores: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With ties broken at random."""
    return (scores + 1e-9 * random.random(scores.shape)).argmax(axis=1)


PEOPLE: dict[str, Callable[[Experience, np.random.Generator], np.ndarray]] = {
    "epsilon-greedy": epsilon_greedy,
    "win-stay-lose-shift": win_stay_lose_shift,
    "ucb": ucb,
    "thompson": thompson,
}
