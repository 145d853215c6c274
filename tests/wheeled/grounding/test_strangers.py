"""Robots that the presets know nothing of are fitted rightly, or doubted."""

from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from toy_logs import STEP, Toy

import sim2real
from sim2real.core.arrays import Arrays, push
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.forecasting import Forecaster
from sim2real.wheeled.grounding.physical import WheeledModel

from support import tiny


def ground(folder, toy, tamper=lambda commands, poses: None, **overrides):
    config = tiny(**overrides)
    commands, poses = toy.log(config.spec.kinematics)
    tamper(commands, poses)
    np.savetxt(folder / "commands.csv", commands, delimiter=",", header="t,v,w", comments="")
    np.savetxt(folder / "poses.csv", poses, delimiter=",", header="t,x,y,yaw", comments="")
    return sim2real.ground(config, folder, folder / "grounding")


def kinds(result):
    return [each["kind"] for each in result["findings"]]


def test_gazebos_skid_steer_is_replayed_from_its_dimensions_alone(tmp_path):
    """Its plugin limits acceleration to 1 m/s², and the log was made by `record`."""
    folder = Path(__file__).with_name("gazebo_skid")
    config = sim2real.load_config(folder / "robot.yaml", {"sim.backend": "planar"})
    result = sim2real.ground(config, folder, tmp_path)
    assert result["verdict"] == "good"
    assert result["grounded"]["position_error"] < 0.02
    assert result["grounded"]["heading_error"] < 0.03
    found = result["parameters"]
    assert min(found["max_acceleration"], found.get("speed_ramp_up", np.inf)) == pytest.approx(1, rel=0.1)


def test_a_long_delay_is_found_without_a_setting_and_the_policy_remembers_as_long(tmp_path):
    result = ground(tmp_path, Toy(delay=2.0))
    found = result["parameters"]
    assert found["delay"] + found["speed_lag"] == pytest.approx(2.15 - STEP / 2, abs=0.02)
    assert result["verdict"] == "good"
    config = tiny(train__steps=256)
    sim2real.train(config, tmp_path / "policy", tmp_path / "grounding")
    assert sim2real.load_config(tmp_path / "policy/config.yaml").task.action_history in (21, 22)
    assert sim2real.train(tiny(train__steps=512), tmp_path / "policy", tmp_path / "grounding")[
        "resumed_from_step"
    ]
    sim2real.record(config, tmp_path / "with-policy", 1, tmp_path / "policy")


def test_a_springy_robot_gets_a_second_order_response(tmp_path):
    found = ground(tmp_path, Toy(damping=0.3))["parameters"]
    assert (found["speed_inertia"], found["turn_inertia"]) == pytest.approx((1 / 3, 1 / 3), rel=0.05)
    assert found["speed_lag"] == pytest.approx(2 * 0.3 / 3, rel=0.1)


def test_a_weak_reverse_is_found_and_nothing_else_is_added(tmp_path):
    found = ground(tmp_path, Toy(reverse_gain=0.5))["parameters"]
    assert found["reverse_gain"] == pytest.approx(0.5, abs=0.02)
    model = WheeledModel(embodiment_of(tiny()).rig)
    optional = model.all_parameters().keys() - model.parameters().keys()
    assert found.keys() & optional == {"reverse_gain", "reverse_pause"}


@pytest.mark.parametrize("timeout", [0.25, np.inf])
def test_silence_after_a_burst_is_a_stop_only_if_the_robot_stopped(tmp_path, timeout):
    result = ground(tmp_path, Toy(driven="bursts", timeout=timeout, seconds=80))
    found = result["parameters"]
    assert found.get("command_timeout", np.inf) == pytest.approx(timeout, abs=0.051)
    assert (found["gain_left"], found["gain_right"]) == pytest.approx((1, 1), abs=0.02)
    assert result["grounded"]["position_error"] < 0.03


def test_a_fast_control_rate_is_as_accurate_as_a_slow_one(tmp_path):
    slow, fast = (
        ground(tmp_path, Toy(seconds=30), task__rate=rate)["grounded"]["position_error"] for rate in (10, 100)
    )
    assert slow < 0.015
    assert fast < slow + 0.004  # twice the poses' noise


class Sagging(Toy):
    """Its battery gives less for a second or so after it has worked hard."""

    def _answer(self, commands, limits):
        load = lfilter([STEP], [1, STEP - 1], abs(commands / limits).mean(axis=1))
        return super()._answer(commands * (1 - load[:, None]), limits)


def test_the_learned_part_takes_a_fault_that_has_no_parameter(tmp_path):
    toy = Sagging(seconds=60)
    physical, ensemble = (
        ground(tmp_path, toy, grounding__method=method)["grounded"]["heading_error"]
        for method in ("physical", "ensemble")
    )
    assert ensemble < 0.7 * physical


class Overshooting(Toy):
    """Its speed loop has an integrator, which winds up while the motor is at its limit."""

    def _answer(self, commands, limits):
        states, speed, integral = super()._answer(commands, limits), 0.0, 0.0
        for step, asked in enumerate(commands[:, 0]):
            integral += STEP * 4 * (asked - speed)
            states[step, 0] = speed = speed + STEP * np.clip(6 * (asked - speed) + integral, -2, 2)
        return states


def test_an_integrator_is_not_taken_for_a_gain(tmp_path):
    found = ground(tmp_path, Overshooting(seconds=60))["parameters"]
    assert found["speed_integral"] == pytest.approx(4 / 6, rel=0.3)  # each stretch begins with it empty
    assert (found["gain_left"], found["gain_right"]) == pytest.approx((1, 1), abs=0.02)
    assert "turn_integral" not in found


def test_a_memory_of_the_motion_shows_what_an_unlisted_state_holds(tmp_path, monkeypatch):
    listed = WheeledModel.extensions
    monkeypatch.setattr(
        WheeledModel,
        "extensions",
        lambda model: [each for each in listed(model) if "speed_integral" not in each.parameters],
    )
    toy = Overshooting(seconds=200)
    with_it = ground(tmp_path, toy)["grounded"]["position_error"]
    monkeypatch.setattr("sim2real.wheeled.grounding.fitting.MOTION_TIMES", ())
    assert with_it < 0.9 * ground(tmp_path, toy)["grounded"]["position_error"]


class Unreliable(Toy):
    """For a quarter of the time nothing arrives, and the last command stands."""

    def _answer(self, commands, limits):
        steps = np.arange(len(commands))
        arrives = np.random.default_rng(0).random(len(steps))[steps // 5] > 0.25
        return super()._answer(commands[np.maximum.accumulate(steps * arrives)], limits)


def test_where_errors_come_with_changes_of_command_so_does_the_noise(tmp_path):
    ground(tmp_path, Unreliable(seconds=60))
    fit, rig = load_grounding(tiny(), tmp_path / "grounding").forward, embodiment_of(tiny()).rig

    def spread_of_yaw_rate(ways):
        model = fit.model(WheeledModel(rig), 200, arrays := Arrays(), stochastic=True)
        arrays.seed(0)
        history = arrays.zeros(200, model.history_length, 2)
        for way in ways:
            history = push(history, arrays.zeros(200, 2) + np.float32([1 + way / 2, 2 * way]))
            velocity, _ = model.predict(history, None)
        return velocity[:, 2].std()

    assert spread_of_yaw_rate([1, 1, -1, -1] * 15) > 2 * spread_of_yaw_rate([1] * 60)


def test_lost_commands_are_found_as_jitter_and_the_guard_allows_for_them(tmp_path):
    found = ground(tmp_path, Unreliable(seconds=60))["parameters"]
    assert found["jitter"] == pytest.approx(0.25, abs=0.051)  # most outages last five steps of 0.05 s
    allowed = embodiment_of(tiny()).grounder.measured(load_grounding(tiny(), tmp_path / "grounding"))[
        "response_time"
    ]
    assert allowed >= found["delay"] + found["jitter"] + found["speed_lag"]


def test_a_steady_delay_is_no_jitter(tmp_path):
    assert "jitter" not in ground(tmp_path, Toy(seconds=60, delay=0.25))["parameters"]


def test_a_timeout_is_found_between_slow_commands(tmp_path):
    toy = Toy(driven="steps", timeout=0.5, every=1.0)
    found = ground(tmp_path, toy)["parameters"]
    assert (found["command_timeout"], found["gain_left"]) == pytest.approx((0.5, 1), abs=0.03)


def test_a_log_of_steady_motion_is_doubtful(tmp_path):
    def under_way(commands, poses):
        commands[:100], poses[:100] = np.nan, np.nan

    result = ground(tmp_path, Toy(driven="constant", delay=0.8, seconds=25), under_way)
    assert "too_steady" in kinds(result)


def test_a_fit_on_its_bound_is_doubtful(tmp_path):
    def in_feet(commands, poses):
        poses[:, 1:3] /= 0.3048

    result = ground(tmp_path, Toy(), in_feet)
    assert result["verdict"] == "doubtful"
    assert any("gain_left sits at its greatest" in warning for warning in result["warnings"])


def test_motion_that_nothing_explains_is_doubtful_and_gets_no_forecast(tmp_path, trained):
    def shoved(commands, poses):
        shoves = np.random.default_rng(0).normal(0, 1.2, len(poses) // 20 + 1).repeat(20)[: len(poses)]
        poses[:, 1] += STEP * shoves.cumsum()

    result = ground(tmp_path, Toy(), shoved)
    assert "unexplained" in kinds(result)
    grounding = load_grounding(tiny(), tmp_path / "grounding")
    forecast = Forecaster(embodiment_of(tiny()), sim2real.load_policy(trained).player, 100).forecast(
        grounding
    )
    assert "doubtful" in forecast["declined"]
    assert "cost" not in forecast


def test_weak_motors_and_a_slippery_floor_in_the_config_do_not_hold_a_grounded_robot_back(tmp_path):
    guesses = {"robot__max_acceleration": 0.2, "robot__friction": 0.1, "sim__backend": "pybullet"}
    result = ground(tmp_path, Toy(gain=1.3, seconds=20), **guesses)
    assert all(result["following"][each]["position_error"] < 0.01 for each in ("planar", "pybullet"))
    assert result["grounded"]["position_error"] < result["ungrounded"]["position_error"] / 10
