from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sim2real.robots.messages import sectors_of
from sim2real.robots.settings import Topics

from support import rig

FOUR = rig(ray_angles=tuple(np.pi * np.array([-1, -0.5, 0, 0.5])))  # behind, right, ahead, left


def scan(ranges, first=0.0, step=np.pi / 2):
    return SimpleNamespace(
        ranges=ranges, angle_min=first, angle_increment=step, range_min=0.1, range_max=8
    )


@pytest.mark.parametrize(
    "message",
    [
        scan([1, 2, 3, 4]),
        scan([3, 4, 1, 2], first=-np.pi),
        scan([1, 4, 3, 2], step=-np.pi / 2),
        scan([1, 7, 2, 7, 3, 7, 4, 7], 0.1, np.pi / 4),
    ],
)
def test_beams_go_by_angle(message):
    assert_allclose(sectors_of(message, FOUR), [3, 4, 1, 2])


def test_readings_follow_rep_117():
    assert_allclose(sectors_of(scan([0, np.nan, np.inf, -np.inf]), FOUR), [10, 0.1, 10, 10])


def test_an_ackermann_twist_carries_yaw_rate_or_steering():
    spec, command = rig("f1tenth").spec, np.array([-2, np.arctan(0.33)])
    assert_allclose(Topics().to_twist(command, spec), [-2, -2])
    assert_allclose(Topics().from_twist(np.array([-2.0, -2]), spec), command)
    assert_allclose(Topics(angular_z="steering_angle").to_twist(command, spec), command)
