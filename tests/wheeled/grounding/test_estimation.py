"""The velocity that a real base is scored on, and what an ensemble says beyond its data."""

from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.grounding.coverage import Coverage
from sim2real.wheeled.grounding.estimation import kalman_gains
from sim2real.wheeled.grounding.residual import _unseen_errors

from support import tiny


def test_the_gains_are_those_that_a_kalman_filter_settles_at():
    transition = np.array([[1, 0.08], [0, 0.8]])
    drive = 0.01 * 0.6 * np.array([[0.1], [1]])
    covariance = np.zeros((2, 2))
    for _ in range(500):
        covariance = transition @ covariance @ transition.T + drive @ drive.T
        gains = covariance[0] / (covariance[0, 0] + 0.002**2)
        covariance = covariance - np.outer(gains, covariance[0])
    assert kalman_gains(0.01, 0.002, 0.8, 0.1) == pytest.approx(gains)


@pytest.mark.parametrize(("gain", "most"), [(1.0, 0.45), (0.4, 1.6)], ids=["as grounded", "changed"])
def test_the_estimate_has_less_noise_than_the_poses_and_still_follows_a_changed_robot(grounding, gain, most):
    config = tiny(task__steps=99)
    fit = load_grounding(config, grounding)
    whole = fit.model_copy(update={"sensors": fit.sensors | {"pose_noise": 0.01}})
    weaker = {name: gain * value for name, value in fit.forward.parameters.items() if "gain_" in name}
    robot = whole.with_forward(fit.forward.model_copy(update={"parameters": fit.forward.parameters | weaker}))
    plan = Plan(backend="planar", groundings=(robot,), count=8, forecast_of=whole)
    errors = []
    with closing(embodiment_of(config).loop(plan)) as env:
        env.reset(0)
        simulator = env.robot.robot.robot.robot
        for step in range(60):
            env.step(np.tile(np.float32([0.6 * np.sin(step / 6), 0.2]), (8, 1)))
            states = env.state, env.robot.sensed(env.state)
            errors.append([(each.velocity - simulator.state.velocity)[:, 0] for each in states])
    estimated, raw = np.sqrt(np.mean(np.square(errors), axis=(0, 2)))
    assert raw == pytest.approx(np.sqrt(2) * 0.01 / 0.1, rel=0.15)
    assert estimated < most * raw


def test_members_differ_only_in_what_the_log_does_not_show():
    random = np.random.default_rng(0)
    shown = np.column_stack([100 * random.normal(size=(500, 2)), np.zeros(500)])
    errors = _unseen_errors(shown, 1.0, 2001, random)
    assert errors.mean(axis=0) == pytest.approx(0)
    assert errors.std(axis=0) == pytest.approx([0, 0, 1], abs=0.05)


def test_a_command_is_the_more_novel_the_further_it_is_from_the_recording():
    seconds = np.zeros((15, 15))
    seconds[7, 7] = 1
    drive = tiny().spec.kinematics
    cells_away = np.outer([0, 1, 2, 3, 4, 7], [2 * drive.limits[0] / 15, 0])
    assert Coverage(drive, seconds).novelty(cells_away) == pytest.approx([0, 0, 1 / 3, 2 / 3, 1, 1])


def test_a_log_that_is_hard_to_fit_is_not_beyond_its_own_data(tmp_path):
    config = tiny(real__standin={"delay_jitter": 0.2, "lag": 0, "backlash": 0.5, "message_loss": 0.3})
    sim2real.record(config, tmp_path / "log", 60)
    sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")
    grounding = load_grounding(config, tmp_path / "grounding")
    grounder = embodiment_of(config).grounder
    (run,) = grounder.read(tmp_path / "log")
    commands = run.commands.held_mean(run.window_starts(0.1, 0.1, 0.1), 0.1)
    outside = grounder.outside_data(grounding, 1)
    assert np.mean([outside(None, command[None]) for command in commands]) < 0.03
