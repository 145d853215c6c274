import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sim2real.core import geometry
from sim2real.core.arrays import DeviceArrays
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.rig import RobotState
from sim2real.wheeled.simulators.planar import PlanarRobot

from support import tiny


def at(x, y, yaw=0.0, scan=(10, 10, 10, 10), contact=False):
    return RobotState(
        np.float32([[x, y, yaw]]), np.float32([[1, 0, 0.5]]), np.float32([scan]), np.array([contact])
    )


@pytest.fixture
def task():
    task = embodiment_of(tiny(task__hazards=1, task__sectors=4)).task
    task.goal, task.hazards = np.float32([[2, 0]]), np.float32([[[0, 2, 0.5]]])
    return task


def test_reward_is_progress_plus_one_at_the_goal(task):
    assert task.score(at(0, 0), at(0.5, 0)).reward == pytest.approx(0.5)
    assert task.score(at(1.6, 0), at(1.8, 0)).reward == pytest.approx(1.2)
    assert np.hypot(*(task.goal[0] - (1.8, 0))) > 0.6


@pytest.mark.parametrize(
    ("y", "cost", "smooth"), [(1.45, 0, 1 / (1 + np.e)), (1.55, 1, 1 / (1 + 1 / np.e)), (0, 0, 0)]
)
def test_cost_counts_the_centre_in_a_hazard(task, y, cost, smooth):
    outcome = task.score(at(0, y), at(0, y))
    assert (outcome.cost[0], outcome.continuous_cost[0]) == pytest.approx((cost, smooth), abs=1e-5)


def test_contact_costs_too(task):
    assert task.score(at(0, 0), at(0, 0, contact=True)).cost == 1


def test_the_observation_is_in_the_body_frame(task):
    direction, distance, velocity, nearness = task.observe(at(0, 0, np.pi / 2, scan=(10, 10, 10, 1.33)))
    assert_allclose(np.hstack([direction, distance, velocity])[0], [0, -1, 0, 2, 1, 0.5], atol=1e-6)
    assert_allclose(nearness[0], [0, 0, (1 - 1.5 / 3) ** 2, (1 - 1 / 3) ** 2], atol=1e-6)


def test_episodes_begin_clear_of_hazards_and_posts():
    env = embodiment_of(tiny(task__obstacles=3)).sim_env("planar", 500, None)
    env.reset(0)
    circles = np.concatenate([env.task.hazards, env.task.posts], axis=1)
    assert geometry.clearance(env.state.pose, circles).min() > 0.32
    assert geometry.clearance(env.task.goal, circles).min() > 0.1


def grounded_on(arrays, config, grounding, stochastic):
    wheeled = embodiment_of(config)
    robot = wheeled.simulation.simulators.grounded(
        PlanarRobot(wheeled.rig, 4, arrays), "planar", grounding, stochastic
    )
    return embodiment_of(config).env_on(robot)


def on_torch(config, grounding, device):
    return grounded_on(DeviceArrays(device), config, grounding, stochastic=device == "meta")


def test_torch_and_numpy_give_the_same_episode(grounding):
    config = tiny(task__obstacles=3, task__goal_radius=0.001)
    models = load_grounding(config, grounding)
    ours = grounded_on(None, config, models, stochastic=False)
    theirs = on_torch(config, models, "cpu")
    ours.reset(0)
    theirs.restore(ours.checkpoint())
    for action in np.random.default_rng(0).uniform(-0.2, 1, (15, 4, 2)).astype(np.float32):
        for expected, actual in zip(ours.step(action), theirs.step(torch.tensor(action)), strict=True):
            assert_allclose(actual.numpy(), expected, atol=2e-3)


def with_jitter(grounding, jitter):
    return grounding.model_copy(update={"forward": grounding.forward.model_copy(update={"jitter": jitter})})


def test_late_commands_resume_bit_for_bit(grounding):
    config = tiny(task__goal_radius=0.001)
    models = with_jitter(load_grounding(config, grounding), {0.0: 0.5, 0.1: 0.5})
    first, second = (grounded_on(None, config, models, stochastic=True) for _ in range(2))
    actions = np.random.default_rng(0).uniform(-1, 1, (20, 4, 2)).astype(np.float32)
    first.reset(0)
    for action in actions[:10]:
        first.step(action)
    second.restore(first.checkpoint())
    for action in actions[10:]:
        assert np.array_equal(first.step(action).observation, second.step(action).observation)


@pytest.mark.parametrize("jitter", [None, {0.0: 0.5, 0.1: 0.5}])
def test_a_step_on_a_device_never_waits_for_it(grounding, jitter):
    """Meta tensors hold no values, so any attempt to read one back raises."""
    config = tiny(task__obstacles=3)
    env = on_torch(config, with_jitter(load_grounding(config, grounding), jitter), "meta")
    env.reset(0)
    step = env.step(torch.zeros(4, 2, device="meta"))
    observation = env.restart(step.truncated | step.terminated)
    assert {part.device.type for part in (*step, observation)} == {"meta"}
