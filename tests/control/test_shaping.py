"""What a learner meets of the guard, and what it is charged."""

from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.control.shaping import Shaping
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan


class Stopper:
    def allowed(self, command, sensed):
        return 0 * command, np.array([False, True, True])


def test_roughness_takes_a_share_of_a_gain_and_the_guard_takes_all_of_it():
    shaping = Shaping(Stopper(), smoothness=0.5)
    assert not shaping.allowed(np.ones((3, 2)), None).any()
    reward = shaping.reward(np.array([2.0, 2, -2]), np.tile([1.0, -1], (3, 1)), np.tile([1.0, 1], (3, 1)))
    assert reward == pytest.approx([2 / np.e, 0, -2])
    assert sum(shaping.terms.values()) == pytest.approx(reward - [2, 2, -2])


def test_a_learner_is_braked_and_unpaid_near_a_wall_and_makes_environment_is_not():
    embodiment = embodiment_of(sim2real.load_config("f1tenth", {"task.smoothness": 0})).in_training
    speeds = []
    for make in (embodiment.learners_env, embodiment.sim_env):
        with closing(make("planar", 4, None)) as env:
            env.reset(0)
            rewards = [env.step(np.tile(np.float32([1, 0]), (4, 1))).reward for _ in range(12)]
            speeds.append((env.state.velocity[:, 0].mean(), np.mean(rewards[6:])))
    (learners, earned), (plain, paid) = speeds
    assert learners < 0.8 * plain
    assert earned < 0.3 * paid


@pytest.mark.parametrize("task", [{}, {"name": "goal", "obstacles": 12}], ids=["car", "among posts"])
def test_the_model_of_braking_agrees_with_the_guard(task):
    changes = {"task": task, "real.guard.response_time": 0.25, "real.guard.geofence": None}
    config = sim2real.load_config("demo" if task else "f1tenth", changes)
    random = np.random.default_rng(0)
    with closing(embodiment_of(config).loop(Plan(backend="planar", count=300))) as env:
        env.reset(0)
        drive = env.robot.rig.drive
        high = env.task.command_high
        requests = np.float32(high * random.uniform([0.3, -0.6], [1, 0.6], (300, 2)))
        present = requests + np.float32(0.1 * high * random.normal(size=(300, 2)))
        state = env.state._replace(velocity=np.float32(drive.body_velocity(drive.motor_targets(present))))
        rules = env.robot.rules
        rules.last = present.astype(float)
        rules._left_by_the_model = lambda rows, *_: rows
        exact = rules.limit(requests, state)[:, 0] / requests[:, 0]
        shares, is_clear = rules._model.verdicts(requests, state.velocity, rules.lookout.ranges)
    is_braked = exact < 0.98
    assert 30 < is_braked.sum() < 270
    assert ((shares < 0.98) == is_braked).mean() > 0.9
    assert (is_clear & is_braked).sum() <= 3
    assert is_clear[~is_braked].mean() > 0.5
