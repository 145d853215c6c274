"""CUDA graphs, on a GPU where there is one, and always as `graphs.py` emulates them."""

from contextlib import closing, nullcontext

import numpy as np
import pytest
import torch

from sim2real.core.arrays import DeviceArrays
from sim2real.learning import capture
from sim2real.learning.capture import Captured
from sim2real.learning.learner import Learner
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.phases import phases_of

import graphs
from support import tiny

EPOCHS = 6
CASES = {
    "grounded": {},
    "posts": {"task__obstacles": 3, "task__start": [0, 0, 0], "train__ppo__max_kl": 1e-4},
    "fleet": {"task__robots": 2, "train__network__kind": "lstm", "train__ppo__objective": "adaptive_kl"},
    "drive": {"task__name": "drive", "train__algorithm": "ppo", "train__cost_limit": None},
    "navigate": {"task__name": "navigate", "task__training_worlds": 2, "task__people": 1},
}


def trained(config, grounding, device, checkpoint=None, epochs=EPOCHS):
    phases = phases_of(config, load_grounding(config, grounding), device)
    with closing(Learner(phases, config.train, 0, device, checkpoint)) as learner:
        return [(learner.epoch(), learner.checkpoint()) for _ in range(epochs)]


@pytest.mark.parametrize("device", [graphs.DEVICE, pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("case", CASES)
def test_graphs_give_the_plain_paths_numbers_and_resume(case, device, planar_grounding, monkeypatch, caplog):
    grounding = planar_grounding
    config = tiny(
        task__steps=6, train__steps=10**4, train__epoch_steps=32, train__minibatch=16, **CASES[case]
    )
    with monkeypatch.context() as patch:
        patch.setattr(capture, "_WARM_UP", EPOCHS)
        plain = trained(config, grounding, device)
    with graphs.emulated(monkeypatch) if device == graphs.DEVICE else nullcontext() as captured:
        fast = trained(config, grounding, device)
        assert "cannot be a CUDA graph" not in caplog.text
        assert captured is None or [graph.count for graph in captured] == [EPOCHS - 2] * 2
        resumed = trained(config, grounding, device, fast[-3][1], epochs=2)

    exact = {"rel": 0, "abs": 0} if captured else {"rel": 1e-3, "abs": 1e-4}
    for run in (fast, resumed):
        for name, value in plain[-1][0].items():
            assert run[-1][0][name] == (pytest.approx(value, **exact) if isinstance(value, float) else value)
        for name, weights in plain[-1][1]["policy"].items():
            assert run[-1][1]["policy"][name] == pytest.approx(weights, **exact)


class Counter:
    def __init__(self):
        self.total, self.calls, self.random = torch.zeros(2), 0, np.random.default_rng(0)

    def sound(self):
        self.total = self.total + 1

    def reads_back(self):
        self.total = self.total + 1 + 0 * self.total.sum().item()

    def sends(self):
        self.total = self.total + torch.tensor([1.0, 1.0])

    def counts_on_the_host(self):
        self.calls += 1
        self.total = 0 * self.total + self.calls

    def draws_on_the_host(self):
        self.total = self.total.floor() + 1 + self.random.uniform(0, 0.9)


@pytest.mark.parametrize(
    ("method", "complaint"),
    [
        ("sound", ""),
        ("reads_back", "waits for the device"),
        ("sends", "waits for the device"),
        ("counts_on_the_host", "calls changes"),
        ("draws_on_the_host", "another total"),
    ],
)
def test_work_that_a_graph_would_get_wrong_is_done_plainly_and_once(method, complaint, monkeypatch, caplog):
    counter = Counter()
    repeat = Captured("Counting", counter)
    with graphs.emulated(monkeypatch):
        for _ in range(7):
            repeat(getattr(counter, method))
    assert counter.total.floor().tolist() == [7, 7]
    assert [complaint in message for message in caplog.messages] == ([True] if complaint else [])


def test_a_graph_takes_new_inputs_and_is_made_again_for_new_shapes(monkeypatch):
    repeat = Captured("Summing")
    with graphs.emulated(monkeypatch) as captured:
        for size, value in [*((2, n) for n in range(5)), *((3, n) for n in range(5))]:
            values = torch.full((size,), float(value))
            assert repeat(values.sum, [values]) == size * value
    assert len(captured) == 2


@pytest.mark.cuda
@pytest.mark.parametrize("spoils", [False, True])
def test_a_capture_outlives_an_old_graphs_garbage_and_one_that_is_spoilt_is_recovered_from(spoils, caplog):
    def drawn(is_spoilt):
        random = DeviceArrays("cuda")
        repeat = Captured("Drawing", random)

        def work():
            if torch.cuda.is_current_stream_capturing():
                [[] for _ in range(10**5)]  # enough to set the collector off
                if is_spoilt:
                    torch.cuda.synchronize()
            return random.normal(4)

        repeat.cycle = repeat
        return torch.stack([repeat(work).clone() for _ in range(6)])

    first = drawn(False)
    assert torch.equal(drawn(spoils), first)
    assert ("cannot be a CUDA graph" in caplog.text) == spoils
    caplog.clear()
    assert torch.equal(drawn(False), first)
    assert not caplog.text
    assert torch.rand(1, device="cuda") < 1
