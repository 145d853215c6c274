"""`diagnose`, on the logs of a runner that is not ours, on PyBullet."""

import numpy as np
import pytest
from foreign_policies import imported, run_by_hand

import sim2real

SIDES_EXCHANGED = np.arange(12).reshape(2, 2, 3)[:, ::-1].ravel()


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("imported"))["folder"]


def test_a_sound_run_has_no_finding(policy, tmp_path):
    diagnosis = sim2real.diagnose(policy, run_by_hand(tmp_path / "log"))
    assert (diagnosis["findings"], diagnosis["run"]) == ([], "The robot neither fell nor shook.")


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        ({"gyro": 1}, "observation", "angular_velocity scaled by 1.0"),
        ({"scale": 0.125}, "action", "0.5 times as great"),
        ({"period": 0.04}, "rate", "change at 25 Hz"),
        ({"logged_gyro": 57.3}, "imu", "divided by 57.3"),
        ({"standin": {"delay": 0.07}}, "delay", "ms later"),
        ({"standin": {"trunk_payload": 6}}, "load", "kg more"),
        (
            {"wired": lambda joints: np.array(joints)[SIDES_EXCHANGED]},
            "joint_order",
            "FL_hip_joint, FL_upper",
        ),
        (
            {"wired": lambda joints: joints * (1 - 2 * np.eye(12)[4])},
            "sign",
            "robot.signs.FL_upper_joint to -1",
        ),
    ],
)
def test_a_mistake_is_the_first_finding(policy, tmp_path, mistake, kind, words):
    first, *_ = sim2real.diagnose(policy, run_by_hand(tmp_path / "log", **mistake))["findings"]
    assert first["kind"] == kind
    assert words in first["sentence"]


def test_it_says_so_when_the_commands_are_not_the_policys(policy, tmp_path):
    log = run_by_hand(tmp_path / "log")
    heading = (log / "commands.csv").read_text().partition("\n")[0]
    rows = np.loadtxt(log / "commands.csv", delimiter=",", skiprows=1)
    rows[:, 1:] += np.random.default_rng(0).normal(0, 0.06, (len(rows), 12))
    np.savetxt(log / "commands.csv", rows, delimiter=",", header=heading, comments="")
    assert "no one usual mistake accounts" in " ".join(sim2real.diagnose(policy, log)["untested"])


def test_a_log_without_an_imu_is_refused(policy, tmp_path):
    log = run_by_hand(tmp_path / "log")
    (log / "imu.csv").unlink()
    with pytest.raises(sim2real.InputError, match="has no IMU"):
        sim2real.diagnose(policy, log)
