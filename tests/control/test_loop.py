"""Forecasts, evaluations and deployments have one loop, and the guard is in it."""

import re
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.pipeline.deployment import deploy

from legs import SMALL
from simulated_drivers import Plain, on_a_simulated_driver
from support import tiny

OPEN_FLOOR = {"real.topics.scan": None, "task.hazards": 0}


def guarded_simulator(config, count=1):
    embodiment = embodiment_of(config)
    return closing(embodiment.loop(Plan(backend=embodiment.simulation.backend, count=count)))


LIMITED = "of the commands, so it limits this result"


@pytest.fixture(scope="module")
def grounded(trained, grounding, tmp_path_factory):
    """A policy that heads for its goal, with a grounding."""
    folder = tmp_path_factory.mktemp("grounded")
    sim2real.train(tiny(task__steps=100, train__cost_limit=None), folder, grounding, start_from=trained)
    return folder


@pytest.mark.parametrize("on", ["sim", "real"])
def test_a_guard_that_slows_a_base_shows_in_its_forecast_and_its_result(grounded, on):
    free = sim2real.evaluate(grounded, on, episodes=20)
    slowed = sim2real.evaluate(grounded, on, episodes=20, overrides={"real.guard.speed_scale": 0.3})
    assert max(free["guard_share"], *free["forecast"]["guard_share"]) < 0.1
    assert slowed["guard_share"] == slowed["forecast"]["guard_share"][1] == 1
    assert LIMITED in "".join(slowed["forecast"]["advice"])
    assert [LIMITED in "".join(each["warnings"]) for each in (free, slowed)] == [False, True]
    assert slowed["return"] < 0.6 * free["return"]
    assert slowed["forecast"]["return"][1] < free["forecast"]["return"][0]


def test_a_deployment_says_when_the_guard_limits_it(grounded, caplog):
    free = deploy(grounded)
    assert free["guard_share"] < 0.1
    assert LIMITED not in caplog.text
    slowed = deploy(grounded, episodes=2, overrides={"real.guard.speed_scale": 0.3})
    assert slowed["guard_share"] == 1
    assert LIMITED in slowed["warnings"][-1]
    assert LIMITED in caplog.text


def test_a_deployment_on_the_stand_in_is_guarded_and_logs_what_the_guard_sent(trained):
    result = deploy(trained, overrides={"real.guard.speed_scale": 0.25})
    speeds = np.loadtxt(f"{result['log']}/commands.csv", delimiter=",", skiprows=1)[:, 1]
    top_speed = embodiment_of(tiny()).task.command_high[0]
    assert 0.1 * top_speed < abs(speeds).max() <= 0.25 * top_speed + 1e-6


@pytest.mark.parametrize(
    ("guard", "furthest"),
    [({"geofence": 3, "response_time": 0.2}, 1.5), ({"max_acceleration": 0.1, "geofence": None}, 1.3)],
)
def test_a_simulated_base_gets_the_commands_that_the_guards_own_node_gives(guard, furthest):
    config = tiny(**{"real__guard": guard, "task__start": [0, 0, 0], "task__arena": 2}, task__steps=99)
    config = sim2real.load_config(config, OPEN_FLOOR)
    actions = np.float32([[[min(step, 1), 0.15 * np.sin(step / 9)]] for step in range(50)])
    with guarded_simulator(config) as env:
        env.reset(0)
        in_line = [(env.step(action), env.robot.rules.last[0], env.terms())[1:] for action in actions]
        assert 0.8 < env.state.pose[0, 0] < furthest
    with closing(
        embodiment_of(sim2real.load_config(config, on_a_simulated_driver(config))).loop(Plan())
    ) as env:
        env.reset(0)
        changed = [(env.step(action), env.terms())[1]["guard/changed"] for action in actions]
        assert_allclose(Plain.last.sent[-50:], [command for command, _ in in_line], atol=2e-3)
    assert changed == [terms["guard/changed"] for _, terms in in_line]
    assert np.mean(changed) > 0.5


def test_a_simulated_arm_gets_the_commands_that_the_guards_own_node_gives():
    guard = {"max_speed": 0.8, "ease_in": 0, "first_contact": False}
    config = sim2real.load_config("so101", {"real.guard": guard})
    into_the_table = np.float32([[0.2, 1, 0.3, 0.3, 0]])
    live = embodiment_of(sim2real.load_config(config, on_a_simulated_driver(config)))
    with closing(live.loop(Plan())) as env:
        env.reset(0)
        start = env.state.commands
        through_the_node = [(env.step(into_the_table), env.state.commands)[1] for _ in range(60)]
    with guarded_simulator(config) as env:
        env.task.place = lambda mask: env.task.rig.home(1, env.arrays)._replace(positions=start)
        env.reset(0)
        in_line = [(env.step(into_the_table), env.state.commands)[1] for _ in range(60)]
        assert 0.005 < env.task.rig.points(env.state.positions)[..., 2].min() < 0.04
    assert np.diff(in_line, axis=0).max() == pytest.approx(0.8 / 25, rel=1e-4)
    assert_allclose(in_line, through_the_node, atol=0.02)


@pytest.mark.parametrize("backend", ["planar", None], ids=["simulator", "stand-in"])
def test_the_guard_brakes_a_simulated_base_short_of_its_posts(backend):
    def contacts(scan):
        config = tiny(task__obstacles=12, task__arena=3, task__steps=99, real__topics={"scan": scan})
        with closing(embodiment_of(config).loop(Plan(backend=backend, count=6))) as env:
            env.reset(0)
            ahead = np.tile(np.float32([1, 0]), (6, 1))
            return sum((env.step(ahead), env.state.contact.sum())[1] for _ in range(25))

    assert contacts(scan=None) > 5
    assert contacts(scan="scan") == 0


def test_rows_in_the_open_are_those_that_the_guard_would_leave_alone():
    random = np.random.default_rng(0)
    for preset in ("demo", "f1tenth", "mecanum", "turtlebot3"):
        config = sim2real.load_config(
            preset, {"task.name": "goal", "task.obstacles": 3, "sim.backend": "planar"}
        )
        with guarded_simulator(config, count=300) as env:
            env.reset(0)
            batch = env.robot.rules
            limits = env.robot.rig.drive.limits
            requests = random.uniform(-1.2, 1.2, (300, len(limits))) * limits * random.random((300, 1))
            state = env.state._replace(velocity=np.float32(0.3 * random.normal(size=(300, 3))))
            _, is_free, is_near = batch._rules.in_the_open(
                requests, batch.last, state, batch.lookout.look(state)
            )
            batch._rows_to_check = lambda rows, *_: rows
            quick = batch.limit(requests, state)
            batch._rules.in_the_open = lambda requests, *_: (requests, *np.zeros((2, 300), bool))
            assert 10 < (is_free & ~is_near).sum() < 290
            assert_allclose(quick, batch.limit(requests, state), atol=1e-9)


def test_a_stop_ends_a_simulated_episode_and_is_told_of(tmp_path, caplog):
    config = sim2real.load_config("so101", SMALL | {"task.steps": 50})  # in which a weak arm sinks far enough
    sim2real.train(config, tmp_path)
    assert sim2real.evaluate(tmp_path, "real", episodes=4)["terms"]["guard/stopped"] == 0
    weak = {"real.standin.max_effort": 0.05}
    result = sim2real.evaluate(tmp_path, "real", episodes=4, overrides=weak)
    assert result["terms"]["guard/stopped"] == 1
    assert any("The guard ended 4 of 4 episodes with a stop" in each for each in result["warnings"])
    assert any("ended 1 of 1" in each for each in deploy(tmp_path, overrides=weak)["warnings"])
    sim2real.record(sim2real.load_config(config, weak), tmp_path / "log", 10)
    assert re.search("would have stopped a live robot here: .* does not follow its commands", caplog.text)


def test_a_command_that_is_not_finite_never_reaches_a_simulated_robot():
    with guarded_simulator(tiny(), count=2) as env:
        env.reset(0)
        step = env.step(np.float32([[np.nan, 0], [1, 0]]))
        assert step.terminated.tolist() == [True, False]
        assert np.isfinite(env.state.pose).all()


def test_a_driver_is_reset_between_episodes_and_its_log_shows_the_breaks(trained):
    config = sim2real.load_config(tiny(task__steps=100), OPEN_FLOOR)
    overrides = on_a_simulated_driver(config, "Tended") | OPEN_FLOOR | {"real.guard.speed_scale": 1}
    result = deploy(trained, episodes=3, overrides=overrides)
    assert (Plain.last.resets, result["warnings"][1:]) == (2, [])
    poses = np.loadtxt(f"{result['log']}/poses.csv", delimiter=",", skiprows=1)
    (breaks,) = np.nonzero(np.diff(poses[:, 0]) > 5)
    assert len(breaks) == 2
    assert not poses[breaks + 1, 1:].any()
    assert np.hypot(*poses[breaks, 1:3].T).min() > 0.1


def test_an_arm_that_its_driver_puts_back_is_not_sent_to_its_old_target():
    config = sim2real.load_config("so101", {"task.steps": 15})
    with closing(
        sim2real.make(sim2real.load_config(config, on_a_simulated_driver(config, "Tended")), "real")
    ) as env:
        for _ in range(2):
            env.reset()
            assert abs(Plain.last.robot.read()["joint_positions"][0]) < 0.01
            for _ in range(15):
                env.step([1, 0, 0, 0, 0])
            assert Plain.last.robot.read()["joint_positions"][0] > 0.3


@pytest.fixture(scope="module")
def stander(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stander")
    sim2real.train(sim2real.load_config("a1", SMALL | {"task.max_twist": [0.01, 0.01, 0.01]}), folder)
    return folder


def legs_on(kind, **faults):
    overrides = {"task.steps": 100, "real.guard.first_contact": False}
    return on_a_simulated_driver(sim2real.load_config("a1"), kind, **faults) | overrides


def test_a_fall_ends_the_evaluation_unless_the_driver_can_reset(stander):
    with pytest.raises(sim2real.SafetyStop, match=r"leans|fallen"):
        sim2real.evaluate(stander, "real", 3, legs_on("Toppling", knock_at=6.5), force=True)
    result = sim2real.evaluate(stander, "real", 3, legs_on("PickedUp", knock_at=6.5), force=True)
    assert Plain.last.resets == 2
    assert Plain.last.picked_up_at > 6.5 + 1.5  # once it has landed
    assert (result["fall_rate"], result["cost"]) == pytest.approx((1 / 3, 1 / 3))


def test_a_robot_that_its_driver_leaves_lying_ends_with_a_stop(stander):
    with pytest.raises(sim2real.SafetyStop, match=r"did not go on after its reset.*leans"):
        sim2real.evaluate(
            stander, "real", 3, legs_on("PickedUp", knock_at=6.5, is_left_lying=True), force=True
        )


def test_a_reset_does_not_clear_an_e_stop(stander):
    with pytest.raises(sim2real.SafetyStop, match="e-stop"):
        sim2real.evaluate(stander, "real", 3, legs_on("PickedUp", knock_at=99, e_stop_at=5), force=True)
