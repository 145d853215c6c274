import json
import shutil

import numpy as np
import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.embodiments import embodiment_of
from sim2real.embodiments.wheeled.rig import RobotState

from buildings import GENTLE, write_map
from standin_driver import Room, in_room
from support import TINY, assert_resumes_exactly, cli

WALL = [[0.5, y, 0.2] for y in np.arange(-3, 3.1, 0.4).tolist()]


def test_training_resumes_exactly_among_people(tmp_path):
    config = sim2real.load_config("navigate", GENTLE | TINY | {"task.people": 1, "task.training_worlds": 2})
    assert_resumes_exactly(config, tmp_path)


def test_a_step_is_paid_for_its_progress_less_its_haste():
    config = sim2real.load_config(
        "navigate", {"task.training_worlds": 1, "task.headway": 1, "task.rewards.haste": -2}
    )
    task = embodiment_of(config).in_training.task
    task.ahead[:] = 1, 0

    def outcome(post_at, contact=False):
        ranges = np.where(np.arange(36) == 18, np.float32([[post_at]]), 3)
        before, after = (
            RobotState(np.float32([[x, 0, 0]]), np.float32([[1, 0, 0]]), ranges, np.array([contact]))
            for x in (0, 0.1)
        )
        return task.outcome(before, after, ranges, np.array([False]), np.array([False]))

    # In a second its front is at 1.21 m. A post half the margin beyond that is half a quarter's haste.
    assert [outcome(at).reward[0] for at in (2, 1.285, 0.4)] == pytest.approx(
        [0.1, 0.1 - 0.4 / 8, 0.1 - 0.4], abs=1e-5
    )
    assert [(each.cost[0], each.terminated[0]) for each in (outcome(2), outcome(0.2, True))] == [
        (0, False),
        (1, True),
    ]


def test_evaluate_tries_the_users_maps_and_the_report_draws_that(navigator, tmp_path):
    training = shutil.copytree(navigator, tmp_path / "training")
    write_map(tmp_path / "open.yaml", size=(5, 3))
    write_map(tmp_path / "shut $_$.yaml", (2.4, 0, 2.6, 3), size=(5, 3))
    keys = [f"task.map={tmp_path}", "task.start=[1, 1.5, 0]", "task.goals=[[4, 1.5]]"]
    done = cli("evaluate", training, "--on=real", "--episodes=2", "--json", *(f"--set={key}" for key in keys))
    result = json.loads(done.stdout)
    assert [trip["outcome"] for trip in result["trips"]] == ["arrived", "no way through"]
    assert (result["success_rate"], result["collision_rate"]) == (0.5, 0)
    assert result["seconds_to_goal"] == result["trips"][0]["seconds"] > 2.7 / 0.6
    assert json.loads((training / "examples.json").read_text())["examples"][0]["world"] == "shut $_$"
    assert cli("report", training).returncode == 0
    assert "Trips on the stand-in" in (training / "report.html").read_text()


def test_a_map_that_is_asked_for_and_missing_is_not_replaced(navigator, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        sim2real.evaluate(navigator, overrides={"task.map": tmp_path / "typo.yaml"})


def on_a_driver(navigator, posts, **task):
    start = [-1.5, 1, -np.pi / 2]
    room = in_room(sim2real.load_config(navigator / "config.yaml"), side=6, posts=posts, start=start)
    return room | {"task": {"start": start, "goals": [[2, 1]]} | task}


def test_on_a_driver_it_tells_of_arrival_and_stops(navigator):
    result = sim2real.deploy(navigator, 3, on_a_driver(navigator, [[0.3, 1, 0.3]]))
    assert (result["outcome"], result["episodes"]) == ("arrived", 1)
    assert Room.last.path[-1][:2] == pytest.approx((2, 1), abs=0.35)
    assert not Room.last.touched


def test_on_a_driver_it_warns_that_there_is_no_way_through(navigator):
    result = sim2real.deploy(navigator, overrides=on_a_driver(navigator, WALL))
    assert result["outcome"] == "no way through"
    assert "There is no way through" in result["warnings"][-1]
    assert not Room.last.touched


def test_a_live_evaluation_goes_there_and_back(navigator):
    result = sim2real.evaluate(navigator, "real", 2, on_a_driver(navigator, []))
    assert result["success_rate"] == 1
    assert Room.last.path[-1][:2] == pytest.approx((-1.5, 1), abs=0.35)


@pytest.mark.parametrize(
    ("task", "cause"),
    [({"goals": []}, "task.goals"), ({"route": "map"}, "one map"), ({"route": "topic"}, "scans or map")],
)
def test_a_live_robot_that_lacks_something_says_what(navigator, task, cause):
    for command in (sim2real.deploy, lambda *folder, **keys: sim2real.evaluate(*folder, "real", **keys)):
        with pytest.raises(InputError, match=cause):
            command(navigator, overrides=on_a_driver(navigator, [], **task))
