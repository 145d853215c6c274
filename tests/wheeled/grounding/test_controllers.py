"""Controllers with hidden state, against a general solver of their equations, and fitted to logs of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import sim2real
from sim2real.core import geometry
from sim2real.logs.excitation import Excitation
from sim2real.wheeled.grounding.controllers import SCurves, SideLoops
from sim2real.wheeled.grounding.physical import as_arrays

from support import tiny

SIDES = {"side_lag": 0.2, "side_acceleration": 2, "side_integral": 1, "side_windup": 9, "side_arm": 0.25}
CURVE = {"speed_jerk": 4, "speed_curve_rate": 1.5, "speed_curve_lag": 0.1, "speed_foresight": 1}


def side_rates(state, speed, turn):
    speeds, integrals = state[:2], state[2:]
    gaps = speed + 0.25 * turn * np.array([-1, 1]) - speeds
    return np.append(((gaps + integrals) / 0.2).clip(-2, 2), gaps)


def response(controller, command, steps):
    state = controller.settled(np.zeros((1, 2)))
    outputs = []
    for _ in range(steps):
        output, state = controller.step(np.array([command], float), state)
        outputs.append(output[0])
    return np.array(outputs)


def test_the_sides_wind_up_as_their_equations_say():
    times = 0.002 * np.arange(1, 1501)
    solved = solve_ivp(lambda _, x: side_rates(x, 1.5, 2), (0, 3), np.zeros(4), t_eval=times, max_step=0.01)
    left, right = solved.y[:2]
    outputs = response(SideLoops(as_arrays(SIDES), 0.002), (1.5, 2), 1500)
    assert_allclose(outputs, np.column_stack([(left + right) / 2, (right - left) / 0.5]), atol=0.02)
    assert outputs[100, 1] == pytest.approx(0)  # both sides are at their limit, so it cannot yet turn
    assert outputs[:, 0].max() > 1.8


def test_an_s_curve_takes_the_time_that_its_limits_give_and_leaves_other_channels_alone():
    speeds, turns = response(SCurves(as_arrays(CURVE), ["speed", "turn"], 0.002), (1.5, 2), 1000).T
    assert speeds[99] == pytest.approx(4 * 0.2**2 / 2, rel=0.02)
    assert np.diff(speeds).max() == pytest.approx(1.5 * 0.002)
    assert speeds[round((1.5 / 1.5 + 1.5 / 4) / 0.002)] == pytest.approx(1.5, abs=0.02)
    assert speeds.max() < 1.52
    assert (turns == 2).all()


@pytest.mark.long
def test_a_base_with_a_wound_up_loop_on_each_side_is_fitted(tmp_path):
    random = np.random.default_rng(0)
    signals = iter(Excitation(np.array([1.5, 2.5]), np.ones((1, 2)), 0.1, random))
    commands = np.array([next(signals) for _ in range(600)])
    state = np.zeros(4)
    poses = [np.zeros(3)]
    for command in commands.repeat(10, axis=0):
        state = state + 0.01 * side_rates(state, *command)
        velocity = np.array([state[:2].mean(), 0, (state[1] - state[0]) / 0.5])
        poses.append(geometry.advance(poses[-1], velocity, 0.01))
    poses = np.array(poses[:-1:10]) + random.normal(0, 0.001, (600, 3))
    for name, header, rows in (("commands", "t,v,w", commands), ("poses", "t,x,y,yaw", poses)):
        table = np.column_stack([0.1 * np.arange(600), rows])
        np.savetxt(tmp_path / f"{name}.csv", table, delimiter=",", header=header, comments="")
    result = sim2real.ground(tiny(), tmp_path, tmp_path / "grounding")
    assert result["verdict"] == "good"
    names = "side_acceleration", "side_integral", "side_arm"
    assert [result["parameters"][name] for name in names] == pytest.approx([2, 1, 0.25], rel=0.15)
