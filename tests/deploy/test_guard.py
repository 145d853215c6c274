from dataclasses import replace

import numpy as np
import pytest

from sim2real.deploy.guard import Guard, GuardSettings, Mode, enable, judge

from support import rig

RIG = rig()
DRIVING = Guard(Mode.DRIVING, "", (1.0, 0.5), command_time=10, pose_time=10, scan_time=10)


def judged(guard, now=10.05):
    return judge(guard, now, RIG, GuardSettings())


def test_commands_pass_within_the_hardwares_limits():
    assert judged(DRIVING).command == (1, 0.5)
    assert judged(replace(DRIVING, command=(9, -9))).command == (2, -4)


def test_nothing_passes_until_enabled_and_the_sensors_are_heard():
    assert judged(replace(DRIVING, mode=Guard().mode)).command == (0, 0)
    waiting = judged(enable(Guard(), True))
    assert (waiting.mode, waiting.reason) == (Mode.WAITING, "waiting for a pose")
    assert judged(replace(waiting, pose_time=10, scan_time=10)).mode is Mode.DRIVING


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"command_time": 9.86}, "commands went silent"),
        ({"pose_time": 9.4}, "pose went silent"),
        ({"scan_time": 9.4}, "scan went silent"),
        ({"command": (np.nan, 0)}, "not finite"),
        ({"command": (0, np.inf)}, "not finite"),
        ({"e_stop": True}, "e-stop"),
    ],
)
def test_a_fault_stops_the_robot_until_it_is_enabled_again(fault, reason):
    stopped = judged(replace(DRIVING, **fault))
    healed = judged(replace(DRIVING, mode=stopped.mode, reason=stopped.reason))
    for guard in (stopped, healed):
        assert (guard.mode, guard.command) == (Mode.STOPPED, (0, 0))
        assert reason in guard.reason
    assert judged(enable(healed, True)).mode is Mode.DRIVING


def test_silence_after_a_zero_is_no_fault():
    assert judged(replace(DRIVING, command=(0, 0), command_time=0)).mode is Mode.DRIVING


def test_a_pressed_e_stop_cannot_be_overridden():
    assert enable(replace(DRIVING, e_stop=True), True).mode is Mode.STOPPED
