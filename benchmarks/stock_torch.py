"""Whole trainings with our Adam wrapper, and with torch's optimiser and gradient clipping in its place.

The variants take turns, an epoch at a time and on one thread, so a machine whose speed drifts slows both
alike. Imports are not counted.
"""

import statistics
import tempfile
import threading
import time
from contextlib import ExitStack
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

import sim2real
from sim2real.config import Config
from sim2real.learning.optimiser import ClippedAdam
from sim2real.pipeline.training import train_with
from sim2real.runs.metrics import Row

from common import save

REPEATS = 5
CASES = {
    "ppo-pendulum": {"train.steps": 30_000},
    "sac-pendulum": {"train.steps": 3600, "train.epoch_steps": 100, "train.evaluations": 1},
    "demo": {"train.steps": 500_000, "sim.backend": "planar"},
}

Patch = tuple[object, str, object]
"""An object, the name of an attribute, and what stands in for it."""

_our_init = ClippedAdam.__init__


def _stock_init(self: Any, part: nn.Module, max_norm: float | None) -> None:
    _our_init(self, part, max_norm)  # target networks follow the flat weights
    self.parameters = list(part.parameters())
    self.stock = torch.optim.Adam(self.parameters, eps=1e-5, fused=True)


def _stock_step(self: Any, learning_rate: float | Tensor, skip: Tensor | None = None) -> Tensor:
    if self._max_norm:
        norm = nn.utils.clip_grad_norm_(self.parameters, self._max_norm, foreach=True)
    else:
        norm = torch.zeros(())
    self.stock.param_groups[0]["lr"], self.stock.found_inf = learning_rate, skip
    self.stock.step()
    self.stock.zero_grad(set_to_none=False)  # learners add to gradients in place
    return norm


VARIANTS: dict[str, list[Patch]] = {
    "ours": [],
    "stock": [(ClippedAdam, "__init__", _stock_init), (ClippedAdam, "step", _stock_step)],
}


class Training:
    """A whole training that runs an epoch at a time, and counts only its own turns."""

    def __init__(self, config: Config, patches: list[Patch]) -> None:
        self.seconds = self.cpu_seconds = 0.0
        self.finished = False
        self._config, self._patches = config, patches
        self._go, self._paused = threading.Semaphore(0), threading.Semaphore(0)
        self._error: Exception | None = None
        threading.Thread(target=self._train, daemon=True).start()

    def take_turn(self) -> None:
        with ExitStack() as patched:
            for patch in self._patches:
                patched.enter_context(mock.patch.object(*patch))
            started, cpu_started = time.monotonic(), time.process_time()
            self._go.release()
            self._paused.acquire()
            self.seconds += time.monotonic() - started
            self.cpu_seconds += time.process_time() - cpu_started
        if self._error:
            raise self._error

    def _train(self) -> None:
        self._go.acquire()
        try:
            with tempfile.TemporaryDirectory() as folder:
                train_with(self._config, folder, None, on_epoch=self._pause)
        except Exception as error:
            self._error = error
        self.finished = True
        self._paused.release()

    def _pause(self, row: Row) -> None:
        self._paused.release()
        self._go.acquire()


def in_turns(config: Config, variants: dict[str, list[Patch]]) -> dict[str, Training]:
    trainings = {name: Training(config, patches) for name, patches in variants.items()}
    while running := [training for training in trainings.values() if not training.finished]:
        for training in running:
            training.take_turn()
    return trainings


def measure(preset: str, overrides: dict[str, Any]) -> dict[str, Any]:
    warm_up = overrides | {"train.steps": 1, "train.evaluation_episodes": 1}
    in_turns(sim2real.load_config(preset, warm_up), VARIANTS)
    repeats = [in_turns(sim2real.load_config(preset, overrides), VARIANTS) for _ in range(REPEATS)]
    results = {}
    for clock in ("seconds", "cpu_seconds"):
        times = {name: [round(getattr(repeat[name], clock), 2) for repeat in repeats] for name in VARIANTS}
        ratios = [stock / ours for stock, ours in zip(times["stock"], times["ours"], strict=True)]
        results[clock] = times | {"median_ratio": round(statistics.median(ratios), 3)}
    return results


if __name__ == "__main__":
    torch.set_num_threads(1)
    save("stock_torch", {preset: measure(preset, overrides) for preset, overrides in CASES.items()})
