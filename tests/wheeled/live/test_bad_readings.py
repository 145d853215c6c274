"""Readings and outlines that are wrong in ways that could hide motion, or an obstacle, from the guard."""

import math

import numpy as np
import pytest

import sim2real
from sim2real.wheeled.footprint import footprint_of
from sim2real.wheeled.scans import Beams, Scan
from sim2real.wheeled.tracking import PoseTrack

from standin_driver import guarded


def test_a_velocity_is_measured_again_soon_after_the_clock_is_set_back():
    track = PoseTrack(period=0.1)
    for step in range(20):
        time = 0.02 * step + (100 if step < 10 else 0)
        track.add(time, 0.04 * step, 0, 0)
    assert track.at(time)[1] == pytest.approx((2, 0, 0))


def test_a_scan_whose_least_range_is_nan_still_shows_what_is_too_near():
    lidar = sim2real.load_config("turtlebot3").spec.lidar
    beams = Beams.of(Scan(np.array([-np.inf, 1.0]), 0.0, 0.1, math.nan, 5.0), lidar)
    assert beams.ranges.tolist() == [lidar.min_range, 1.0]


def test_a_scan_whose_greatest_range_is_nan_shows_no_room_behind_a_wall(monkeypatch):
    spread = Scan.spread
    monkeypatch.setattr(Scan, "spread", lambda *given: spread(*given)._replace(range_max=math.nan))
    robot = guarded(sim2real.load_config("turtlebot3"), side=2)
    robot.start()
    memory = robot.transport._guard._sensors.surroundings().memory
    robot.close()
    assert memory.unseen(np.array([0.5 + 0j, 1.5])).tolist() == [False, True]


def test_corners_that_are_out_of_order_leave_no_side_of_the_body_unguarded():
    crossed = [[0.3, 0.2], [0.3, -0.2], [-0.3, 0.2], [-0.3, -0.2]]
    footprint = footprint_of(sim2real.load_config("jackal", {"robot.footprint": crossed}).spec)
    assert footprint.distance(np.array([0.25j, 0.15j])) == pytest.approx([0.05, -0.05])


def test_a_concave_outline_is_kept():
    notched = [[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2], [0.1, 0.0]]
    footprint = footprint_of(sim2real.load_config("jackal", {"robot.footprint": notched}).spec)
    assert footprint.distance(np.array([0.2 + 0j])) == pytest.approx([0.1 / math.sqrt(2)])


def test_corners_on_one_line_are_refused():
    with pytest.raises(sim2real.InputError, match="footprint encloses no area"):
        sim2real.load_config("jackal", {"robot.footprint": [[-0.3, 0], [0, 0], [0.3, 0]]})
