"""What a live robot's frames and scans show to be wrong."""

from types import SimpleNamespace

import numpy as np
import pytest

from sim2real.core.frames import transform_of
from sim2real.core.topics import Sample
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.transports.frames import LiveFrames
from sim2real.wheeled.live.lidar import LiveLidar
from sim2real.wheeled.live.task_frame import TaskFrame
from sim2real.wheeled.scans import Scan
from sim2real.wheeled.tracking import Stitcher

from support import tiny


def link_of(**overrides):
    return embodiment_of(tiny(real__backend="ros", **overrides)).link()


def joined(parent, child):
    header = SimpleNamespace(frame_id=parent)
    return [SimpleNamespace(header=header, child_frame_id=child, transform=transform_of(np.eye(4)))]


@pytest.mark.parametrize("name", ["map", "world"])
def test_a_silent_localiser_is_noticed_on_a_path_that_goes_nowhere(name):
    link, frames = link_of(task__frame=name, real__guard__localiser_distance=2), LiveFrames(None)
    frame = TaskFrame(link, Stitcher(link.rig.spec), frames)
    frame.of_poses = "odom"
    frames.add(joined("world", "map"))
    frames._add_moving(joined("map", "odom"))
    assert [frame.lost((x, 0, 0)) for x in (0, 0.6, 0, 0.6)] == [""] * 4
    frames._add_moving(joined(name, "another robot"))
    assert "silent after 2.4 m" in frame.lost((0, 0, 0))
    frames._add_moving(joined("map", "odom"))
    assert not frame.lost((0, 0, 0))


@pytest.mark.parametrize(("least", "warned"), [(0.05, True), (0.12, False)])
def test_a_mast_in_the_lidars_view_is_named_with_its_cure(least, warned):
    link = link_of(robot__lidar__min_range=least)
    ranges = np.where(np.arange(link.rig.spec.lidar.beams) < 3, 0.1, 3)
    lidar = LiveLidar(link, None)
    lidar.of(Sample(Scan.spread(ranges, link.rig.spec.lidar)), "", 0)
    assert any("min_range to 0.12" in warning for warning in lidar.findings().warnings) == warned
