import numpy as np
import pytest
import racing_car
from racing_car import WHEELBASE
from scipy.integrate import solve_ivp

import sim2real
from sim2real.logs.recording import Recording
from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.handling import handling_of, reached_in
from sim2real.wheeled.grounding.physical import WheeledModel, as_arrays
from sim2real.wheeled.grounding.tyres import Tyres

from support import rig

VALUES = {
    "front_stiffness": 60,
    "rear_stiffness": 70,
    "grip": 8.0,
    "rear_grip": 1,
    "load_transfer": 0.2,
    "traction_share": 0,
    "scrub": 0,
    "turn_arm": 0.12,
    "slip_offset": WHEELBASE / 2,
}


def driven(speed, steering, seconds, acceleration=0.0, **changes):
    tyres = Tyres(as_arrays(VALUES | changes), WHEELBASE, 0.04)
    velocity = np.array([[speed, 0.0, 0.0]])
    for _ in range(round(seconds / 0.04)):
        velocity, _ = tyres.step(velocity, *np.array([[speed], [steering], [acceleration]]))
    return velocity[0]


@pytest.mark.parametrize("speed", [-1.0, 0.2, 2.0, 6.0])
def test_a_gentle_turn_has_the_understeer_of_the_linear_model(speed):
    understeer = (1 / 60 - 1 / 70) * np.sign(speed)
    assert driven(speed, 0.005, 3)[2] == pytest.approx(
        speed * 0.005 / (WHEELBASE + understeer * speed**2), rel=2e-3
    )


def test_no_steering_corners_harder_than_the_grip():
    forward, _, yaw_rate = driven(6.0, 0.4, 4, rear_grip=1.3)
    assert 7.5 < forward * yaw_rate <= 8.0


@pytest.mark.parametrize("acceleration", [0.0, -4.0, 4.0])
def test_turning_in_agrees_with_a_fine_solver(acceleration):
    """Under braking it begins to spin, which magnifies the error of any step."""

    def rates(_, state):
        return racing_car.rates((5.0, *state), 0.08, acceleration)

    exact = solve_ivp(rates, (0, 0.4), [0, 0], rtol=1e-8).y[:, -1]
    assert driven(5.0, 0.08, 0.4, acceleration)[1:] == pytest.approx(exact, rel=0.07)


def test_what_a_log_sustains_by_hand():
    """It circles at 4 m/s on a radius of 5 m, and its pose jumps aside once."""
    times = np.arange(0, 20, 0.02)
    poses = np.column_stack([times, 5 * np.cos(0.8 * times), 5 * np.sin(0.8 * times), 0.8 * times])
    poses[500, 1] += 0.3
    commands = np.column_stack([times, 4 + 0 * times, 0 * times])
    reached = reached_in([Recording.of("circle", commands, {"poses": poses})])
    assert reached == pytest.approx({"speed": 4, "cornering": 3.2, "braking": 0}, abs=0.03)


def test_the_guard_counts_on_a_little_more_than_was_seen_and_never_on_more_than_was_fitted():
    parameters = WheeledModel(rig("race")).nominal | VALUES
    reached = {"speed": 4.0, "cornering": 7.0, "braking": 4.0}
    fit = EnsembleFit(history_length=2, parameters=parameters, residual=None, noise=[0] * 3, reached=reached)
    sure = handling_of(fit, 0.26, WHEELBASE, is_doubtful=False)
    assert (sure.top_speed, sure.cornering, sure.braking) == pytest.approx((5.4, 8.0, 5.4))
    doubtful = handling_of(fit, 0.26, WHEELBASE, is_doubtful=True)
    assert (doubtful.top_speed, doubtful.cornering, doubtful.braking) == (3.4, 3.0, 3.0)


def test_first_laps_need_no_policy_and_show_the_tyres(tmp_path):
    config = racing_car.config()
    sim2real.record(config, tmp_path / "log", 45)
    car = racing_car.Car.last
    assert car.turned > 2 * np.pi
    assert car.nearest > 0.1
    result = sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")
    assert result["verdict"] == "good"
    assert result["parameters"]["rear_stiffness"] == pytest.approx(70, rel=0.2)
    assert "understeer" not in result["parameters"]
    assert "The logs support up to 4." in result["advice"][0]


@pytest.mark.long
def test_odometry_that_echoes_the_steering_is_named(tmp_path):
    config = racing_car.config(real__driver_options={"echoes": True}, grounding__method="physical")
    sim2real.record(config, tmp_path / "log", 30)
    result = sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")
    assert result["verdict"] == "doubtful"
    assert any("echo the steering command" in each for each in result["warnings"])
