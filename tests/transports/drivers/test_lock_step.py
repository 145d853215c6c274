"""A simulated driver, on whose clock the guard's rules apply."""

import io
import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sim2real
from sim2real import InputError, SafetyStop
from sim2real.pipeline.deployment import check, deploy
from sim2real.transports.drivers import port

from support import cli, tiny
from toy_drivers import Simulated, as_flags, entries, on_driver


@pytest.fixture
def diary(tmp_path):
    return tmp_path / "diary"


def config(diary, overrides=None, **options):
    return sim2real.load_config(
        tiny(task__steps=1000), on_driver("Simulated", diary, **options) | (overrides or {})
    )


def drive(config, action, steps):
    with closing(sim2real.make(config, on="real")) as env:
        env.reset(seed=0)
        for _ in range(steps):
            env.step(action)


def test_the_protocol_is_public():
    assert issubclass(Simulated, sim2real.Driver)
    assert not issubclass(dict, sim2real.Driver)


def test_each_step_is_one_period_of_the_drivers_time(diary):
    drive(config(diary), [0.4, 0], 10)
    assert_allclose(entries(diary, "closed"), [[0.6, 0, 0]], atol=1e-6)  # 0.4 of 1.5 m/s, for 1 s
    assert entries(diary, "sent")[-1] == [0, 0]


@pytest.mark.parametrize(
    ("options", "overrides", "furthest"),
    [({"room": 4}, {}, 2 - 0.33 - 0.05), ({}, {"real.guard.geofence": 3}, 1.5 - 0.05)],
)
@pytest.mark.parametrize("way", [1, -1])
def test_the_guard_brakes_for_a_wall_and_for_the_geofence(diary, options, overrides, furthest, way):
    drive(config(diary, overrides, **options), [way, 0], 100)
    assert way * entries(diary, "closed")[0][0] == pytest.approx(furthest, abs=0.002)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("silent", "the pose is silent"),
        ("nan", "the pose is silent"),
        ("frozen", "pose has not changed in 2.5 s"),
        ("blind", "holds no return"),
        ("short", r"'pose' cannot be used: it has the shape \(2,\)"),
        ("list", "gave a list, and should give a dict"),
        ("e_stop", "e-stop"),
        ("read raises", r"read raised OSError\('the cable is out'\) \(toy_drivers.py, line"),
        ("advance raises", "advance raised OSError"),
        ("advance hangs", "advance hung"),
        ("close raises", "close raised OSError"),
    ],
)
def test_a_fault_ends_in_a_stop_that_names_it(diary, monkeypatch, fault, message):
    monkeypatch.setattr(port, "_SIMULATED_CALL", 2)
    with pytest.raises(SafetyStop, match=message):
        drive(config(diary, fault=fault), [0.5, 0], 60)
    assert entries(diary, "sent")[-1] == [0, 0]
    assert len(entries(diary, "closed")) == 1


def test_a_command_that_is_not_finite_never_reaches_the_driver(diary):
    with pytest.raises(SafetyStop, match="not finite"):
        drive(config(diary), [np.nan, 0], 2)
    assert not np.any(entries(diary, "sent"))


def test_a_robot_at_rest_may_repeat_its_pose_for_ever(diary):
    drive(config(diary), [0, 0], 100)
    assert entries(diary, "closed") == [[0, 0, 0]]


def test_check_sends_nothing_and_names_what_is_wrong(diary):
    found = check(config(diary))
    assert (found["backend"], found["ready"], found["warnings"]) == ("driver", True, [])
    assert found["facts"][0] == "odom: 10.0 Hz, with gaps of up to 0.10 s"
    with pytest.raises(SafetyStop, match=r"shape \(90,\), and robot.lidar.beams is 360"):
        check(config(diary, beams=90))
    assert check(config(diary, {"real.topics.scan": None}, beams=90))["ready"]
    with pytest.raises(InputError, match="holds no return"):
        check(config(diary, room=100))
    assert (entries(diary, "sent"), len(entries(diary, "closed"))) == ([], 4)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"real.driver": None}, "needs real.driver"),
        ({"real.driver": "nowhere:Rover"}, "cannot load nowhere:Rover"),
        ({"real.driver": "toy_drivers:Path"}, "has no method send or read or close"),
        ({"real.driver_options.baud": 9600}, "unexpected keyword argument 'baud'"),
    ],
)
def test_a_driver_that_cannot_be_made_is_bad_input(diary, overrides, message):
    with pytest.raises(InputError, match=message):
        check(config(diary, overrides))


def test_two_configs_each_find_the_module_beside_them(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        text = "from toy_drivers import Simulated\nclass Rover(Simulated):\n"
        text += f"    def close(self): self._note('by', '{name}')"
        (tmp_path / name / "beside.py").write_text(text)
        real = {
            "backend": "driver",
            "driver": "beside:Rover",
            "driver_options": {"diary": str(tmp_path / "d")},
        }
        (tmp_path / name / "c.yaml").write_text(json.dumps({"extends": "jackal", "real": real}))
        check(sim2real.load_config(tmp_path / name / "c.yaml"))
    assert entries(tmp_path / "d", "by") == ["a", "b"]


def test_between_episodes_it_waits_for_enter(diary, trained, monkeypatch):
    overrides = on_driver("Simulated", diary) | {"real.between_episodes": "wait", "task.steps": 10}
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    with pytest.raises(SafetyStop, match="nobody is at the keyboard"):
        deploy(trained, 3, overrides)
    assert 15 <= np.any(entries(diary, "sent"), axis=1).sum() <= 20  # two episodes


def test_a_policy_earns_return_and_nothing_moves_unasked(diary, trained, tmp_path):
    flags = "--on", "real", "--episodes", 3, "--json", *as_flags(on_driver("Simulated", diary))
    refused = cli("evaluate", trained, *flags)
    assert (refused.returncode, diary.exists()) == (2, False)
    assert "This will move the robot behind toy_drivers:Simulated" in refused.stderr
    result = json.loads(cli("evaluate", shutil.copytree(trained, tmp_path / "t"), *flags, "--yes").stdout)
    assert (result["played_on"], result["episodes"]) == ("simulated robot", 3)
    assert result["return"] > 5
