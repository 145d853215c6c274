import numpy as np
import pytest
from numpy.testing import assert_allclose

from sim2real.core import geometry
from sim2real.safety.freshness import Freshness
from sim2real.wheeled.tracking import PoseTrack, Stitcher

from support import rig


def test_advance_moves_in_the_body_frame():
    pose = geometry.advance(np.array([1, 2, np.pi / 2]), np.array([2, 1, 0]), 0.5)
    assert_allclose(pose, [0.5, 3, np.pi / 2])


def test_velocity_between_undoes_advance_across_the_wrap():
    before, velocity = np.array([1, 2, 3.1]), np.array([1.5, -0.2, 2.0])
    after = geometry.advance(before, velocity, 0.1) - (0, 0, 2 * np.pi)
    assert_allclose(geometry.velocity_between(before, after, 0.1), velocity)


def test_rays_enter_the_nearest_circle():
    circles = np.array([[[0, 3, 1], [0, 6, 1], [-2, 0.3, 0.5]]])
    ranges = geometry.cast(np.array([[0, 0, np.pi / 2]]), np.pi * np.array([0, 0.5, 1]), circles, 10)
    assert_allclose(ranges, [[2, 2 - 0.4, 10]])  # 0.3, 0.4 and 0.5 make a right triangle


def test_from_inside_a_circle_ranges_are_negative():
    ranges = geometry.cast(np.zeros((1, 3)), np.array([0, np.pi]), np.array([[[0.2, 0, 1]]]), 10)
    assert_allclose(ranges, [[-0.8, -1.2]])


@pytest.mark.parametrize("interval", [0.02, 0.21])
def test_a_pose_is_carried_forward_to_the_tick(interval):
    track = PoseTrack(period=0.1)
    for t in interval * np.arange(10):
        track.add(t, 0, 2 * t, np.pi / 2)
    pose, velocity = track.at(t + 0.05)
    assert_allclose(pose, [0, 2 * (t + 0.05), np.pi / 2], atol=1e-9)
    assert_allclose(velocity, [2, 0, 0], atol=1e-9)


@pytest.mark.parametrize("elsewhere", [{5}, set(range(5, 20))], ids=["spike", "jump"])
def test_odometry_that_leaps_is_stitched_into_one_path(elsewhere):
    stitcher = Stitcher(rig().spec)
    for n in range(20):
        pose = np.array([0.02 * n, 0, 0])
        reported = geometry.compose(np.array([40, -30, 2]), pose) if n in elsewhere else pose
        assert_allclose(stitcher.follow(0.02 * n, reported), pose, atol=0.041)  # two steps are lost
    assert_allclose(stitcher.reported(stitcher.stitched(reported)), reported, atol=1e-9)


@pytest.mark.parametrize(
    ("stamps", "news"),
    [
        ([9000, 9001, 9002], [1, 1, 1]),
        ([5, 6, 6], [1, 1, 0]),
        ([5, 5.8, 6.2], [1, 1, 0]),
        ([9000, 6, 7], [1, 1, 1]),
        ([0, 0, 0], [1, 1, 1]),
    ],
    ids=["skewed", "frozen", "backlogged", "set back", "unstamped"],
)
def test_only_news_counts(stamps, news):
    freshness = Freshness()
    assert [freshness.is_news(stamp, now) for now, stamp in enumerate(stamps)] == news


def test_a_sensor_heard_before_the_simulated_clock_stays_fresh():
    freshness = Freshness(shared_clock=True)
    arrivals = [(2.4, 0), (2.5, 2.5), (2.6, 2.6), (2.7, 4)]
    assert [freshness.is_news(stamp, now) for stamp, now in arrivals] == [True, True, True, False]
