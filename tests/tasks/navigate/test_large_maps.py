"""What a training holds of a map follows the walls near each robot, and its goals come from all over."""

import copy
import pickle
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import sim2real
from sim2real.core import geometry, migrations
from sim2real.core.errors import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.tasks.navigate import table_guide
from sim2real.tasks.navigate.worlds import mapped
from sim2real.tasks.worlds.grids import Grid, outline_of, read_grid

from buildings import GENTLE, trips, write_map


def write_cells(path, is_solid, resolution=0.05, origin=(0, 0, 0)):
    Image.fromarray(~is_solid).save(path.with_suffix(".png"))
    path.write_text(
        f"image: {path.stem}.png\nresolution: {resolution}\norigin: {list(origin)}\nfree_thresh: 0.196\n"
    )
    return path


def office(folder, side, ragged=False, **about):
    """Rooms of 10 m with doors. A ragged one has rough walls and specks, as SLAM draws them."""
    cells = np.arange(round(side / 0.05))
    is_wall = cells % 200 < 3
    is_open = abs(cells % 200 - 100) < 15
    is_solid = np.outer(is_wall, ~is_open) | np.outer(~is_open, is_wall)
    is_solid = np.pad(is_solid[3:-3, 3:-3], 3, constant_values=True)
    if ragged:
        is_beside = np.roll(is_solid, 1, axis=0) | np.roll(is_solid, 1, axis=1)
        is_solid |= np.random.default_rng(0).random(is_solid.shape) < np.where(is_beside, 0.2, 1 / 800)
    return write_cells(folder / f"office_{side}_{ragged}.yaml", is_solid, **about)


def training(path, count=16, **keys):
    config = sim2real.load_config("navigate", GENTLE | {"task.map": path, "task.arena": 5} | keys)
    return closing(embodiment_of(config).in_training.sim_env("planar", count, None))


def wander(env, steps):
    """Gives every observation. Robots that meet a wall begin again."""
    seen = []
    for _ in range(steps):
        step = env.step(np.tile(np.float32([1, 0.1]), (env.count, 1)))
        seen.append(env.restart(step.terminated | step.truncated))
    return np.array(seen)


def test_goals_come_from_all_over_a_map_of_170_metres(tmp_path):
    with training(office(tmp_path, 170), **{"task.training_worlds": 32}) as env:
        goals = env.task.guide._table.goals
    counts, _, _ = np.histogram2d(*goals.T, bins=3, range=[[0, 170]] * 2)
    assert counts.sum() == 64
    assert counts.min() >= 4


def cost_of(path):
    """The walls that each robot has, and the bytes of a checkpoint."""
    with training(path, count=256) as env:
        env.reset(0)
        return env.robot.rig.walls, len(pickle.dumps(env.checkpoint()))


def test_a_larger_map_gives_a_robot_no_more_walls_and_a_ragged_one_no_larger_a_backup(tmp_path):
    _, clean_bytes = cost_of(office(tmp_path, 60))
    walls, ragged_bytes = cost_of(office(tmp_path, 60, ragged=True))
    walls_on_a_ninth, _ = cost_of(office(tmp_path, 20, ragged=True))
    assert walls < 1.5 * walls_on_a_ninth
    assert ragged_bytes < 1.2 * clean_bytes


def test_a_patch_shows_what_the_whole_map_would_and_its_routes_cross_no_wall(tmp_path):
    path = office(tmp_path, 30, ragged=True, origin=(-40, 7, 0.6))
    (world,) = mapped(path)
    with training(path, count=64, **{"task.sensors": "ideal"}) as env:
        env.reset(0)
        pose = env.state.pose
        walls = np.tile(world.walls, (64, 1, 1))
        angles = np.array(env.robot.rig.ray_angles)
        assert_allclose(env.state.scan, geometry.cast_at_walls(pose, angles, walls, 3.0), atol=2e-3)
        route = env.task.guide.ahead.reshape(-1, 2)
    assert np.hypot(*geometry.from_walls(route, world.walls[None])).min() > 0.15
    assert world.floor.is_free(route @ (1, 1j)).all()


def test_a_cupboard_has_no_goals_and_a_second_building_has(tmp_path):
    walls = (9, 0, 12, 6), (20, 0, 22, 6), (22, 2, 24, 6)
    with training(write_map(tmp_path / "site.yaml", *walls, size=(24, 6))) as env:
        x = env.task.guide._table.goals[:, 0]
    assert np.histogram(x, [0, 10, 21, 24])[0].clip(max=1).tolist() == [1, 1, 0]


def test_a_training_on_a_map_resumes_exactly(tmp_path):
    path = office(tmp_path, 20, ragged=True)
    with training(path) as env, training(path) as resumed:
        env.reset(0)
        wander(env, 20)
        checkpoint = env.checkpoint()
        expected = wander(env, 40)
        resumed.restore(checkpoint)
        assert_array_equal(wander(resumed, 40), expected)


def test_a_backup_that_holds_the_whole_map_goes_on_with_new_episodes(tmp_path):
    """Release 2's had all of the walls for each robot, and its trips' numbers meant other trips."""
    path = office(tmp_path, 20)
    with training(path) as env:
        env.reset(0)
        batch = copy.deepcopy(env.checkpoint())
    simulator = batch["robot"]
    while "walls" not in simulator:
        simulator = simulator["robot"]
    del simulator["worlds"], simulator["world_of"]
    simulator["walls"] = np.tile(np.float32(mapped(path)[0].walls), (16, 1, 1))
    batch["task"] |= batch["task"].pop("guide")
    learner = {"best": None, "phase": "sim", "collector": {"batch": batch}}
    task = {"name": "navigate", "map": str(path), "steps": 1000}
    stored = migrations.backup({"version": 1, "learner": learner, "config": {"task": task}})

    with training(path) as env:
        env.restore(stored["learner"]["collector"]["batch"])
        step = env.step(np.zeros((16, 2), np.float32))
        assert step.truncated.all()
        assert not step.cost.any()
        env.restart(step.truncated)
        assert env.state.scan.min() < 2


def test_a_training_says_when_it_has_room_for_few_of_its_worlds(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(table_guide, "_MOST_CELLS", 10_000)
    with training(office(tmp_path, 20), **{"task.training_worlds": 9}):
        assert "only 2 of its 9 worlds" in caplog.text


def test_a_training_says_when_it_leaves_maps_out(tmp_path, caplog):
    for name in "abc":
        write_map(tmp_path / f"{name}.yaml", size=(3, 3))
    with training(tmp_path, **{"task.training_worlds": 2}):
        assert "only those of the 3 maps" in caplog.text


def test_an_evaluations_trips_on_a_large_map_are_short_enough_to_finish(tmp_path):
    done = trips({"task.map": office(tmp_path, 60), "task.steps": 400}, count=2)
    assert [trip["outcome"] for trip in done] == ["arrived"] * 2
    assert np.hypot(*np.subtract(done[0]["goals"][0], done[1]["goals"][0])) > 8


def test_a_long_saw_of_a_wall_is_outlined():
    """Each tooth is a split of the last, so there are more of them than a recursion could go deep."""
    free = np.ones((9, 9000), bool)
    free[:3] = False
    free[3:6, ::6] = False
    (border,) = outline_of(Grid(free, 1.0, np.zeros(3)), tolerance=0.6)
    assert np.count_nonzero(border[:, 1] > 5) >= 1499


@pytest.mark.parametrize("side", [7100, 10_000, 14_000])
@pytest.mark.filterwarnings("error")
def test_a_map_of_too_many_cells_is_refused_by_its_heading(tmp_path, side):
    path = write_map(tmp_path / "vast.yaml")
    path.with_suffix(".pgm").write_bytes(f"P5 {side} {side} 255\n".encode())
    with pytest.raises(InputError, match="over 50,000,000 cells"):
        read_grid(path)


def test_a_map_of_noise_is_refused(tmp_path):
    path = write_cells(tmp_path / "noise.yaml", np.random.default_rng(0).random((1500, 1500)) < 0.5)
    with pytest.raises(InputError, match="too ragged"):
        read_grid(path)


def test_a_map_whose_resolution_is_in_centimetres_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"2,000 m across.*Check its resolution"):
        mapped(office(tmp_path, 20, resolution=5))


def test_a_map_too_large_for_the_planner_to_know_is_refused(tmp_path):
    path = write_cells(tmp_path / "yard.yaml", np.pad(np.zeros((98, 98), bool), 1, constant_values=True), 4)
    with pytest.raises(InputError, match=r"set task\.route to scans"):
        trips({"task.map": path, "task.route": "map"})
