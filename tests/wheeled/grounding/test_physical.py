import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from sim2real.core.arrays import push
from sim2real.wheeled.grounding.delay import Delay
from sim2real.wheeled.grounding.physical import WheeledModel, as_arrays
from sim2real.wheeled.grounding.response import response_time

from support import rig


def respond(command, steps, preset="jackal", held=np.inf, **values):
    """The body velocity in each period after a step from rest, which is `held` for so many periods."""
    model = WheeledModel(rig(preset))
    nominal = {name: row.nominal for name, row in model.parameters().items()}
    ideal = {"delay": 0, "dead_band": 1e-3, "max_acceleration": 1e3, "max_turn_change": 1e3, "grip": 1e4}
    physics = model.physics(as_arrays(nominal | ideal | values))
    state, history, velocities = np.zeros((1, physics.state_size)), np.zeros((1, 7, len(command))), []
    delay = Delay(physics.delays, model.period, 7)
    for step in range(steps):
        history = push(history, np.array([command if step < held else np.zeros(len(command))]))
        state, velocity = physics.step(state, delay(history))
        velocities.append(velocity[0])
    return np.array(velocities)


def test_delay_and_lag_match_an_ode_solver():
    def motion(t, y):
        return y[1], ((t > 0.2) - y[1]) / 0.3

    distance = solve_ivp(motion, (0, 1), (0, 0), t_eval=np.linspace(0, 1, 11), max_step=1e-3).y[0]
    assert_allclose(respond((1, 0), 10, delay=0.2, speed_lag=0.3)[:, 0], np.diff(distance) / 0.1, atol=1e-3)


@pytest.mark.parametrize(
    ("command", "values", "expected"),
    [
        ((1, 0), {"gain_left": 0.8}, (0.9, 0, 0.2 / 0.564)),
        ((0.05, 0), {"dead_band": 0.2}, (0, 0, 0)),
        ((2, 0), {"saturation": 1.2}, (1.2, 0, 0)),
        ((1, 2), {"understeer": 1, "slip_offset": 0.1, "slip_gain": -0.3}, (1, -0.2, 1)),
        ((-1, 0), {"reverse_gain": 0.5, "reverse_pause": 0}, (-0.5, 0, 0)),
        ((1, 0), {"reverse_gain": 0.5, "reverse_pause": 0}, (1, 0, 0)),
        ((0, 2), {"top_yaw_rate": 2}, (0, 0, 2 / 2**0.1)),
        # Half of each limit.
        ((1, 2), {"speed_curve": 0.4, "turn_curve": 0.2, "turn_drag": 0.5}, (0.8 * 0.75, 0, 1.8)),
    ],
)
def test_steady_motion(command, values, expected):
    assert_allclose(respond(command, 30, **values)[-1], expected, atol=1e-4)


@pytest.mark.parametrize(("frequency", "damping"), [(3.5, 0.3), (6, 1.0)])
def test_a_second_order_response_matches_an_ode_solver(frequency, damping):
    def motion(t, y):
        return y[1], y[2], frequency**2 * (1 - y[1]) - 2 * damping * frequency * y[2]

    distance = solve_ivp(motion, (0, 2), (0, 0, 0), t_eval=np.linspace(0, 2, 21), max_step=1e-2).y[0]
    speed = respond((1, 0), 20, speed_inertia=1 / frequency, speed_lag=2 * damping / frequency)[:, 0]
    assert_allclose(speed, np.diff(distance) / 0.1, atol=0.03)


@pytest.mark.parametrize("windup", [2, 0.1])
def test_a_pi_loop_matches_an_ode_solver(windup):
    def motion(t, y):
        _, speed, integral = y
        wound_up = integral >= windup and speed < 1
        return speed, np.clip((1 + integral - speed) / 0.3, -2, 2), 0 if wound_up else 0.8 * (1 - speed)

    distance = solve_ivp(motion, (0, 4), (0, 0, 0), t_eval=np.linspace(0, 4, 41), max_step=1e-3).y[0]
    loop = {"speed_lag": 0.3, "max_acceleration": 2, "speed_integral": 0.8, "speed_windup": windup}
    speed = respond((1, 0), 40, **loop)[:, 0]
    assert_allclose(speed, np.diff(distance) / 0.1, atol=0.02)
    assert speed.max() > 1.05


@pytest.mark.parametrize("integral", [0.5, 3])
def test_the_response_time_covers_a_loop_that_wound_up_while_speeding_up(integral):
    loop = {"delay": 0, "grip": 100, "speed_lag": 0.17, "max_acceleration": 0.7, "max_braking": 3}
    loop |= {"speed_integral": integral, "speed_windup": 3}
    for held in range(4, 40, 4):
        speeds = respond((1, 0), held + 50, held=held, **loop)[:, 0]
        speed = max(1, speeds[held - 1])
        allowed = speed * response_time(loop, speed, 3) + speed**2 / (2 * 3)
        assert (0.1 * speeds[held:].cumsum()).max() < allowed


@pytest.mark.parametrize(
    "limits", [{"max_acceleration": 4, "max_braking": 2}, {"speed_ramp_up": 4, "speed_ramp_down": 2}]
)
def test_speeding_up_and_braking_have_their_own_rates(limits):
    speed = respond((0.8, 0), 9, held=4, speed_lag=1e-4, **limits)[:, 0]
    assert_allclose(speed, [0.2, 0.6, 0.8, 0.8, 0.7, 0.5, 0.3, 0.1, 0], atol=2e-3)


def test_reversing_waits_and_the_turn_may_come_later():
    prompt = {"speed_lag": 1e-4, "turn_lag": 1e-4}
    velocity = respond((-1, 1), 4, reverse_gain=1, reverse_pause=0.25, turn_delay=0.1, **prompt)
    assert_allclose(velocity[:, [0, 2]].T, [[0, 0, -0.5, -1], [0, 1, 1, 1]], atol=0.01)


def test_grip_limits_speeding_up_and_cornering():
    forward = respond((2, 0), 5, grip=2, speed_lag=0.005)[:, 0]
    assert_allclose(np.diff(forward), 0.2, rtol=1e-3)
    # The wheels ask for 4 m/s² towards the centre. The body gets half, so it moves at 1 m/s.
    forward, sideways, yaw_rate = respond((2, 2), 100, grip=2, turn_grip=5)[-1]
    assert np.hypot(forward, sideways) * yaw_rate == pytest.approx(2, rel=0.01)
    assert sideways < 0  # outwards


def test_steering_has_gain_and_bias():
    yaw_rate = respond((2, 0.4), 30, "f1tenth", turn_gain=0.5, steering_bias=0.05)[-1, 2]
    assert yaw_rate == pytest.approx(2 * np.tan(0.25) / 0.33)


def test_a_holonomic_base_slips_skews_and_veers():
    faults = {"gain": 0.8, "gain_sideways": 0.5, "skew": np.pi / 6, "veer": 0.1, "turn_gain": 0.5}
    forward, sideways, yaw_rate = respond((0, 1, 1), 30, "mecanum", **faults)[-1]
    assert (forward, sideways, yaw_rate) == pytest.approx((-0.2, 0.2 * np.sqrt(3), 0.4 - 0.02))


def test_integration_traces_a_circle():
    poses = WheeledModel(rig(period=0.01)).integrate(np.tile([np.pi, 0, np.pi], (100, 1)))
    assert_allclose(poses[[49, 99]], [[1, 1, np.pi / 2], [0, 2, np.pi]], atol=1e-3)
