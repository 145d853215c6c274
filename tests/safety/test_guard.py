from dataclasses import replace

import numpy as np
import pytest

from sim2real.safety.guard import Guard, GuardInputs, Mode, enable, judge, must_insist
from sim2real.safety.rules import Rules
from sim2real.safety.settings import GuardSettings
from sim2real.wheeled.live.rules import Surroundings, WheeledRules

from support import rig

RIG = rig()
SETTINGS = GuardSettings(dead_man_button=0, geofence=100)
RULES = WheeledRules(RIG, SETTINGS)
DRIVING = Guard(Mode.DRIVING, "", request=(1.0, 0.5), request_time=10, command=(0, 0), time=10)
UNHEARD = Surroundings(np.zeros(3), np.zeros(3), np.zeros(0, complex))


def around(**changes):
    return {
        "surroundings": UNHEARD._replace(**{"pose_time": 10, "scan_time": 10, "return_time": 10} | changes)
    }


WELL = GuardInputs(**around(), dead_man_time=10)


def judged(guard, inputs=WELL):
    return judge(guard, inputs, 10.05, RULES, SETTINGS)


def test_commands_pass_within_the_hardwares_limits():
    assert judged(DRIVING).command == (1, 0.5)
    assert judged(replace(DRIVING, request=(9, -9))).command == (2, -4)


def test_nothing_passes_until_enabled_and_the_sensors_are_heard():
    assert judged(replace(DRIVING, mode=Guard().mode)).command == (0, 0)
    waiting = judged(enable(Guard(), True), GuardInputs(UNHEARD))
    assert (waiting.mode, waiting.reason) == (Mode.WAITING, "the pose is silent")
    assert judged(waiting).mode is Mode.DRIVING


@pytest.mark.parametrize(
    ("guard", "inputs", "reason"),
    [
        ({"request_time": 9.88}, {}, "commands are silent"),
        ({"request": (np.nan, 0)}, {}, "not finite"),
        ({"request": (0, np.inf)}, {}, "not finite"),
        ({}, around(pose_time=9.4), "pose is silent"),
        ({}, around(scan_time=9.4), "scan is silent"),
        ({}, around(return_time=7), "no return"),
        ({}, {"dead_man_time": 9.8}, "dead-man"),
        ({}, {"e_stop": True}, "e-stop"),
        ({}, {"link_fault": "the master is lost"}, "master"),
        ({}, around(pose=np.array([0, 50.1, 0])), "geofence"),
    ],
)
def test_a_fault_stops_the_robot_until_it_is_enabled_again(guard, inputs, reason):
    stopped = judged(replace(DRIVING, **guard), replace(WELL, **inputs))
    healed = judged(replace(DRIVING, mode=stopped.mode, reason=stopped.reason))
    for state in (stopped, healed):
        assert (state.mode, state.command) == (Mode.STOPPED, (0, 0))
        assert reason in state.reason
    enabled = judged(enable(healed, True))
    assert (enabled.mode, enabled.command) == (Mode.DRIVING, (0, 0))  # no stale command revives


def test_an_enable_after_a_stop_lapses_if_the_sensors_stay_silent():
    def mode_later(mode, inputs):
        return judge(enable(Guard(mode, time=-11), True), inputs, 10, RULES, SETTINGS).mode

    assert mode_later(Mode.STOPPED, GuardInputs(UNHEARD)) is Mode.STOPPED
    assert mode_later(Mode.DISABLED, GuardInputs(UNHEARD)) is Mode.WAITING  # a robot that is starting up
    assert mode_later(Mode.STOPPED, GuardInputs(**around())) is Mode.WAITING  # for the dead-man button


def test_silence_after_a_zero_is_no_fault():
    assert judged(replace(DRIVING, request=(0, 0), request_time=0)).mode is Mode.DRIVING


def test_a_pressed_e_stop_cannot_be_overridden():
    assert judged(enable(Guard(), True), replace(WELL, e_stop=True)).mode is Mode.STOPPED


@pytest.mark.parametrize(
    ("mode", "insists"),
    [
        (Mode.STOPPED, [1, 1, 1]),
        (Mode.DRIVING, [1, 1, 0]),
        (Mode.WAITING, [1, 1, 0]),
        (Mode.DISABLED, [1, 0, 0]),
    ],
)
def test_a_stop_is_repeated_for_a_robot_that_may_reconnect(mode, insists):
    assert [must_insist(Guard(mode), still_for) for still_for in (0.5, 3600, np.inf)] == insists


@pytest.mark.parametrize("seed", range(20))
def test_whatever_happens_a_stop_holds_and_no_command_exceeds_its_request(seed):
    random, guard, allowed, moved = np.random.default_rng(seed), Guard(), False, 0
    for now in np.arange(0, 20, 0.05):
        if random.random() < 0.15:
            guard = enable(guard, allowed := bool(random.random() < 0.9))
        request = np.where(random.random(2) < 0.01, random.choice([np.nan, np.inf]), random.normal(0, 3, 2))
        ages = np.where(random.random(4) < 0.01, 5, 0.01)
        sensed = random.normal(0, 2, 3), random.normal(size=3), random.normal(0, 3, 10).view(complex)
        e_stop, lost = random.random(2) < 0.01
        inputs = GuardInputs(
            Surroundings(*sensed, None, (0, 0, 0), *(now - ages[:3])),
            now - ages[3],
            e_stop,
            "lost" * int(lost),
        )
        was_driving = guard.mode is Mode.DRIVING
        guard = judge(replace(guard, request=tuple(request), request_time=now), inputs, now, RULES, SETTINGS)
        fault = inputs.e_stop or inputs.link_fault or ages.max() > 1 or not np.isfinite(request).all()
        allowed &= not (inputs.e_stop or (fault and was_driving))
        if fault or not allowed:
            assert guard.command == (0, 0)
        else:
            assert (np.abs(guard.command) <= np.minimum(abs(request), RIG.spec.kinematics.limits)).all()
            assert (guard.command * request >= 0).all()
            moved += any(guard.command)
    assert moved > 50


class Arm(Rules):
    """One joint under position control. Its surroundings are its angle."""

    period = 0.1

    def safe_command(self, around):
        return (around,)

    def missing(self, around, now):
        return ""

    def trespass(self, around):
        return ""

    def is_mishap(self, around):
        return False

    def limit(self, request, last, elapsed, around):
        return request


def test_a_stop_is_the_embodiments_own_and_is_chosen_once():
    guard, commands = replace(DRIVING, request=(1.5,), command=(1.0,)), []
    for angle, e_stop in ((1.0, False), (1.2, True), (1.1, True), (0.9, False)):  # it sags
        guard = judge(guard, GuardInputs(angle, e_stop=e_stop), 10, Arm(), GuardSettings())
        commands += guard.command
    assert commands == [1.5, 1.2, 1.2, 1.2]
