"""Unitree's protocol; and the driver, with the maker's own SDK at the other end."""

import struct
import time
from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.integrations.unitree import protocol
from sim2real.integrations.unitree.driver import Unitree

from arms import joint, link, two_links
from peers import UnitreeRobot, needs
from support import wait_for

with_sdk = needs("UNITREE_PYTHON", "Unitree's SDK")
Q, KP, KD = 0, 3, 4


def test_the_crc_is_that_of_a_shift_register():
    words = np.random.default_rng(0).integers(2**32, size=7, dtype="<u4")
    register = 0xFFFFFFFF
    for word in words.tolist():
        register ^= word
        for _ in range(32):
            register = (register << 1 ^ 0x04C11DB7 * (register >> 31)) & 0xFFFFFFFF
    assert protocol.crc(words.tobytes()) == register


def test_the_remote_steers_and_damps():
    data = struct.pack("<2xH5f16x", 0b10_0010_0000, 0.5, -0.25, 0.0, 0.0, 1.0)
    remote = protocol.Remote.of(np.frombuffer(data, np.uint8))
    assert remote.sticks.tolist() == [1.0, -0.5, 0.25]
    assert remote.asks_to_damp


def test_joints_that_are_not_the_makers_are_refused(tmp_path):
    rig = embodiment_of(two_links(tmp_path, {"robot.stiffness": 10})).rig
    with pytest.raises(sim2real.InputError, match="knows no joint shoulder, elbow"):
        Unitree(rig, interface="lo")


@with_sdk
@pytest.mark.long
def test_nothing_is_sent_while_another_controller_runs(tmp_path):
    with closing(UnitreeRobot(tmp_path)) as robot:
        done = robot.check()
        assert done.returncode == 0, done.stderr
        for fault, cause in (
            ("sport", "own controller is running ('normal')"),
            ("rival", "another controller"),
        ):
            robot.inject(fault)
            assert cause in robot.check().stderr
            done = robot.run(*robot.recording(1))
            assert (done.returncode, cause in done.stderr) == (3, True), done.stderr
        done = robot.run(*robot.recording(1, "--listen"))
        assert done.returncode == 0, done.stderr
        assert robot.received() == []
    commands, joints = (
        np.loadtxt(tmp_path / f"log/{name}.csv", delimiter=",", skiprows=1) for name in ("commands", "joints")
    )
    assert commands[-1, 1:] == pytest.approx(joints[-1, 1:] + 0.1, abs=1e-3)


@with_sdk
@pytest.mark.long
def test_a_go2_is_recorded_under_its_gains_and_left_damping(tmp_path):
    with closing(UnitreeRobot(tmp_path)) as robot:
        done = robot.run(*robot.recording(3))
        assert done.returncode == 0, done.stderr
        received = robot.received()
    assert all(each["is_valid"] for each in received)
    motors = np.array([each["motors"] for each in received])
    assert set(map(tuple, motors[..., KP:].reshape(-1, 2).tolist())) == {(40, 1), (0, 3)}
    assert motors[-1, :, KP].max() == 0
    assert np.ptp(motors[motors[:, 0, KP] > 0, :, Q], axis=0).min() > 0.01


@with_sdk
@pytest.mark.long
def test_a_g1s_joints_get_their_slots_and_the_others_are_eased_to_their_places(tmp_path):
    names = ["right_elbow_joint", "left_knee_joint", "waist_yaw_joint"]
    parts = "".join(link(name, 1, "0.1 0 0") + joint(name, "base", name, "0 0 1") for name in names)
    spec = {"joints": names[:2], "stiffness": 30, "damping": 2, "home": {"waist_yaw_joint": 0.3}}
    rig = embodiment_of(two_links(tmp_path, {"robot": spec}, f'<link name="base"/>{parts}')).rig
    with closing(UnitreeRobot(tmp_path, "g1")) as robot:
        with closing(Unitree(rig, **robot.overrides["real"]["driver_options"])) as driver:
            for _ in range(40):
                driver.send(np.array([0.5, -0.25]))
                time.sleep(0.02)
            assert wait_for(driver.read)["joint_positions"] == pytest.approx([0.5, -0.25], abs=0.02)
        received = robot.received()
    assert all(each["is_valid"] for each in received)
    motors = np.array([each["motors"] for each in received])
    assert motors[-2, [25, 3, 12, 0]][:, [Q, KP]] == pytest.approx(
        np.array([[0.5, 30], [-0.25, 30], [0.3, 60], [0, 60]])
    )
    assert motors[0, 12, Q] == pytest.approx(0.1, abs=0.03)
    assert motors[-1, :, KP].max() == 0
