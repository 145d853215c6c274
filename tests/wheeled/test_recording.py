import numpy as np
import pytest

import sim2real
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.ownership import claim_folder
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.wheeled.recorder import WheeledRecorder
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.fence import Fence
from sim2real.wheeled.rig import RobotState
from sim2real.wheeled.stopping import stopping_trials

from support import rig, tiny
from toy_drivers import entries, on_driver


def table(folder, name):
    return np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)[:, 1:]


@pytest.mark.parametrize("preset", ["demo", "turtlebot3", "f1tenth", "mecanum"])
def test_a_recording_covers_the_commands_and_stays_in_its_area(tmp_path, preset):
    config = sim2real.load_config(
        preset, {"real.backend": "standin", "real.standin.delay": 0.2, "real.standin.lag": 0.3}
    )
    sim2real.record(config, tmp_path, 90)
    assert abs(table(tmp_path, "poses")[:, :2]).max() < config.record.area / 2
    (least, most), commands = embodiment_of(config).command_bounds(), table(tmp_path, "commands")
    assert (commands.max(axis=0) > most - 1e-6).all()
    assert (commands.min(axis=0) < least + 0.1 * abs(least)).all()
    assert commands[:, 0].min() >= -(config.task.max_reverse or most[0]) - 1e-6


@pytest.mark.parametrize("faults", [{"delay": 1.5, "lag": 0.1}, {"delay": 0.2, "lag": 2.5}])
def test_a_late_or_sluggish_robot_stays_in_its_area(tmp_path, faults):
    sim2real.record(tiny(real__standin=faults), tmp_path, 60)
    assert 0.5 < abs(table(tmp_path, "poses")[:, :2]).max() < 3


def test_a_recording_that_fails_before_its_first_step_closes_the_robot(tmp_path, monkeypatch):
    def refuse(*_):
        raise SafetyStop("it cannot start")

    monkeypatch.setattr(WheeledRecorder, "motion", refuse)
    config = sim2real.load_config("turtlebot3", on_driver("Simulated", tmp_path / "diary"))
    with pytest.raises(SafetyStop, match="it cannot start"):
        sim2real.record(config, tmp_path / "log", 1)
    assert len(entries(tmp_path / "diary", "closed")) == 1


def test_the_stopping_trials_measure_delay_and_lag():
    wheeled = embodiment_of(tiny(real__standin={"delay": 0.6, "lag": 0.05}))
    robot, fence = wheeled.real_robot(), Fence(6, wheeled.task.command_high, wheeled.rig)
    list(stopping_trials(robot, robot.start(), fence))
    assert fence.response_time == pytest.approx(0.65, rel=0.15)


def test_a_late_robot_with_a_dead_band_stays_in_a_small_area(tmp_path):
    sim2real.record(tiny(real__standin={"delay": 2, "dead_band": 0.2}, record__area=2), tmp_path, 30)
    assert 0.1 < abs(table(tmp_path, "poses")[:, :2]).max() < 1


def test_a_robot_that_does_not_move_ends_the_recording(tmp_path):
    with pytest.raises(SafetyStop, match="does not move"):
        sim2real.record(tiny(real__standin={"dead_band": 5}), tmp_path, 60)


def test_the_stopping_trials_back_up_no_faster_than_the_task_allows(monkeypatch):
    wheeled = embodiment_of(tiny(real__standin={"dead_band": 5}))
    robot = wheeled.real_robot()
    fence = Fence(6, np.ones(2), wheeled.rig, max_reverse=0.6)
    state = robot.start()
    speeds = []
    monkeypatch.setattr(robot, "step", lambda command: speeds.append(command[0, 0]) or state)
    with pytest.raises(SafetyStop, match="does not move"):
        list(stopping_trials(robot, state, fence))
    assert (min(speeds), max(speeds)) == (-0.6, 1)


def test_a_return_that_gets_nowhere_grows_firmer_and_then_gives_up():
    fence = Fence(6, np.ones(2), rig())
    stuck = RobotState(np.array([[2.4, 0, 0]]), np.zeros((1, 3)), None, None)
    speeds = [fence.steer(np.zeros(2), stuck)[0] for _ in range(100)]
    assert (speeds[0], speeds[-1]) == pytest.approx((-0.7, -1))
    with pytest.raises(SafetyStop, match="does not come back"):
        [fence.steer(np.zeros(2), stuck) for _ in range(400)]


def test_a_minute_of_signals_needs_no_more_driving(grounding):
    assert embodiment_of(tiny()).grounder.describe(load_grounding(tiny(), grounding))["advice"] == []


def test_a_policy_can_drive_the_recording(tmp_path, trained):
    sim2real.record("demo", tmp_path, 30, policy=trained)
    assert len(table(tmp_path, "commands")) == 301  # with the stop that follows the stopping trials
    assert 0.5 < abs(table(tmp_path, "poses")[:, :2]).max() < 3


def test_outside_its_area_the_robot_is_stopped():
    state = RobotState(np.array([[0, -1.01, 0]]), np.zeros((1, 3)), None, None)
    with pytest.raises(SafetyStop, match="left the recording area"):
        Fence(2, np.ones(2), rig()).steer(np.ones(2), state)


def test_two_recorders_cannot_share_a_log(tmp_path):
    with claim_folder(tmp_path), pytest.raises(InputError, match="another process is using"):
        sim2real.record("demo", tmp_path, 5)
    assert not list(tmp_path.glob("*.csv"))


def test_a_slow_recording_says_how_far_it_has_come(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("sim2real.logs.writer._PROGRESS_INTERVAL", 0)
    with caplog.at_level("INFO", "sim2real"):
        sim2real.record(tiny(), tmp_path, 4)
    told = [message for message in caplog.messages if message.startswith("Recording:")]
    assert (len(told), told[9], told[-1]) == (40, "Recording: 1 s so far", "Recording: 4 s so far")
