"""Before a robot moves, and while it does."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import sim2real
from sim2real.core.errors import InputError, SafetyStop
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline import deployment
from sim2real.pipeline.adapting import adapt
from sim2real.pipeline.folders import load_grounding

from standin_driver import Room, in_room
from support import tiny
from toy_drivers import entries, on_driver

LEARNING = {"train__steps": 65536, "train__envs": 256, "train__epoch_steps": 4096, "train__minibatch": 512}


@pytest.fixture(scope="module")
def grounded(grounding, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grounded")
    sim2real.train(tiny(task__steps=300, train__cost_limit=None, **LEARNING), folder, grounding)
    return folder


def deployed(folder, episodes, **options):
    room = in_room(tiny(), side=12, **options)
    return deployment.deploy(folder, episodes, room | {"real.guard.blind_timeout": None})


def test_an_unchanged_robot_gets_no_warning_and_leaves_a_log(grounded, grounding):
    result = deployed(grounded, 2)
    assert result["warnings"] == []
    assert sim2real.replay(tiny(), result["log"], grounding)["position_error"] < 0.15


def test_a_slower_link_is_noticed_slows_the_robot_and_can_be_adapted_to(grounded, tmp_path):
    result = deployed(grounded, 3, change={"delay": 0.5}, unchanged_for=15)
    assert "The robot has changed" in result["warnings"][0]
    commands = np.loadtxt(f"{result['log']}/commands.csv", delimiter=",", skiprows=1)
    assert abs(commands[commands[:, 0] < 15, 1]).max() > 1
    # This policy mostly drives flat out, where a delay is slow to show.
    assert abs(commands[commands[:, 0] > 40, 1]).max() <= 0.6 * 1.5 + 1e-6

    idle = shutil.copytree(result["log"], f"{result['log']}-later")  # of a guard that was never enabled
    Path(idle, "commands.csv").write_text("t,v,w\n")
    adapted = adapt(grounded, tmp_path, overrides={"train.steps": 4096})
    with pytest.raises(InputError, match="adapted to another log"):
        adapt(grounded, tmp_path, idle)
    assert adapted["grounding"]["parameters"]["delay"] == pytest.approx(0.5, abs=0.08)
    assert load_grounding(tiny(), tmp_path).identity != load_grounding(tiny(), grounded).identity


@pytest.mark.parametrize(
    ("overrides", "complaint"),
    [
        ({"record.area": 10}, r"record\.area \(10 m\) reaches beyond real\.guard\.geofence"),
        ({"task.arena": 1}, r"task\.arena \(1 m\) is too small"),
        ({"task.goals": [[1, 1], [5, 0]]}, r"\[5.0, 0.0\] lies outside"),
    ],
)
def test_settings_that_contradict_each_other_move_nothing(tmp_path, overrides, complaint):
    config = sim2real.load_config(tiny(), on_driver("Simulated", tmp_path / "diary") | overrides)
    with pytest.raises(InputError, match=complaint):
        sim2real.record(config, tmp_path / "log", 5)
    assert not entries(tmp_path / "diary", "sent")
    with pytest.raises(InputError, match=complaint):
        deployment.check(config)


def test_a_robot_that_does_not_move_is_not_called_recorded(tmp_path):
    config = tiny(real__standin={"dead_band": 50})
    with pytest.raises(SafetyStop, match=r"not move.* saved in"):
        sim2real.record(sim2real.load_config(config, in_room(config, side=8)), tmp_path, 30)


@pytest.mark.parametrize("start", [(8, 1, 2), (11, -2, 0)])
def test_a_goal_in_a_fixed_frame_is_the_same_place_from_any_start(trained, start):
    task = {"frame": "odom", "centre": [10, 0], "goals": [[9, -1]], "hazards": 0, "steps": 150}
    room = in_room(tiny(real__standin={"delay": 0, "lag": 0}), side=30, start=start)
    deployment.deploy(trained, 1, room | {"task": task, "real.guard.blind_timeout": None})
    assert np.hypot(*(Room.last.path[-1][:2] - np.array([9, -1]))) < 0.7


def test_a_keep_out_zone_is_always_there_and_costs():
    task = {"frame": "map", "centre": [10, 0], "keep_out": [[11, 2, 0.5]], "hazards": 1, "start": [11, 2.2]}
    env = embodiment_of(tiny(task=task)).sim_env("planar", 3, None)
    env.reset(0)
    assert env.task.hazards[:, 1].tolist() == [[11, 2, 0.5]] * 3
    assert env.step(np.zeros((3, 2), np.float32)).cost.tolist() == [1, 1, 1]
