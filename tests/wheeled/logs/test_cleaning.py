import numpy as np
import pytest
from numpy.testing import assert_allclose

from sim2real.core.errors import InputError
from sim2real.wheeled.grounding.replay import windows_of
from sim2real.wheeled.logs.cleaning import as_logged, only_driving

from support import rig

TIMES = np.arange(0, 10.01, 0.05)
COMMANDS = np.array([[0, 1, 0], [1.025, 2, 99], [10, 0, 0]])


def straight(times=TIMES):
    return np.column_stack([times, 0 * times, times, 0 * times + np.pi / 2])


def clean(commands=COMMANDS, poses=None, preset=()):
    return only_driving(as_logged("log", commands, straight() if poses is None else poses), rig(*preset).spec)


def test_a_command_holds_until_the_next_and_is_clamped_to_the_hardware():
    assert_allclose(
        clean().commands.held_mean(np.array([-0.05, 0.5, 1.0, 5]), 0.1), [[0.5, 0], [1, 0], [1.75, 3], [2, 4]]
    )


def test_windows_are_seen_from_their_start():
    windows = windows_of(clean(), np.array([1.1]), history_length=2, period=0.1)
    assert_allclose(windows.velocity, [[1, 0, 0]], atol=1e-9)
    assert_allclose(windows.positions[:, :2], [[[0.1, 0, 0], [0.2, 0, 0]]], atol=1e-9)
    assert_allclose(windows.history, [[[1.75, 3], [1, 0]]])


def test_disorder_repeats_and_nans_change_nothing(caplog):
    poses = np.vstack([straight(), straight()[::7], [[3.33, np.nan, 0, 0]]])
    assert_allclose(
        clean(poses=np.random.default_rng(0).permutation(poses)).states["poses"].values,
        clean().states["poses"].values,
    )
    assert "1 rows with an empty or non-finite value" in caplog.text


@pytest.mark.parametrize("fault", ["gap", "jump"])
def test_no_window_spans_a_gap_or_a_jump(fault):
    poses = straight(TIMES[(TIMES < 4.01) | (TIMES > 5.49)]) if fault == "gap" else straight()
    poses[poses[:, 0] > 4.01, 1] += 3 * (fault == "jump")
    starts = clean(poses=poses).window_starts(stride=1, duration=2, period=0.1)
    assert starts.tolist() == ([1, 2, 6, 7, 8] if fault == "gap" else [1, 2, 5, 6, 7, 8])


def test_commands_and_poses_must_overlap():
    with pytest.raises(InputError, match="do not overlap"):
        clean(COMMANDS + np.array([100, 0, 0]))


def test_being_carried_is_left_out():
    t = np.arange(0, 20, 0.05)
    noise = np.random.default_rng(0).normal(0, 0.002, (len(t), 3))
    x = t.clip(0, 4) + 0.5 * (t - 10).clip(
        0, 3
    )  # it coasts from 3 s to 4 s, and is carried from 10 s to 13 s
    recording = clean(
        np.array([[0, 1, 0], [3, 0, 0], [20, 0, 0]]), np.column_stack([t, noise + x[:, None] * (1, 0, 0)])
    )
    assert_allclose(recording.breaks, [[9.7, 13.3]], atol=0.1)


def test_another_robots_log_gets_only_a_warning(caplog):
    assert clean(np.array([[0, 1, 0], [10, 1, 0]]), straight() / (1, 1, 5, 1), ["turtlebot3"]).seconds == 10
    assert "may be from another robot" in caplog.text


@pytest.mark.parametrize("seed", range(20))
def test_resampling_keeps_the_commanded_distance_in_any_order_of_rows(seed):
    random = np.random.default_rng(seed)
    times = np.concatenate([[0], np.sort(random.uniform(0, 10, 40)), [10]])
    commands = np.column_stack([times, random.uniform(-2, 2, (42, 2))])
    period = random.choice([0.04, 0.1, 0.5])
    recording = clean(random.permutation(commands), random.permutation(straight())).resampled(period)
    assert_allclose(np.diff(recording.states["poses"].times), period)
    assert_allclose(recording.states["poses"].values[:, 1], recording.states["poses"].times)
    assert_allclose(
        period * recording.commands.values[:-1].sum(axis=0), np.diff(times) @ commands[:-1, 1:], atol=1e-9
    )
