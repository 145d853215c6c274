"""What a table's headings and stamps say of its units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sim2real.core.errors import InputError
from sim2real.wheeled.logs.reader import read_log
from sim2real.wheeled.settings import LogSettings, Topics

from support import rig

POSES = "t,x,y,yaw\n0,0,0,0\n1,0,0,0\n"


def read(folder, commands, poses, preset="f1tenth", topics=(), **names):
    (folder / "commands.csv").write_text(commands)
    (folder / "poses.csv").write_text(poses)
    return read_log(folder, rig(preset).spec, Topics(**dict(topics)), LogSettings(**names))


def test_a_unit_in_a_heading_is_applied(tmp_path):
    log = read(tmp_path, "t [ms],v,steer [deg]\n0,1,0\n2000,1,18\n", "t,x,y,Yaw (DEG)\n0,0,0,0\n1,0,0,9\n")
    assert_allclose(log.commands.times, [0, 2])
    assert_allclose([log.commands.values[1, 1], log.states["poses"].values[1, 2]], [np.pi / 10, np.pi / 20])


@pytest.mark.parametrize("unit", ["auto", "ms"])
def test_dates_are_never_rescaled(tmp_path, unit):
    def rows(values):
        return "".join(f"2025-01-01T00:00:0{second},{values}\n" for second in (0, 2))

    log = read(tmp_path, "t,v,steer\n" + rows("1,0"), "t,x,y,yaw\n" + rows("0,0,0"), time_unit=unit)
    assert np.diff(log.states["poses"].times) == 2


@pytest.mark.parametrize("live_type", ["Twist", "AckermannDriveStamped"])
@pytest.mark.parametrize(
    ("fields", "steering"),
    [
        ("field.drive.speed,field.drive.steering_angle", 0.3),
        ("field.linear.x,field.angular.z", np.arctan(0.33 * 0.15)),
    ],
)
def test_a_cars_commands_go_by_the_logged_type(tmp_path, fields, steering, live_type):
    log = read(
        tmp_path,
        f"%time,{fields}\n0,2,0.3\n",
        POSES,
        topics={"command_type": live_type, "angular_z": "yaw_rate"},
    )
    assert_allclose(log.commands.values, [[2, steering]])


def rows(heading, stamps, values):
    return heading + "\n" + "".join(f"{stamp},{n / 200},{values}\n" for n, stamp in enumerate(stamps))


def test_coarse_stamps_get_a_warning(tmp_path, caplog):
    read(tmp_path, "t,v,steer\n0,1,0\n", rows("t,x,y,yaw", np.arange(100) // 5 / 10, "0,0"))
    assert "only 20 of 100 poses" in caplog.text


def test_stamps_in_whole_seconds_are_refused(tmp_path):
    fine, whole = np.arange(100) / 10, np.arange(100) // 10
    with pytest.raises(InputError, match="only 10 of 100 commands have their own, in steps of 1 s"):
        read(tmp_path, rows("t,v,steer", whole, 0), rows("t,x,y,yaw", fine, "0,0"))
    with pytest.raises(InputError, match="only 10 of 100 poses"):
        read(tmp_path, rows("t,v,steer", fine, 0), rows("t,x,y,yaw", whole, "0,0"))


@pytest.mark.parametrize(("apart", "seconds"), [(1.001, 60), (1.001, 3600), (2, 600)])
def test_slow_poses_are_not_taken_for_milliseconds(tmp_path, apart, seconds):
    commands, poses = (np.arange(0, seconds, step) for step in (0.1, apart))
    with pytest.raises(InputError, match=f"its poses are {apart} s apart"):
        read(tmp_path, rows("t,v,steer", commands, 0), rows("t,x,y,yaw", poses, "0,0"))


def test_a_time_unit_that_suits_only_one_file_is_refused(tmp_path):
    commands, poses = rows("t,v,steer", range(0, 9000, 100), 0), rows("t,x,y,yaw", np.arange(90) / 10, "0,0")
    with pytest.raises(InputError, match="different clocks"):
        read(tmp_path, commands, poses, time_unit="s")


@pytest.mark.parametrize(
    "headings", ["t,x_mm,y_mm,yaw_deg", "t,x / mm,y / mm,yaw (°)", "t,x,y,yaw\n,mm,mm,°"]
)
def test_units_however_they_are_given(tmp_path, headings):
    poses = read(tmp_path, "t,v,steer\n0,1,0\n", f"{headings}\n0,0,0,0\n0.5,200,-100,9\n").states["poses"]
    assert_allclose(poses.values[1], [0.2, -0.1, np.pi / 20])


@pytest.mark.parametrize(("cut", "rows"), [(1, 30), (3, 29)], ids=["no last newline", "cut in a number"])
def test_a_last_number_that_is_cut_short_is_left_out(tmp_path, cut, rows):
    poses = "t,x,y,yaw\n" + "".join(f"{n / 10},0,0,2.102\n" for n in range(30))
    assert (
        read(tmp_path, "t,v,steer\n0,1,0\n", poses[:-cut]).states["poses"].values[:, 2].tolist()
        == [2.102] * rows
    )


def test_so_are_those_of_commands_that_are_held_for_long(tmp_path):
    commands = "t,v,steer\n" + "".join(f"{n // 10},{n // 75},0\n" for n in range(600))
    with pytest.raises(InputError, match="in steps of 1 s"):
        read(tmp_path, commands, rows("t,x,y,yaw", np.arange(600) / 10, "0,0"))


def test_time_that_starts_over_is_refused_and_a_stray_stamp_is_not(tmp_path):
    stamps = 100 + np.arange(100) / 10
    with pytest.raises(InputError, match="line 102: time starts over"):
        read(tmp_path, "t,v,steer\n100,1,0\n", rows("t,x,y,yaw", [*stamps, *stamps + 0.03], "0,0"))
    stamps[50] = 0
    assert read(tmp_path, "t,v,steer\n100,1,0\n", rows("t,x,y,yaw", stamps, "0,0")).span[0] == 100


@pytest.mark.parametrize(
    ("speed", "size"), [("v_ms", 1), ("v_mps", 1), ("v_mm_s", 1e-3), ("v  [kph]", 1 / 3.6)]
)
def test_a_speeds_unit_is_never_one_of_time(tmp_path, speed, size):
    log = read(tmp_path, f"t,{speed},steer°\n0,1,9\n", POSES)
    assert_allclose(log.commands.values, [[size, np.pi / 20]])


def test_an_unknown_unit_is_named(tmp_path):
    with pytest.raises(InputError, match=r"'x \[ft\]' has an unknown unit"):
        read(tmp_path, "t,v,steer\n0,1,0\n", POSES.replace("x", "x [ft]"))
