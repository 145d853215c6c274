"""MuJoCo Warp, on a GPU if there is one, and else on the CPU."""

from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.core.errors import Sim2RealError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.engines import warp_batch
from sim2real.jointed.engines.base import Bodies
from sim2real.jointed.engines.factory import open_engine
from sim2real.jointed.legged import grounding
from sim2real.jointed.parameters import nominal, stacked


def walked(backend):
    """Three robots, each on its own floor, with bumps and pushes, through the end of an episode."""
    legged = embodiment_of(sim2real.load_config("a1", {"task.steps": 30}))
    with closing(legged.in_training.sim_env(backend, 3, None)) as env:
        env.reset(0)
        return np.array([env.step(np.zeros((3, 12), np.float32)).observation for _ in range(40)])


@pytest.mark.long
def test_robots_walk_in_warp_as_in_mujoco():
    ours, other = walked("mujoco"), walked("warp")
    assert ours.std(axis=0).max() > 0.3
    assert other == pytest.approx(ours, abs=0.002)


def standing_in_warp():
    rig = embodiment_of(sim2real.load_config("a1")).rig
    values = stacked([nominal(rig)], np.zeros(2, int)) | grounding.trunks(rig, None, 2)
    engine = open_engine("warp", rig, values, 0.005, 1)
    trunk = np.tile([0, 0, rig.height - 0.01, 1, *[0] * 9], (2, 1))
    positions = np.tile(rig.home_positions, (2, 1))
    engine.place(np.arange(2), Bodies(positions, 0 * positions, np.zeros((2, 0, 13)), trunk))
    return engine


@pytest.mark.long
def test_a_step_sends_warp_only_what_has_changed(monkeypatch):
    engine = standing_in_warp()
    engine.step(np.zeros((2, 12)), np.ones((2, 12)))
    sent = []
    monkeypatch.setattr("warp.array.assign", lambda _, rows: sent.append(rows.shape))
    engine.step(np.ones((2, 12)), np.ones((2, 12)))
    assert sent == [(2, 18)]  # the torques


@pytest.mark.long
def test_contacts_that_warp_has_no_room_for_are_not_dropped_in_silence(monkeypatch):
    monkeypatch.setattr(warp_batch, "_CONTACTS", 1)
    with pytest.raises(Sim2RealError, match=r"room for 1 contacts.*sim\.backend: mujoco"):
        standing_in_warp().step(np.zeros((2, 12)), np.ones((2, 12)))
