from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.signals import Clearances, PathFollower, Signals
from sim2real.learning.traits import TRAITS
from sim2real.pipeline.adapting import adapt
from sim2real.pipeline.deployment import deploy
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.reporting import report

from arms import ON_A_DRIVER, SMALL, Arm, two_links
from support import ROOT, assert_resumes_exactly, outcome


def task_and_state(config, positions):
    jointed = embodiment_of(config)
    state = jointed.rig.blank_state(1, jointed.task.arrays)._replace(positions=np.array([positions], float))
    jointed.task.begin(np.ones(1, bool), state)
    return jointed.task, state


@pytest.mark.parametrize(
    ("positions", "sphere", "table", "cost"),
    [
        ([0, 0], [0.5, 0, 0.9, 0.05], 0, 0),
        ([0, 0], [0.5, 0, 0.84, 0.05], 0, 1),
        ([0, 1.95], [9, 9, 9, 0], 0, 1),
        ([1, 0], [9, 9, 9, 0], 0.5, 1),
    ],
    ids=["clear", "in the sphere", "at a limit", "in the table"],
)
def test_what_reach_round_a_sphere_costs(tmp_path, positions, sphere, table, cost):
    task, state = task_and_state(
        two_links(tmp_path, {"robot.table": table, "task.keep_out": "auto"}), positions
    )
    task.sphere[:] = sphere
    assert task.score(state, state).cost == cost


def test_reach_round_a_sphere_pays_for_progress_and_for_stopping_at_the_target(tmp_path):
    task, level = task_and_state(two_links(tmp_path, {"task.keep_out": "auto"}), [0, 0])
    task.goal[:], hanging = [0, 0, 0.3], level._replace(positions=np.array([[np.pi / 2, 0]]))
    assert task.score(level, hanging).reward == pytest.approx(3 * np.sqrt(2))
    assert task.score(hanging, hanging).reward == pytest.approx(1)
    assert task.goal[0] != pytest.approx([0, 0, 0.3])


def test_a_swing_up_succeeds_only_if_it_ends_with_two_seconds_up():
    task, down = task_and_state(sim2real.load_config("double-pendulum", {"task.steps": 150}), [0, 0])
    up = down._replace(positions=np.array([[np.pi, 0.0]]))
    successes = []
    for steps_up in (90, 110):
        if task.age.any():
            task.begin(np.ones(1, bool), down)
        rewards = [task.score(down, state).reward[0] for state in [down] * (150 - steps_up) + [up] * steps_up]
        successes.append(task.counts(down, up)["successes"][0])
    assert (rewards[0], rewards[-1]) == pytest.approx((0, 0.15), abs=2e-3)
    assert successes == [False, True]
    assert task.score(up, up._replace(velocities=np.array([[0, -16.0]]))).cost == 1


@pytest.mark.parametrize("backend", ["mujoco", "pybullet"])
def test_a_task_of_ones_own_pushes_its_box_and_resumes_exactly(tmp_path, backend):
    config = sim2real.load_config(ROOT / "examples/push_box/push.yaml", SMALL | {"sim.backend": backend})
    env = embodiment_of(config).sim_env(backend, 2, None)
    env.reset(0)
    for target in (
        [[0.5, 0, 0, 0, 0]] * 10 + [[0.5, 0.4, 0.2, 0.35, 0]] * 12 + [[-0.3, 0.4, 0.2, 0.35, 0]] * 20
    ):
        env.step(np.float32((target - env.state.commands) / env.task.command_high * [[1], [0]]))
    env.close()
    assert env.state.objects[0, 0, 1] > 0.03
    assert env.state.objects[1, 0, :3] == pytest.approx([0.3, 0, 0.02], abs=2e-3)
    assert_resumes_exactly(config, tmp_path)


def test_grounded_training_resumes_exactly(laden, tmp_path):
    config = sim2real.load_config(laden[0], SMALL)
    assert_resumes_exactly(config, tmp_path, load_grounding(config, laden[1] / "grounding"))


@pytest.mark.parametrize("algorithm", sorted(TRAITS.keys() - {"ppo_lagrangian"}))
def test_every_algorithm_trains_a_pendulum(tmp_path, algorithm):
    keys = {
        "train.algorithm": algorithm,
        "train.cost_limit": 5 if algorithm == "cpo" else None,
        "train.entropy_bonus": 0,
    }
    keys |= {"train.snapshots": "all", "train.replay.warm_up": 16, "train.es.episodes": 4}
    sim2real.train(sim2real.load_config("double-pendulum", SMALL | keys), tmp_path)
    first, *_, last = (outcome(each)[1] for each in sorted(tmp_path.glob("snapshots/*")))
    assert first != last
    assert np.isfinite(sim2real.evaluate(tmp_path, episodes=2)["return"])


@pytest.mark.parametrize(("is_training", "share"), [(True, 0.85), (False, 0)])
def test_most_of_a_learners_episodes_of_reach_begin_where_the_last_ended(tmp_path, is_training, share):
    jointed = embodiment_of(two_links(tmp_path, {"robot.tool": "hand", "sim.workers": 0, "task.steps": 10}))
    make = jointed.learners_env if is_training else jointed.sim_env
    with closing(make("mujoco", 2000, None)) as env:
        first = env.reset(0)
        for _ in range(10):
            env.step(-np.ones((2000, 2)))
        ended = env.state.positions
        env.restart(np.ones(2000, bool))
        assert (env.state.positions == ended).all(axis=1).mean() == pytest.approx(share, abs=0.025)
        env.step(np.ones((2000, 2)))
        assert env.reset(0) == pytest.approx(first)


def test_reach_charges_for_a_wrist_that_has_rolled_and_for_no_joint_that_reaches():
    task = embodiment_of(sim2real.load_config("so101")).task
    state = task.rig.blank_state(1, task.arrays)
    strayed = state._replace(positions=task.rig.home_positions + np.array([[0.5, 0.4, 0.3, 0.2, -1.5]]))
    assert task.posture_reward(state, strayed) == pytest.approx([1.5])


@pytest.mark.long
def test_an_arm_learns_to_reach(tmp_path):
    keys = {"steps": 250_000, "cost_limit": None, "evaluations": 1, "evaluation_episodes": 16}
    roughly = {"train": keys, "sim.workers": 0, "task.goal_radius": 0.02}  # millimetres take a whole training
    result = sim2real.train(sim2real.load_config("so101", roughly), tmp_path)
    assert result["return"] > 15  # standing still earns about 2, and to rest on each target at once 35
    assert result["success_rate"] > 0.7
    assert result["warnings"] == []


def test_a_policy_is_forecast_filmed_reported_deployed_and_adapted(laden, tmp_path):
    config, training = sim2real.load_config(laden[0], SMALL), tmp_path / "training"
    sim2real.train(config, training, laden[1] / "grounding")
    result = sim2real.evaluate(training, "real", 1, video=tmp_path / "arm.gif")
    assert result["forecast"]["return"][0] < result["return"] < result["forecast"]["return"][1]
    assert (tmp_path / "arm.gif").stat().st_size > 1000
    report([training])
    assert "Each joint against the log" in (training / "report.html").read_text()
    logged = deploy(training, 1, {"task.steps": 100})["log"]
    assert embodiment_of(config).grounder.seconds_in(training / logged) == pytest.approx(4, abs=0.1)
    adapted = adapt(training, tmp_path / "adapted", laden[1] / "log", {"grounding.method": "randomize"})
    assert adapted["grounding"]["method"] == "randomize"


def test_poses_that_meet_the_table_or_the_arm_itself_do_not_hold():
    rig = embodiment_of(sim2real.load_config("so101")).rig
    clearances = Clearances(rig, 0.02, np.zeros(5))
    poses = [0.5, 0.3, -0.3, 0.5, 1], [0, 1.2, 0, 0, 0], [0, -1, 1.65, 1.6, 0], [2, 0, 0, 0, 0]
    assert [clearances.breach(np.array([pose], float)) for pose in poses] == [
        "",
        "brings the link of elbow_flex too near the table",
        "brings the link of wrist_roll too near the table",
        "takes shoulder_pan past its limit",
    ]


def test_signals_unfold_an_arm_that_rests_past_a_limit_or_say_what_is_in_the_way(monkeypatch):
    rig = embodiment_of(sim2real.load_config("so101")).rig
    signals = Signals(rig, 0.7, speeds := np.ones(5), PathFollower(rig, speeds), np.random.default_rng(0))
    folded, jammed = np.array([[0, -1.8, 1.68, 1.25, 0], [0, -1.74, 1.74, 1.2, 0]])
    end = signals.path(folded, 50, Clearances(rig, 0.02, folded))[-1]
    assert (end == end.clip(*rig.limits)).all()
    deepest = rig.collisions.gaps(signals.path(jammed, 50, Clearances(rig, 0.02, jammed))).min(axis=1)
    assert deepest[0] < -0.02 < 0 < deepest[-1]
    assert deepest.argmin() < 5

    monkeypatch.setattr(Clearances, "breach", lambda self, poses: "brings a link too near the base")
    with pytest.raises(sim2real.InputError, match="smallest test signal brings a link too near the base"):
        signals.path(jammed, 50, Clearances(rig, 0.02, jammed))


@pytest.mark.long
def test_test_signals_start_small_and_keep_off_the_table(tmp_path):
    config = sim2real.load_config("so101", ON_A_DRIVER | {"task.spread": 1.2})
    sim2real.record(config, tmp_path, 24)
    path = np.array(Arm.last.path)
    signals = path[-24 * 25 :]  # after the first contact
    assert abs(signals[:100] - signals[0]).max() < 0.4 < 0.8 < abs(signals).max()
    assert embodiment_of(config).rig.points(path)[..., 2].min() > 0.01


@pytest.mark.parametrize("control", ["velocity", "torque"])
def test_an_arm_with_no_position_servo_keeps_to_its_signals(tmp_path, control):
    config = two_links(tmp_path, {"robot.control": control, "real.standin.delay": 0.01, "task.rate": 50})
    sim2real.record(config, tmp_path / "log", 20)
    positions = np.loadtxt(tmp_path / "log/joints.csv", delimiter=",", skiprows=1)[:, 1:]
    assert 0.3 < abs(positions).max() < 0.9
