"""A stored policy sees and does what it did in its release. scripts/store_traces.py made these traces."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sim2real

from traces import trace_of

HERE = Path(__file__).parent
TRACES = sorted(HERE.glob("traces-*/*.npz"))


def training_of(trace):
    return HERE.joinpath(*trace.stem.split("+"))


def test_every_task_has_a_trace():
    tasks = {sim2real.load_config(training_of(trace) / "config.yaml").task.name for trace in TRACES}
    assert tasks == {"goal", "drive", "race", "navigate", "reach", "push", "pick_place", "swing_up", "walk"}


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.stem)
def test_the_same_states_give_the_same_observations_actions_commands_and_scores(trace):
    tape = dict(np.load(trace))
    assert np.ptp(tape["command"], axis=0).max() > 0.1
    played = trace_of(training_of(trace), tape)
    for key in ("observation", "action", "command", "reward", "cost"):
        assert_allclose(played[key], tape[key], atol=1e-4, err_msg=key)
