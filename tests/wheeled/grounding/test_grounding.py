import shutil

import numpy as np
import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.grounding.coverage import Coverage
from sim2real.wheeled.rig import Placement

from support import LOGS, drive, needs_logs, rig, tiny


@pytest.fixture(scope="module")
def other_drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    sim2real.record(tiny(seed=1), folder, 25)
    return folder


@pytest.fixture(scope="module")
def weak_drive(tmp_path_factory):
    """With no delay, which one step cannot represent."""
    folder = tmp_path_factory.mktemp("weak")
    sim2real.record(tiny(real__standin={"delay": 0, "gain_left": 0.6, "gain_right": 0.6}), folder, 90)
    return folder


def test_the_fit_finds_the_stand_ins_faults(grounding):
    found = load_grounding(tiny(), grounding).forward.parameters
    assert (found["delay"], found["speed_lag"], found["turn_lag"]) == pytest.approx(
        (0.18, 0.25, 0.25), abs=0.025
    )
    assert found["delay"] + found["speed_lag"] == pytest.approx(
        0.43, abs=0.015
    )  # they trade against each other
    assert found["dead_band"] == pytest.approx(0.1, rel=0.25)
    # MuJoCo's soft tyres creep by 3%, on both sides alike.
    assert (found["gain_left"], found["gain_right"]) == pytest.approx((0.97 * 0.85, 0.97 * 1.05), rel=0.02)


@pytest.mark.parametrize("backend", ["planar", "pybullet"])
def test_one_grounding_corrects_either_simulator_on_a_drive_it_never_saw(grounding, other_drive, backend):
    config = tiny(sim__backend=backend)
    before, after = (sim2real.replay(config, other_drive), sim2real.replay(config, other_drive, grounding))
    assert after["position_error"] < before["position_error"] / 4
    assert after["heading_error"] < before["heading_error"] / 4


@pytest.mark.parametrize("method", ["gat", "gat_history", "sgat", "randomize", "none"])
def test_the_rival_methods_ground_and_train(weak_drive, tmp_path, method):
    config = tiny(grounding__method=method)
    result = sim2real.ground(config, weak_drive, tmp_path / "g")
    ratio = result["grounded"]["position_error"] / result["ungrounded"]["position_error"]
    low, high = {"none": (1, 1), "randomize": (0.2, 0.99)}.get(method, (0, 0.5))
    assert low <= ratio <= high
    assert sim2real.train(config, tmp_path / "t", tmp_path / "g")["steps"] == 1024


def test_contact_resynchronises_the_forward_model(grounding):
    config = tiny(task__obstacles=1)
    robot = embodiment_of(config).simulation.simulators.grounded(
        embodiment_of(config).simulation.simulators.open("planar", 1),
        "planar",
        load_grounding(config, grounding),
        stochastic=False,
    )
    robot.start(Placement.at_origin(robot)._replace(obstacles=np.float32([[[2.4, 0, 2]]])))
    assert drive(robot, (1.5, -0.5), 8).contact
    assert robot.forward.state[0, 0] < 0.6  # running free, it would be near 1.3


def test_a_missing_or_unfit_grounding_is_an_error(grounding, tmp_path):
    with pytest.raises(InputError, match="no grounding in"):
        sim2real.train(tiny(), tmp_path / "out", tmp_path / "absent")
    with pytest.raises(InputError, match=r"another robot.*robot\.track was 0.376, now 0.16"):
        sim2real.make("turtlebot3", grounding=grounding)
    with pytest.raises(InputError, match=r"task\.rate was 10.0, now 20.0"):
        sim2real.make(tiny(task__rate=20), grounding=grounding)
    assert not (tmp_path / "out").exists()


def test_a_log_without_motion_is_refused(log, tmp_path):
    shutil.copy(log / "commands.csv", tmp_path)
    (tmp_path / "poses.csv").write_text("t,x,y,yaw\n" + "".join(f"{t / 10},1,1,0\n" for t in range(600)))
    with pytest.raises(InputError, match="no commanded motion"):
        sim2real.ground(tiny(), tmp_path, tmp_path / "out")


def test_narrow_data_gets_advice_on_what_to_drive():
    seconds = np.zeros((15, 15))
    seconds[7:, 7] = 5  # forwards only, and straight
    coverage = Coverage(rig().drive, seconds)
    short, narrow = coverage.advice(np.array([-1.5, -2.5]), np.array([1.5, 2.5]))
    assert "Only 40 s" in short
    assert "in reverse" in narrow
    assert "straight ahead" not in narrow
    assert coverage.outside(np.array([[1, 0], [1, 0.2], [1, 3], [-1, 0]])) == 0.5


@needs_logs
@pytest.mark.parametrize(
    ("preset", "suffix", "position", "heading"),
    [
        ("turtlebot3", "", 0.0045, 0.025),
        ("neato", ".bag", 0.008, 0.016),
        ("f1tenth", "", 0.85, 0.32),
        ("robotino", "", 0.015, 0.027),
    ],
)
def test_physical_robots_are_replayed(tmp_path, preset, suffix, position, heading):
    config = sim2real.load_config(preset, {"sim.backend": "planar"})  # the benchmark does it in PyBullet
    assert sim2real.ground(config, LOGS / preset / f"fit{suffix}", tmp_path)["warnings"] == []
    errors = sim2real.replay(config, LOGS / preset / f"check{suffix}", tmp_path)
    assert errors["position_error"] <= position
    assert errors["heading_error"] <= heading


def test_a_folder_of_logs_is_replayed_as_separate_runs(other_drive, tmp_path, caplog):
    for name in ("a", "b"):
        shutil.copytree(other_drive, tmp_path / name)
    sim2real.record(tiny(), tmp_path / "too short", 1)
    alone, together = sim2real.replay(tiny(), other_drive), sim2real.replay(tiny(), tmp_path)
    assert together == pytest.approx(alone | {"windows": 2 * alone["windows"]})
    assert "too short has no unbroken 2 s" in caplog.text
