"""Default settings never harm a robot on legs."""

from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import sim2real
from sim2real.core.arrays import Arrays
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.jointed.legged.first_contact import wiring_fault
from sim2real.jointed.legged.rig import ORIENTATION, tilt_of

from legs import Dog, on_a_driver

LONG = pytest.mark.long


def dog(overrides=None, **faults):
    return embodiment_of(sim2real.load_config("a1", on_a_driver("MiswiredDog", **faults) | (overrides or {})))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"legs": [1, 0, 3, 2]}, "wired in another order: FL_hip_joint moves the leg of FR_hip_joint"),
        pytest.param({"legs": [2, 3, 0, 1]}, "wired in another order", marks=LONG),
        pytest.param({"legs": [1, 0, 2, 3]}, "wired in another order", marks=LONG),
        ({"commanded_legs": [1, 0, 3, 2]}, "FL_lower_joint moved when FR_lower_joint was told to"),
        pytest.param({"flipped": 9}, "RL_hip_joint seems to count the other way", marks=LONG),
        ({"flipped": 1}, "FR_upper_joint reads -1.2"),
        ({"imu": "degrees"}, "degrees"),
        ({"imu": "frozen"}, "orientation has frozen"),
        pytest.param({"imu": "still"}, "gyro", marks=LONG),
        ({"imu": "world", "heading": 1.5}, "world's axes"),
        ({"imu": "wxyz", "heading": 3.0}, "quaternion is x, y, z, w"),
        pytest.param({"imu": "backwards"}, "robot.imu", marks=LONG),
    ],
    ids=str,
)
def test_a_fault_in_its_wiring_or_its_imu_stops_it_before_it_stands(fault, cause):
    legged = dog(**fault)
    with pytest.raises(sim2real.SafetyStop, match=cause), closing(legged.real_robot()) as robot:
        robot.start()
    assert max(Dog.last.heights) < 0.9 * legged.rig.height
    assert Dog.last.heights[-1] < 0.11


def first_contact_in_the_air(delay, wiring=lambda moves: moves):
    """What it finds of joints that answer `delay` seconds late and come back slowly, and its length (s)."""
    rig = dog().rig
    pose = rig.home_positions
    state = rig.blank_state(1, Arrays())._replace(positions=pose[None], commands=pose[None])
    moves = [0 * pose] * round(delay / rig.period)
    moved = 0 * pose
    steps = 0

    def step(target):
        nonlocal moved, steps
        moves.append(target - pose)
        short = moves.pop(0) - moved
        moved = moved + np.where(short * moved < 0, 0.03, 0.12) * short
        steps += 1
        return state._replace(positions=pose + wiring(moved)[None])

    return wiring_fault(rig, pose, step), steps * rig.period


@pytest.mark.parametrize(("delay", "seconds"), [(0, 6.02), (0.06, 6.02), (0.12, 6.02), (0.3, 6.2)])
def test_a_late_robot_passes_its_first_contact_unless_it_is_miswired(delay, seconds):
    assert first_contact_in_the_air(delay)[0] == ""
    for wiring, cause in [
        (lambda moves: moves * np.where(np.arange(12) == 11, -1, 1), "RL_lower_joint moved the other way"),
        (lambda moves: -moves, "FR_hip_joint moved the other way"),
        (lambda moves: moves * (np.arange(12) != 4), "FL_upper_joint"),
        (lambda moves: moves[[3, 1, 2, 0, *range(4, 12)]], "FL_hip_joint moved when FR_hip_joint"),
    ]:
        fault, took = first_contact_in_the_air(delay, wiring)
        assert cause in fault
        assert took < seconds + 1e-6


def stride(env, twist, steps):
    """With no correction, the reference stride walks alone."""
    Dog.last.twist = twist
    for _ in range(steps):
        env.step(np.zeros((1, 12), np.float32))


@pytest.mark.parametrize(
    ("imu", "steps"), [("frozen", 25), ("degrees", 25), pytest.param("world", 400, marks=LONG)]
)
def test_the_imu_is_checked_for_as_long_as_it_walks(imu, steps):
    with closing(dog({"real.guard.first_contact": False}).loop(Plan(is_deployed=True))) as env:
        env.reset(0)
        stride(env, (0.3, 0, 0.8), 50)
        Dog.last.imu_fault = imu
        if imu == "frozen":
            Dog.last.knock_over()
        with pytest.raises(sim2real.SafetyStop, match="IMU's"):
            stride(env, (0.3, 0, 0.8), steps)


@pytest.mark.parametrize("end", ["close", "sim2real stop"])
def test_at_a_normal_end_it_sits_down_before_it_damps(end):
    with closing(dog({"real.guard.first_contact": False}).loop(Plan(is_deployed=True))) as env:
        env.reset(0)
        stride(env, (0.4, 0, 0.3), 150)
        walked = len(Dog.last.heights)
        if end == "sim2real stop":
            env.robot.transport.set_switch("safety_guard/enable", False)
            for _ in range(250):
                env.robot.transport.idle()
    heights = Dog.last.heights
    assert heights[walked] > 0.2
    assert Dog.last.damped_at[-1] < 0.12
    assert np.diff(heights[walked + 25 :]).min() / 0.02 > -0.25  # damped at once, it sinks at 0.6 m/s
    assert tilt_of(Dog.last.robot.bodies.trunk[ORIENTATION]) < 0.1


def test_a_quaternion_in_the_wrong_order_can_pass_the_check_on_tilt():
    """Which is why the first contact must find it."""
    wxyz = np.roll(Rotation.from_euler("z", 3.0).as_quat(), 1)
    assert tilt_of(np.roll(wxyz, 1)) < dog().config.real.guard.max_tilt


def test_legs_are_never_slowed(caplog):
    assert dog({"real.guard.speed_scale": 0.3}).link().top_speed == dog().link().top_speed
    assert "not applied" in caplog.text
