"""`reach`, `push` and `pick_place` in the simulator."""

import inspect
from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.core.arrays import Arrays
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.parameters import with_objects
from sim2real.jointed.scene.tracker import Tracker

from arms import SMALL, two_links
from support import assert_resumes_exactly
from table_scene import go_to, move

ONE = np.ones(1, bool)


def state_at(embodiment, positions, cube=None):
    blank = embodiment.rig.blank_state(1, Arrays())
    state = blank._replace(positions=np.array([positions], float), commands=np.array([positions], float))
    return state if cube is None else state._replace(objects=np.array([[[*cube, 1, 0, 0, 0][:7]]], float))


def test_reach_pays_for_progress_for_arriving_and_for_staying(tmp_path):
    arm = embodiment_of(two_links(tmp_path))
    level, hanging = (state_at(arm, [angle, 0]) for angle in (0, np.pi / 2))
    task = arm.task
    task.aim(np.array([0, 0, 0.3]))
    assert task.score(level, hanging).reward == pytest.approx(3 * np.sqrt(2) + 1 + 0.2)
    assert task.score(hanging, hanging).reward == pytest.approx(0.2)
    assert task.target[0] == pytest.approx([0, 0, 0.3])


@pytest.mark.parametrize(("seconds", "success"), [(1, True), (2.5, False)])
def test_reach_fails_only_by_missing_a_target_that_stood_for_two_seconds(tmp_path, seconds, success):
    arm = embodiment_of(two_links(tmp_path))
    level = state_at(arm, [0, 0])
    arm.task.aim(np.array([0, 0, 0.3]))
    for _ in range(round(seconds / arm.rig.period)):
        arm.task.score(level, level)
    arm.task.aim(np.array([0.5, 0, 0.8]))
    assert arm.task.score(level, level).success == success


@pytest.mark.parametrize(
    ("cube", "ends", "success", "cost"),
    [
        ([0.3, 0.005, 0.02], True, True, 0),
        ([0.3, 0.016, 0.02], False, True, 0),
        ([0.3, 0.021, 0.02], False, False, 0),
        ([0.3, 0, 0.023, 0.995, 0.1, 0, 0], False, True, 0),
        ([0.3, 0, 0.02, 0.7071, 0.7071, 0, 0], True, True, 0),
        ([0.42, 0, 0.02], True, False, 1),
    ],
    ids=["there", "barely there", "short", "tipped", "rolled over", "out of the workspace"],
)
def test_how_a_push_ends(cube, ends, success, cost):
    arm = embodiment_of(sim2real.load_config("so101-push"))
    state = state_at(arm, arm.rig.home_positions, cube)
    arm.task.aim(np.array([0.3, 0, 0]))
    arm.task.begin(ONE, state)
    outcome = arm.task.score(state, state)
    assert (outcome.terminated, outcome.success, outcome.cost) == (ends, success, cost)


def test_a_cube_that_slides_through_its_target_has_not_arrived():
    arm = embodiment_of(sim2real.load_config("so101-push"))
    states = [state_at(arm, arm.rig.home_positions, [x, 0, 0.02]) for x in np.arange(0.26, 0.34, 0.005)]
    arm.task.aim(np.array([0.3, 0, 0]))
    arm.task.begin(ONE, states[0])
    assert not any(arm.task.score(state, state).terminated for state in states)


@pytest.mark.parametrize(("height", "is_dropped"), [(0.005, False), (0.04, True)])
def test_a_panda_picks_a_cube_and_either_places_or_drops_it(height, is_dropped):
    arm = embodiment_of(sim2real.load_config("panda-pick", {"task.steps": 300}))
    with closing(arm.sim_env("mujoco", 1, None)) as env:
        env.task.place = lambda mask: env.task.at_home(1)
        env.task.aim(np.array([0.5, 0.1, 0]))
        env.reset(0)
        go_to(env, [0.5, 0, 0.02], 1, 25)
        assert not env.task.is_held
        go_to(env, [0.5, 0, 0.02], -1, 10)
        go_to(env, [0.5, 0.1, 0.08], -1, 20)
        assert env.task.is_held
        assert env.state.objects[0, 0, :3] == pytest.approx([0.5, 0.1, 0.08], abs=0.012)
        go_to(env, [0.5, 0.1, 0.025 + height], -1, 15)
        last = next(step for step in go_to(env, [0.5, 0.1, 0.025 + height], 1, 15) if step.terminated)
        assert (last.cost == 1, last.reward > 4) == (is_dropped, not is_dropped)


def test_fingers_that_shut_on_nothing_hold_nothing_and_a_cube_that_was_only_pushed_is_not_placed():
    arm = embodiment_of(sim2real.load_config("panda-pick"))
    with closing(arm.sim_env("mujoco", 1, None)) as env:
        env.reset(0)
        for _ in range(12):
            move(env, 0, 0, 0, 0, -1)
            assert not env.task.is_held
    arm.task.aim(np.array([0.5, 0.1, 0]))
    home = arm.task.at_home(1).positions[0]
    arm.task.begin(ONE, state_at(arm, home, [0.5, 0, 0.02]))
    there = state_at(arm, home, [0.5, 0.1, 0.02])
    assert not any(arm.task.score(there, there).success for _ in range(8))


@pytest.mark.parametrize("preset", ["panda-pick", "so101-pick"])
def test_only_a_learner_begins_midway_and_a_cube_in_its_hand_stays_there(preset):
    arm = embodiment_of(sim2real.load_config(preset))
    with closing(arm.sim_env("mujoco", 32, None)) as env:
        env.reset(0)
        assert not env.task.is_held.any()
    with closing(arm.in_training.sim_env("mujoco", 64, None)) as env:
        env.reset(0)
        held = env.task.is_held
        assert held.mean() == pytest.approx(0.65 * 0.55, abs=0.15)
        for _ in range(5):
            env.step(np.zeros((64, 5), np.float32))
        slipped = env.task.tool_position(env.state.positions) - env.state.objects[:, 0, :3]
        assert np.median(np.linalg.norm(slipped[held], axis=1)) < 0.005
        assert env.task.is_held[held].mean() > 0.9


@pytest.mark.parametrize("preset", ["so101-push", "panda-pick"])
@pytest.mark.long
def test_training_with_an_object_resumes_exactly(tmp_path, preset):
    assert_resumes_exactly(sim2real.load_config(preset, SMALL | {"task.steps": 10}), tmp_path)


@pytest.mark.long
def test_an_arm_learns_to_push(tmp_path):
    keys = {"steps": 110_000, "cost_limit": None, "evaluation_episodes": 16}
    result = sim2real.train(sim2real.load_config("so101-push", {"train": keys, "sim.workers": 0}), tmp_path)
    assert result["success_rate"] > 0.7


def tracker(**values):
    given = {f"object_{name}": np.full(500, each) for name, each in values.items()}
    return Tracker(with_objects(given | {"sign": np.ones((500, 1))}), period=0.1, objects=1)


def poses(x):
    return np.tile([x, 0, 0, 1.0, 0, 0, 0], (500, 1, 1))


def test_a_tracker_shows_a_pose_as_late_as_its_lag():
    late = tracker(lag=0.23)
    late.begin(np.ones(500, bool), poses(0), Arrays())
    seen = [late.follow(poses(step), Arrays())[0, 0, 0] for step in range(1, 6)]
    assert seen == pytest.approx([0, 0, 0.7, 1.7, 2.7])


def test_a_tracker_has_its_noise_and_keeps_the_last_pose_through_its_dropouts():
    faulty = tracker(noise=0.003, dropouts=0.2, gap=0.3)
    arrays = Arrays()
    faulty.begin(np.ones(500, bool), poses(0), arrays)
    seen = np.array([faulty.follow(poses(0), arrays)[:, 0, 0] for _ in range(100)])
    is_stale = np.diff(seen, axis=0) == 0
    assert seen.std() == pytest.approx(0.003, rel=0.03)
    assert is_stale.mean() == pytest.approx(0.2, abs=0.02)
    assert 0.1 * is_stale.sum() / (is_stale[1:] & ~is_stale[:-1]).sum() == pytest.approx(0.3, abs=0.03)


def test_reach_has_targets_for_an_arm_whose_shoulder_is_always_near_the_table():
    task = embodiment_of(sim2real.load_config("so101", {"robot.table": 0.05})).task
    task.begin(ONE, None)
    assert task.target[0, 2] > 0.08


class Stack(sim2real.ObjectTask):
    """The least that a task of one's own gives."""

    def left(self, state):
        return np.linalg.norm(self.target - state.objects[:, 0, :3], axis=1)


def test_a_task_of_ones_own_needs_only_the_way_that_is_left(tmp_path):
    (tmp_path / "own_stack.py").write_text(f"import numpy as np, sim2real\n{inspect.getsource(Stack)}")
    keys = SMALL | {"task.name": "own_stack:Stack", "task.folder": tmp_path}
    sim2real.train(sim2real.load_config("panda-pick", keys), tmp_path / "out")
    metadata = sim2real.load_policy(tmp_path / "out").metadata
    assert [name for name, _ in metadata["channels"]] == ["tool.x", "tool.y", "tool.z", "gripper.opening"]
