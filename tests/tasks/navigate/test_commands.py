import json
import shutil

import numpy as np
import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.deployment import deploy
from sim2real.wheeled.rig import RobotState

from buildings import GENTLE, write_map
from standin_driver import Room, in_room
from support import TINY, assert_resumes_exactly, cli

WALL = [[0.5, y, 0.2] for y in np.arange(-3, 3.1, 0.4).tolist()]


def test_training_resumes_exactly_among_people(tmp_path):
    config = sim2real.load_config("navigate", GENTLE | TINY | {"task.people": 1, "task.training_worlds": 2})
    assert_resumes_exactly(config, tmp_path)


def rehearsal(count):
    keys = {"training_worlds": 1, "headway": 2, "rewards": {"haste": -2, "velocity_change": 0}}
    return (
        embodiment_of(sim2real.load_config("navigate", {"task": keys}))
        .in_training.sim_env("planar", count, None)
        .task
    )


def before_a_post(distance, speed, x=0, contact=False, count=1, sector=18):
    ranges = np.where(np.arange(36) == sector, np.float32(distance), np.float32(9))
    parts = np.float32([x, 0, 0]), np.float32([speed, 0, 0]), ranges, np.array(contact)
    return RobotState(*(np.stack([part] * count) for part in parts))


@pytest.mark.parametrize("count", [2, 32], ids=["plain", "fused"])
@pytest.mark.parametrize(
    ("asked", "state", "allowed"),
    [
        ([1, 0], {"distance": 3, "speed": 1}, [1, 0]),
        # At 1 m/s its headway is 1.5 s. Half of that takes its front to 0.96 m, with a margin of 0.1125 m.
        ([1, 0], {"distance": 1.0725, "speed": 0}, [0.5, 0]),
        ([0.2, 0], {"distance": 1.0725, "speed": 1}, [0, 0]),
        ([1, 1], {"distance": 0.9, "speed": 1, "sector": 21}, [0, 0]),
        ([1, -1], {"distance": 0.9, "speed": 1, "sector": 21}, [1, -1]),
    ],
    ids=["clear", "slowed", "too fast", "swerving at it", "swerving from it"],
)
def test_in_training_every_other_robot_is_slowed_as_a_guard_would(count, asked, state, allowed):
    given = rehearsal(count).allowed(np.float32([asked] * count), before_a_post(**state, count=count))
    assert given == pytest.approx(np.array([allowed, asked] * (count // 2)), abs=1e-4)


@pytest.mark.parametrize(
    ("post", "contact", "reward"), [(3, False, 0.1), (0.5, False, -0.1), (0.2, True, -0.1)]
)
def test_a_step_is_paid_for_its_progress_less_its_haste(post, contact, reward):
    task, before = rehearsal(1), before_a_post(post, 1)
    task.guide.ahead[:] = 1, 0
    task.allowed(np.float32([[1, 0]]), before)
    outcome = task.score(before, before_a_post(post, 1, 0.1, contact))
    assert outcome.reward[0] == pytest.approx(reward, abs=1e-5)
    assert (outcome.cost[0], outcome.terminated[0]) == (contact, contact)


@pytest.mark.long
def test_evaluate_tries_the_users_maps_and_the_report_draws_that(navigator, tmp_path):
    training = shutil.copytree(navigator, tmp_path / "training")
    write_map(tmp_path / "open.yaml", size=(5, 3))
    write_map(tmp_path / "shut $_$.yaml", (2.4, 0, 2.6, 3), size=(5, 3))
    keys = [f"task.map={tmp_path}", "task.start=[1, 1.5, 0]", "task.goals=[[4, 1.5]]"]
    done = cli("evaluate", training, "--on=real", "--episodes=2", "--json", *(f"--set={key}" for key in keys))
    result = json.loads(done.stdout)
    assert [trip["outcome"] for trip in result["trips"]] == ["arrived", "no way through"]
    assert (result["success_rate"], result["collision_rate"]) == (0.5, 0)
    assert result["seconds_to_goal"] == pytest.approx(result["trips"][0]["seconds"])
    assert result["seconds_to_goal"] > 2.7 / 0.6
    assert json.loads((training / "examples.json").read_text())["examples"][0]["world"] == "shut $_$"
    assert cli("report", training).returncode == 0
    assert "Trips on the stand-in" in (training / "report.html").read_text()


def test_a_map_that_is_asked_for_and_missing_is_not_replaced(navigator, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        sim2real.evaluate(navigator, overrides={"task.map": tmp_path / "typo.yaml"})


def on_a_driver(navigator, posts, **task):
    start = [-1.5, 1, -np.pi / 2]
    room = in_room(sim2real.load_config(navigator / "config.yaml"), side=6, posts=posts, start=start)
    as_trained = {"real.guard.speed_scale": 1}  # slowed, a gentle turn falls into this robot's dead band
    return room | as_trained | {"task": {"start": start, "goals": [[2, 1]]} | task}


@pytest.mark.long
def test_on_a_driver_it_tells_of_arrival_and_stops(navigator):
    result = deploy(navigator, 3, on_a_driver(navigator, [[0.3, 1, 0.3]]))
    assert (result["outcome"], result["episodes"]) == ("arrived", 1)
    assert Room.last.path[-1][:2] == pytest.approx((2, 1), abs=0.35)
    assert not Room.last.touched


def test_on_a_driver_it_warns_that_there_is_no_way_through(navigator):
    result = deploy(navigator, overrides=on_a_driver(navigator, WALL))
    assert result["outcome"] == "no way through"
    assert "There is no way through" in result["warnings"][-1]
    assert not Room.last.touched


@pytest.mark.long
def test_a_live_evaluation_goes_there_and_back(navigator):
    result = sim2real.evaluate(navigator, "real", 2, on_a_driver(navigator, []))
    assert result["success_rate"] == 1
    assert Room.last.path[-1][:2] == pytest.approx((-1.5, 1), abs=0.35)


@pytest.mark.parametrize(
    ("task", "cause"),
    [({"goals": []}, "task.goals"), ({"route": "map"}, "one map"), ({"route": "topic"}, "scans or map")],
)
def test_a_live_robot_that_lacks_something_says_what(navigator, task, cause):
    for command in (deploy, lambda *folder, **keys: sim2real.evaluate(*folder, "real", **keys)):
        with pytest.raises(InputError, match=cause):
            command(navigator, overrides=on_a_driver(navigator, [], **task))
