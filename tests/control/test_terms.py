"""Observations, actions, rewards and costs are named terms, which the config weighs, shapes and adds to."""

import json
import math
import re
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sim2real
from sim2real.control.terms import cost_of, reward_of
from sim2real.core.arrays import Arrays
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.tasks.stride import Stride
from sim2real.tasks.wheeled_settings import Costs, Rewards

from legs import SMALL
from support import ROOT, TINY, assert_resumes_exactly, cli, progress, tiny

STATE = (np.zeros(2),)


def own(name, **more):
    return {"function": f"own_terms:{name}"} | more


def env_of(config, count=1):
    embodiment = embodiment_of(config).in_training
    return closing(embodiment.sim_env(embodiment.simulation.local_backend, count, None))


def steps(config, action, count=12):
    """The last of them, and its terms."""
    with env_of(config) as env:
        env.reset(0)
        for _ in range(count):
            step = env.step(np.float32([action]))
        return step, {name: value.item() for name, value in env.terms().items()}, env


def constant(*values):
    return lambda before, after: np.array(values)


def test_discounts_multiply_the_rest_and_their_parts_add_up():
    terms = {
        "pay": sim2real.Reward(constant(1, 3), 2),
        "tilt": sim2real.Reward(constant(1, 0), -0.3, discounts=True),
        "slip": sim2real.Reward(constant(2, 0), -0.05, discounts=True),
        "unweighted": sim2real.Reward(None, 0),
    }
    total, parts = reward_of(terms, Rewards(), STATE, STATE, Arrays())
    lost = 2 * (1 - math.exp(-0.4))
    assert_allclose(total, [2 - lost, 6], rtol=1e-6)
    assert list(parts) == ["pay", "tilt", "slip"]
    assert_allclose(list(parts.values()), [[2, 6], [-0.75 * lost, 0], [-0.25 * lost, 0]], rtol=1e-6)


def test_the_greatest_cost_counts_and_a_charge_is_added_to_it():
    terms = {
        "crash": sim2real.Cost(constant(1, 0), 100, is_charge=True),
        "hazard": sim2real.Cost(constant(1, 1)),
        "contact": sim2real.Cost(lambda *_: (np.array([True, False]), np.array([0.9, 0.2]))),
    }
    total, smooth, amounts = cost_of(terms, Costs(hazard=0.5, contact=3), STATE, STATE, Arrays())
    assert_allclose([total, smooth], [[103, 0.5], [102.7, 0.6]], rtol=1e-6)
    assert amounts["contact"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("preset", "name", "action"),
    [
        ("demo", "progress", [1, 0]),
        ("f1tenth", "progress", [1, 0]),
        ("navigate", "progress", [1, 0]),
        ("so101", "progress", [1, 0, 0, 0, 0]),
        ("double-pendulum", "height", [1, 0]),
        ("a1", "speed_tracking", [0.2] * 12),
    ],
)
def test_every_tasks_terms_add_up_to_its_reward_and_take_their_weights_from_the_config(preset, name, action):
    config = sim2real.load_config(preset, {"sim.workers": 0})
    step, terms, _ = steps(config, action, count=2)
    assert sum(value for key, value in terms.items() if key.startswith("reward/")) == pytest.approx(
        step.reward.item(), abs=1e-6
    )
    tripled = sim2real.load_config(config, {f"task.rewards.{name}": 3 * getattr(config.task.rewards, name)})
    assert abs(terms[f"reward/{name}"]) > 1e-5
    assert steps(tripled, action, count=2)[1][f"reward/{name}"] == pytest.approx(
        3 * terms[f"reward/{name}"], rel=1e-4
    )


def test_a_joint_cost_counts_only_in_the_tasks_that_weigh_it():
    config = sim2real.load_config("so101", {"task.max_speed": 0.5, "task.costs": {"keep_out": 0}})
    with env_of(config) as env:
        env.reset(0)
        slow = env.state
        fast = slow._replace(velocities=slow.velocities + 0.6)
        assert env.task.score(slow, fast).cost == [0]
        assert env.task.named_costs(slow, fast)["joint_speed"] == [True]
    with env_of(sim2real.load_config(config, {"task.costs.joint_speed": 2})) as env:
        env.reset(0)
        assert env.task.score(slow, fast).cost == [2]


@pytest.mark.parametrize("task", ["goal", "own_terms:OwnScore"])
def test_a_function_and_a_line_of_config_add_a_reward_or_a_cost(task):
    plain = tiny(task__name=task, task__hazards=0)
    added = {"task.rewards.speed": own("speed", weight=0.5), "task.costs.too_fast": own("too_fast", weight=2)}
    before, _, _ = steps(plain, [1, 0])
    after, terms, env = steps(sim2real.load_config(plain, added), [1, 0])
    speed = env.state.velocity[0, 0]
    assert speed > 0.5
    assert (after.reward - before.reward, terms["reward/speed"]) == pytest.approx((speed / 2, speed / 2))
    assert (after.cost, terms["cost/too_fast"], env.named_costs()["too_fast"]) == (2, 1, 1)


def test_an_added_term_sees_the_goal_that_held_during_the_step():
    route = {"task.goals": [[0, 0], [2, 0]], "task.start": [0, 0, 0], "task.rewards.x": own("goal_x")}
    _, terms, env = steps(sim2real.load_config(tiny(), route), [0, 0], count=1)
    assert (terms["reward/goal"], terms["reward/x"], env.task.goal[0, 0]) == (1, 0, 2)


def test_observation_terms_are_scaled_remembered_added_and_left_out():
    shaped = {
        "goal_distance": {"group": "none"},
        "velocity": {"scale": 0.5, "history": 2},
        "nearness": {"group": "critic"},
        "heading": own("heading", scale=2),
        "place": own("place", group="critic"),
    }
    with env_of(tiny(task__observations=shaped), count=3) as env:
        env.reset(0)
        states = []
        for _ in range(3):
            observation = env.step(np.ones((3, 2), np.float32)).observation
            states.append(env.state)
        assert env.observer.parts == {
            "goal_direction": 3,
            "velocity": 2,
            "velocity_history": 4,
            "heading": 1,
            "recent_actions": 8,
        }
        assert observation.dtype == np.float32
        assert_allclose(
            observation[:, 3:9], 0.5 * np.hstack([each.velocity[:, ::2] for each in states[::-1]])
        )
        assert_allclose(observation[:, 9], 2 * env.state.pose[:, 2])
        assert env.privileged_observation().shape == (3, env.spaces.truth_size) == (3, 18)
        assert_array_equal(env.privileged_observation()[:, -2:], env.state.pose[:, :2])
        restarted = env.restart(np.array([True, False, False]))
    assert not restarted[0, 5:9].any()
    assert_array_equal(restarted[1:], observation[1:])


def test_a_task_that_writes_its_own_observe_has_its_features_shaped_too():
    step, _, _ = steps(
        tiny(task__name="own_terms:OwnScore", task__observations={"one": {"scale": 7}}), [0, 0]
    )
    assert step.observation[0, 3] == 7


def test_terms_are_logged_by_name_resume_exactly_and_are_stored_with_the_policy(tmp_path):
    (tmp_path / "terms_beside_the_config.py").write_text((ROOT / "tests/own_terms.py").read_text())
    (tmp_path / "rover.yaml").write_text(
        """
        extends: demo
        task:
          rewards:
            speed: {function: terms_beside_the_config:speed, weight: 0.1}
          costs:
            too_fast: {function: terms_beside_the_config:too_fast, weight: 0}
          observations:
            velocity: {history: 1}
            place: {function: terms_beside_the_config:place, group: critic}
        train:
          cost_limits: {too_fast: 5}
        """
    )
    assert_resumes_exactly(sim2real.load_config(tmp_path / "rover.yaml", TINY), tmp_path)
    rows = progress(tmp_path / "whole")
    names = ["reward/progress", "reward/goal", "reward/speed", "cost/contact", "cost/hazard", "cost/too_fast"]
    assert [name for name in rows[-1] if "/" in name] == [*names, "reward/roughness"]

    result = json.loads(cli("evaluate", tmp_path / "whole", "--episodes", 8, "--json").stdout)
    assert sum(result["terms"][name] for name in names[:3]) == pytest.approx(result["return"], abs=1e-4)
    assert result["terms"]["cost/too_fast"] == result["costs"]["too_fast"]
    layout = sim2real.load_policy(tmp_path / "whole").metadata["observation_terms"]
    assert layout[2] == {"name": "velocity", "width": 2, "scale": 1, "history": 1}
    with pytest.raises(sim2real.InputError, match="observation_terms was"):
        sim2real.evaluate(tmp_path / "whole", overrides={"task.observations.velocity.scale": 2})


def test_the_logged_terms_are_an_episodes_totals(tmp_path):
    sim2real.train(tiny(task__name="own_terms:Goal", task__rewards={"bonus": 2}), tmp_path)
    assert [float(row["reward/bonus"]) for row in progress(tmp_path)] == pytest.approx([2 * 20] * 4)


def test_a_stage_that_brings_a_new_term_adds_a_column(tmp_path):
    stage = {"until": 512, "set": {"task.rewards.velocity_change": 0}}
    sim2real.train(tiny(task__rewards={"velocity_change": -1}, train__curriculum=[stage]), tmp_path)
    logged = [row["reward/velocity_change"] for row in progress(tmp_path)]
    assert logged[:2] == ["", ""]
    assert max(map(float, logged[2:])) < 0


def test_an_older_policy_keeps_its_observation():
    with pytest.raises(sim2real.InputError, match="observation_terms was"):
        sim2real.evaluate(
            ROOT / "tests/released/formats-2/trainings/a1", overrides={"task.observations.twist.scale": 2}
        )


@pytest.mark.parametrize(
    ("preset", "task"),
    [
        ("demo", "Goal"),
        ("fleet", "Fleet"),
        ("f1tenth", "Drive"),
        ("navigate", "Navigate"),
        ("so101", "Reach"),
        ("double-pendulum", "SwingUp"),
        ("a1", "Walk"),
    ],
)
def test_every_built_in_task_can_be_subclassed(preset, task, tmp_path):
    config = sim2real.load_config(
        preset, SMALL | {"task.name": f"own_terms:{task}", "task.steps": 10, "real.backend": "standin"}
    )
    if config.kind == "wheeled":
        small = {"sim.backend": "planar", "task.training_worlds": 2, "train.pretrain.share": 0}
        config = sim2real.load_config(config, small)
    sim2real.train(sim2real.load_config(config, {"train.cost_limits": {"always": 99}}), tmp_path)
    result = sim2real.evaluate(tmp_path, on="real", episodes=1)
    assert (result["terms"]["reward/bonus"], result["costs"]["always"]) == (5, 10)
    assert ["one", 1] in sim2real.load_policy(tmp_path).metadata["observation"]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"rewards": {"progres": 2}}, "unknown key 'progres'; did you mean 'progress'?"),
        (
            {"name": "own_terms:Goal", "rewards": {"bonsu": 2}},
            "task.rewards.bonsu: the task has no such term",
        ),
        ({"rewards": {"mine": {"functon": "a:b"}}}, "did you mean 'function'?"),
        ({"rewards": {"mine": own("missing")}}, "task.rewards.mine: cannot load own_terms:missing"),
        ({"rewards": {"mine": own("broken")}}, "task.rewards.mine: own_terms:broken raised AttributeError"),
        ({"rewards": {"mine": own("one_number")}}, "gave the shape (), and should give a number for each"),
        ({"costs": {"mine": own("too_fast", weight=-1)}}, "the cost 'mine' cannot be negative"),
        ({"name": "own_terms:Goal", "rewards": {"bonus": own("speed")}}, "has a term of that name"),
        ({"observations": {"velocty": {}}}, "give its `function`, or name one of goal_direction"),
        ({"observations": {"velocity": {"group": "critic", "history": 1}}}, "only a term of the actor's"),
    ],
)
def test_a_bad_term_is_named(task, message):
    with pytest.raises(sim2real.InputError, match=re.escape(message)):
        steps(tiny(task=task), [0, 0])


def test_a_weight_that_the_task_does_not_use_is_warned_of(caplog):
    steps(sim2real.load_config("so101", {"task.rewards.foot_slip": -2}), [0] * 5, count=1)
    assert "task.rewards.foot_slip has no effect" in caplog.text


def test_an_arms_action_may_be_its_target():
    config = sim2real.load_config("so101", {"task.action": "target"})
    action = [1, -1, 0, 0.5, 0]
    _, _, early = steps(config, action, count=2)
    _, _, late = steps(config, action, count=30)
    low, high = late.task.rig.box(0.7)
    assert_allclose(late.state.commands[0], low + (high - low) * (np.add(action, 1)) / 2, atol=1e-6)
    with env_of(config) as env:
        env.reset(0)
        assert early.state.commands[0, 0] - env.state.commands[0, 0] == pytest.approx(2 * 1.5 / 25)


@pytest.mark.parametrize(
    ("preset", "action", "message"),
    [
        ("so101", "stride", "takes step or tool or target"),
        ("double-pendulum", "step", "needs position control"),
    ],
)
def test_an_action_that_does_not_suit_is_refused(preset, action, message):
    with pytest.raises(sim2real.InputError, match=message):
        sim2real.make(sim2real.load_config(preset, {"task.action": action}))


def test_a_walk_may_do_without_the_stride_and_observe_the_usual_terms():
    unused = {name: {"group": "none"} for name in ("twist", "stride", "readings")}
    usual = {"angular_velocity": {"scale": 0.25}, "projected_gravity": {}, "joint_positions": {}}
    config = sim2real.load_config("a1", {"task.action": "target", "task.observations": unused | usual})
    step, _, env = steps(config, [0] * 12, count=40)
    home = env.task.rig.home_positions
    assert_allclose(env.state.commands[0], home, atol=1e-6)
    assert list(env.observer.parts) == [*usual, "recent_actions"]
    assert_allclose(step.observation[0, 3:6], [0, 0, -1], atol=0.1)
    assert_allclose(step.observation[0, 6:18], env.state.positions[0] - home, atol=0.01)


def test_a_walks_file_holds_all_that_gives_its_commands(tmp_path):
    sim2real.train(config := sim2real.load_config("a1", SMALL), tmp_path)
    metadata = sim2real.load_policy(tmp_path).metadata
    stride = Stride(
        **{name: np.array(part) for name, part in metadata["action_parameters"]["stride"].items()}
    )
    low, high = np.array(metadata["command_range"])
    _, _, env = steps(config, [0] * 12)
    env.task.twist[:] = 0.3, 0.1, 0
    assert metadata["action_term"] == "stride"
    expected = (low + high) / 2 + stride.offsets(env.task.phase, env.task.twist)
    assert abs(expected - metadata["home"]).max() > 0.1
    nearby = env.state._replace(commands=expected + 0.01)
    assert_allclose(env.action_term.command((low + high)[None] / 2, nearby), expected, atol=1e-5)
