from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.core import geometry
from sim2real.core.errors import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.standins.wheeled.robot import StandinRobot
from sim2real.tasks.navigate.body import Body
from sim2real.tasks.navigate.navigator import Navigator
from sim2real.tasks.navigate.route import points_along
from sim2real.tasks.navigate.survey import Survey
from sim2real.tasks.navigate.worlds import mapped, nth_world
from sim2real.wheeled.rig import Placement
from sim2real.wheeled.simulators.factory import Simulators

from buildings import GENTLE, RESOLUTION, trips, write_map
from support import drive

CONFIG = sim2real.load_config("navigate", GENTLE)
BODY = Body.of(CONFIG.spec)


def test_every_kind_of_world_has_a_way_through():
    done = trips({"task.difficulty": [0, 0.3]}, count=4)
    assert [trip["world"].split(",")[0] for trip in done] == ["clutter", "caves", "rooms", "doors"]
    assert {trip["outcome"] for trip in done} == {"arrived"}


def test_a_folder_of_maps_is_taken_in_turn_as_a_person_counts(tmp_path):
    for name in ("floor_10", "floor_2"):
        write_map(tmp_path / f"{name}.yaml", size=(3, 3))
    assert [trip["world"] for trip in trips({"task.map": tmp_path}, count=3)] == [
        "floor_2",
        "floor_10",
        "floor_2",
    ]


def test_a_maps_walls_lie_where_its_cells_do(tmp_path):
    (world,) = mapped(write_map(tmp_path / "box.yaml", (2, 1, 3, 1.5), walled=False))
    corners = world.walls.reshape(-1, 2)
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([2, 1, 3, 1.5], abs=0.6 * RESOLUTION)


@pytest.mark.parametrize(
    ("start", "cause"), [([2.5, 1.2], "not in the free space"), ([1.9, 1.2, 0], "not in the free space")]
)
def test_a_start_in_a_wall_is_refused(tmp_path, start, cause):
    with pytest.raises(InputError, match=cause):
        trips({"task.map": write_map(tmp_path / "box.yaml", (2, 1, 3, 1.5)), "task.start": start})


def test_a_folder_with_no_map_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no map"):
        trips({"task.map": tmp_path})


def test_trainings_routes_are_those_that_the_planner_finds():
    world = nth_world(CONFIG.task, BODY, 3, np.random.default_rng(1))
    survey, distances = Survey(world, BODY), np.array([0.45, 0.9, 1.8])
    start, goal = survey.spots()[[0, -1]]
    looked_up = survey.routes_to(goal, distances)[survey.centres == start][0]

    navigator = Navigator(CONFIG.task, CONFIG.spec, world.surface(0.02))
    navigator.visit([goal], start)
    pose, angles = np.array([[start.real, start.imag, 0]]), geometry.fan(360)
    for _ in range(30):
        navigator.update(pose[0], geometry.cast_at_walls(pose, angles, world.walls[None], 10)[0])
    assert points_along(navigator.route, distances) == pytest.approx(looked_up, abs=0.2)


def test_people_walk_and_never_into_a_robot_that_stands_still():
    config = sim2real.load_config(CONFIG, {"task.people": 1})
    with closing(embodiment_of(config).in_training.sim_env("planar", 64, None)) as env:
        first, before = env.reset(0), env.task.guide.crowd.circles
        for _ in range(45):
            step = env.step(np.zeros((64, 2), np.float32))
            assert not step.cost.any()
    assert (abs(env.task.guide.crowd.circles - before).max(axis=(1, 2)) > 0.1).mean() > 0.8
    assert (step.observation[:, 8:44] != first[:, 8:44]).any(axis=1).mean() > 0.3


@pytest.mark.parametrize("engine", ["planar", "pybullet", "stand-in"])
def test_the_footprints_polygon_is_solid_and_people_are_seen_where_they_have_moved(engine):
    rig = embodiment_of(CONFIG).rig
    ideal = type(CONFIG.real.standin)(message_loss=0)
    robot = (
        StandinRobot(rig, 1, ideal) if engine == "stand-in" else Simulators(rig, CONFIG.sim).open(engine, 1)
    )
    placement = Placement.at_origin(robot)
    placement.walls[0, -3:] = [
        (-1, 0.2, 2, 0.2),
        (-1, -0.2, 2, -0.2),
        (1, -1, 1, 1),
    ]  # narrower than its disc
    with closing(robot):
        ahead, left = robot.start(placement).scan[0, len(rig.ray_angles) * np.array([2, 3]) // 4]
        assert (ahead, left) == pytest.approx((1, 0.2), abs=0.01)
        person = placement.obstacles.copy()
        person[0, 0, :2] = -0.8, 0
        robot.rearrange(person)
        assert drive(robot, [0, 0], 1).scan[0, 0] == pytest.approx(0.7, abs=0.01)
        assert not drive(robot, [0.2, 0], 35).contact[0]
        state = drive(robot, [0.2, 0], 15)
    assert state.contact[0]
    assert state.pose[0, 0] == pytest.approx(1 - 0.21, abs=0.025)
