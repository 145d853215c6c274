"""Games that were played, and what they show."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from bandit import ARMS, ROUNDS, AssistiveBandit


class Games(NamedTuple):
    """The best arm of each game; and (round, game) arrays."""

    best: np.ndarray
    chosen: np.ndarray
    pulled: np.ndarray
    won: np.ndarray

    @classmethod
    def play(cls, person: str, assistant: Any = None, count: int = 10_000, seed: int = 0) -> "Games":
        """With no assistant, the person's own choice is pulled."""
        bandit, rounds = AssistiveBandit(count, person), []
        observation, _ = bandit.reset(seed=seed)
        if assistant:
            assistant.reset()
        for _ in range(ROUNDS):
            chosen, pulled = bandit.choice, assistant.act(observation) if assistant else bandit.choice
            observation, *_, info = bandit.step(pulled)
            rounds.append((chosen, pulled, info["won"]))
        return cls(bandit.chances.argmax(axis=1), *np.swapaxes(rounds, 0, 1))

    def wins(self) -> tuple[float, float]:
        """A game's mean wins, and the reach of its 95% interval."""
        totals = self.won.sum(axis=0)
        return float(totals.mean()), float(1.96 * stats.sem(totals))

    def accuracy(self, arms: np.ndarray) -> np.ndarray:
        """How often, in each round, `arms` are the best."""
        return (arms == self.best).mean(axis=1)

    def information(self, arms: np.ndarray) -> np.ndarray:
        """The mutual information, in each round, between `arms` and the best one (bits)."""

        def entropy(values: np.ndarray) -> float:
            return stats.entropy(np.bincount(values), base=2)

        return np.array([entropy(row) + entropy(self.best) - entropy(ARMS * row + self.best) for row in arms])

    def transcript(self, game: int) -> str:
        rows = {"chosen": self.chosen, "pulled": self.pulled, "won": np.where(self.won, "+", "-")}
        lines = [f"{name:<7}{''.join(map(str, values[:, game]))}" for name, values in rows.items()]
        return "\n".join([f"The best arm is {self.best[game]}.", *lines])
