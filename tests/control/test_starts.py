"""Where episodes begin: in training, in a simulated evaluation, and on a live robot."""

from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sim2real
from sim2real.core import geometry
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.tasks.reach import ReachTask

from simulated_drivers import Plain, on_a_simulated_driver
from support import ROOT

DOCK = ROOT / "tests/inputs/dock/dock.yaml"


def play_out(env, action):
    """Gives the last state, and the start that the task then places."""
    env.reset(0)
    for _ in range(env.task.settings.steps):
        env.step(np.tile(np.float32(action), (env.count, 1)))
    last = env.state
    placed = []
    place = env.task.place
    env.task.place = lambda mask: placed.append(place(mask)) or placed[-1]
    env.restart(np.ones(env.count, bool))
    return last, placed[0]


def test_an_evaluations_arms_stay_where_they_ended():
    embodiment = embodiment_of(sim2real.load_config("so101", {"task.steps": 15}))
    with closing(embodiment.loop(Plan(backend="mujoco", count=4, fair_starts=True))) as env:
        last, _ = play_out(env, [1, 0, 0, 0, 0])
        assert last.positions[:, 0].min() > 0.3
        assert_allclose(env.state.positions, last.positions)


@pytest.mark.parametrize("control", ["position", "velocity"])
def test_a_live_arm_whose_task_has_a_start_is_brought_there_slowly(control, monkeypatch):
    monkeypatch.setattr(ReachTask, "starts_anywhere", False)
    changes = {"task.steps": 25, "real.guard.first_contact": False, "robot.control": control}
    changes["robot.damping"] = 30 if control == "velocity" else None  # or it would sink at rest
    config = sim2real.load_config("so101", changes)
    live = embodiment_of(sim2real.load_config(config, on_a_simulated_driver(config)))
    with closing(live.loop(Plan(fair_starts=True))) as env:
        last, start = play_out(env, [1, 0, 0, 0, 0])
        assert abs(last.positions - start.positions).max() > 0.3
        assert_allclose(env.state.positions, start.positions, atol=0.1)
        sent = np.array(Plain.last.sent[-50:])
    speeds = np.diff(sent, axis=0) * 25 if control == "position" else sent
    assert abs(speeds).max() == pytest.approx(0.5, rel=0.01)


def test_a_live_base_is_driven_to_its_tasks_start_unless_its_driver_has_put_it_back():
    driver = {"backend": "driver", "driver": "bot:Bot", "driver_options": {"wall": -2}}
    config = sim2real.load_config(DOCK, {"task.steps": 40, "real": driver, "real.guard.response_time": 0.3})
    config = sim2real.load_config(config, {"real.driver_folder": DOCK.parent})
    with closing(embodiment_of(config).loop(Plan(fair_starts=True))) as env:
        last, start = play_out(env, [1, 0.1])
        assert geometry.distance(start.pose[:, :2], last.pose) > 0.4
        assert geometry.distance(start.pose[:, :2], env.state.pose) < 0.07
        assert abs(geometry.wrap(start.pose - env.state.pose)[0, 2]) < 0.15
        assert abs(env.state.velocity).max() < 0.02

    plain = sim2real.load_config(DOCK, {"task.steps": 40, "real.topics.scan": None})
    tended = embodiment_of(sim2real.load_config(plain, on_a_simulated_driver(plain, "Tended")))
    with closing(tended.loop(Plan(fair_starts=True))) as env:
        play_out(env, [1, 0.1])
        assert (Plain.last.resets, Plain.last.seconds) == (1, pytest.approx(5, abs=1))


@pytest.mark.parametrize(("preset", "near"), [("turtlebot3", 0.07), ("mecanum", 0.1), ("f1tenth", 0.5)])
def test_a_forecast_plays_that_move(preset, near):
    task = sim2real.load_config(DOCK).task.model_dump(include={"name", "options", "folder"})
    changes = {"task": task | {"steps": 60}, "real.guard.geofence": None, "real.guard.response_time": 0.1}
    embodiment = embodiment_of(sim2real.load_config(preset, changes))
    with closing(embodiment.loop(Plan(backend="planar", count=16, fair_starts=True))) as env:
        last, start = play_out(env, [0.5] + [0.05] * (len(env.task.command_high) - 1))
        before, after = (geometry.distance(start.pose[:, :2], each.pose) for each in (last, env.state))
    assert np.median(before) > 2 * near
    assert 0 < after.max() < near
