"""Messages that are held up, and processes that are, leave what is known of the robot's motion as it was."""

import gc
import weakref
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

import sim2real
from sim2real.core.topics import Sample
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.safety.node import GuardNode
from sim2real.transports.drivers.port import DriverPort
from sim2real.transports.graph import Graph

from physical_logs import Tape
from support import wait_for
from toy_drivers import on_driver

TAKEN = 10 + 0.02 * np.arange(50)
CAME = np.where((TAKEN > 10.49) & (TAKEN < 10.7), 10.7 + 1e-4 * np.arange(50), TAKEN + 0.003)
STAMPS = TAKEN + 3600  # by a clock that is an hour fast
ROUGHLY = 0.006  # the clocks may have drifted by 0.2 ms meanwhile, of the 33 to 40 ms that a velocity spans


def link_of(preset):
    return embodiment_of(sim2real.load_config(preset, {"real.backend": "ros"})).link()


def heard(link, stream, value_at):
    """What the guard is shown after each sample of a burst, and the times that are logged."""
    tape, logged = Tape(), []
    sensors = link.sensors(tape)
    sensors.on_row = lambda stream, row: logged.append(row[0])
    topic = link.streams()[stream].name
    playing = tape.play(
        (CAME, lambda row: tape.publish(topic, Sample(value_at(TAKEN[row] - 10), STAMPS[row])))
    )
    return [sensors.surroundings() for _ in playing][10:], np.array(logged)


def test_a_burst_of_late_poses_shows_neither_a_halt_nor_a_leap():
    seen, logged = heard(link_of("race"), "pose", lambda seconds: (2.5 * seconds, 0, 0))
    assert [each.velocity[0] for each in seen] == pytest.approx([2.5] * 40, rel=ROUGHLY)
    assert [each.remembered_pose[0] for each in seen] == pytest.approx(2.5 * (CAME[10:] - 10.003), abs=0.002)
    assert logged == pytest.approx(TAKEN + 0.003, abs=0.001)


def test_nor_does_a_burst_of_late_joint_states():
    link = link_of("so101")
    seen, logged = heard(link, link.motion_stream, lambda t: dict.fromkeys(link.rig.tree.names, 0.3 * t))
    assert [each.velocities[0] for each in seen] == pytest.approx([0.3] * 40, rel=ROUGHLY)
    assert logged == pytest.approx(TAKEN + 0.003, abs=0.001)


def test_late_readings_of_an_imu_are_logged_when_they_were_taken():
    _, logged = heard(link_of("a1"), "orientation", lambda seconds: [1, 0, 0, 0, 0, 0, 0])
    assert logged == pytest.approx(TAKEN + 0.003, abs=0.001)


def test_a_late_publisher_of_some_joints_does_not_turn_a_logs_time_back():
    link, tape, logged = link_of("so101"), Tape(), []
    link.sensors(tape).on_row = lambda stream, row: logged.append(row[0])
    first, *others = link.rig.tree.names

    def publisher(names):
        return lambda row: tape.publish(
            link.topics.joint_states, Sample(dict.fromkeys(names, 0), STAMPS[row])
        )

    list(tape.play((CAME, publisher([first])), (TAKEN, publisher(others))))
    assert len(logged) == 99
    assert logged == sorted(logged)


def test_a_drivers_motion_is_stamped_when_it_is_read_and_its_scan_is_not():
    link, tape, stamps = link_of("turtlebot3"), Tape(), {}
    tape.time = 7.0
    for stream, topic in link.streams().items():
        tape.subscribe(topic, lambda sample, stream=stream: stamps.update({stream: sample.stamp}))
    driver = Mock(read=lambda: {"pose": (0, 0, 0), "scan": np.ones(360)}, problems=list)
    with closing(
        DriverPort(SimpleNamespace(make=lambda rig: driver, can_damp=False), link, tape, drives=False)
    ):
        wait_for(lambda: len(stamps) == 2)
    assert stamps == {"pose": 7.0, "scan": 0.0}


def test_a_stand_in_that_was_held_up_stamps_each_pose_with_when_it_was_due(monkeypatch):
    clock, stamps = Tape(), []

    def sleep(seconds):
        clock.time += seconds + 0.2 * (len(stamps) == 5)
        graph.is_open = len(stamps) < 20

    monkeypatch.setattr("sim2real.transports.graph.time", SimpleNamespace(monotonic=clock.now, sleep=sleep))
    graph = Mock(Graph, now=clock.now, spin=lambda *given: Graph.spin(graph, *given))
    graph.publisher = lambda topic: (
        (lambda sample: stamps.append(sample.stamp)) if topic.name == "odom" else Mock()
    )
    config = sim2real.load_config("turtlebot3", {"real.standin.message_loss": 0})
    embodiment_of(config).standin_node(graph).spin()
    assert np.diff(stamps) == pytest.approx([0.02] * 19)


class Cycle:
    def __init__(self):
        self.itself = self


def is_searched(thing):
    return any(each is thing for each in gc.get_objects())


def test_while_a_guard_runs_the_collector_leaves_out_what_came_before():
    old, searched = Cycle(), []
    GuardNode(link_of("turtlebot3"), Tape(), autostart=False).spin(lambda: searched.append(is_searched(old)))
    assert (searched, is_searched(old)) == ([False], True)


def test_so_it_does_while_a_program_drives_and_nothing_is_kept_afterwards(tmp_path):
    old = Cycle()
    left = weakref.ref(old)
    config = sim2real.load_config("demo", on_driver("RealTime", tmp_path / "diary"))
    with closing(embodiment_of(config).loop(Plan())) as env:
        env.reset(0)
        assert not is_searched(old)
    del old
    gc.collect()
    assert left() is None
