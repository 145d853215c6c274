from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.core.frames import FrameFollower, FrameTree, matrix_of, transform_of


@pytest.mark.parametrize("turn", [*Rotation.random(5, random_state=0), Rotation.from_euler("z", np.pi)])
def test_transforms_against_scipy(turn):
    place = np.eye(4)
    place[:3, :3], place[:3, 3] = turn.as_matrix(), (1, 2, 3)
    transform = transform_of(place)
    assert abs(turn.as_quat() @ list(vars(transform.rotation).values())) == pytest.approx(1)
    assert matrix_of(transform) == pytest.approx(place)


def test_a_localiser_that_falls_silent_silences_the_pose():
    def link(parent, child):
        header = SimpleNamespace(frame_id=parent, stamp=0)
        return [SimpleNamespace(header=header, child_frame_id=child, transform=transform_of(np.eye(4)))]

    follower = FrameFollower(FrameTree(), "map", "base_link")
    assert not follower.take(link("map", "odom"), now=0)
    assert follower.take(link("odom", "base_link"), now=1)
    assert not follower.take(link("odom", "base_link"), now=3)
