import numpy as np
import pytest

from sim2real.wheeled.grounding.ensemble import EnsembleFit
from sim2real.wheeled.grounding.monitor import Monitor
from sim2real.wheeled.grounding.physical import WheeledModel

from support import rig

SPEED = 0.5


def watched(pose_at, seconds, usual_wander=0.0):
    """Each moment of a straight drive, and the monitor then."""
    robot = rig("demo")
    fit = EnsembleFit(
        history_length=3,
        parameters=WheeledModel(robot).nominal,
        residual=None,
        noise=[0, 0, usual_wander],
        unexplained=0.05,
        exact=True,
    )
    monitor = Monitor(fit, robot)
    for time in np.arange(0, seconds, robot.period):
        monitor.commands.append(np.array([time, SPEED, 0]))
        monitor.poses.append(np.array([time, *pose_at(time)]))
        monitor.update()
        yield time, monitor


def slowed(by, lasting):
    """By that share, from the tenth second on."""
    return lambda time: (SPEED * (time - by * np.clip(time - 10, 0, lasting)), 0, 0)


@pytest.mark.parametrize(("usual_wander", "warns"), [(0.05, False), (0.0, True)])
def test_on_a_straight_a_robots_usual_wander_is_no_change(usual_wander, warns):
    *_, (_, monitor) = watched(lambda time: (SPEED * time, 0, 0.03 * np.sin(2 * time)), 15, usual_wander)
    assert (monitor.mismatch > monitor.limit) == warns
    assert monitor.has_changed == warns


def test_a_brief_and_slight_excess_is_no_change():
    seen = [
        (monitor.mismatch / monitor.limit, monitor.has_changed) for _, monitor in watched(slowed(0.21, 5), 25)
    ]
    assert 1 < max(share for share, _ in seen) < 1.2
    assert not any(changed for _, changed in seen)


@pytest.mark.parametrize(("by", "earliest", "latest"), [(0.5, 13, 15), (0.21, 20, 22)])
def test_a_slight_change_takes_longer_to_tell_than_a_large_one(by, earliest, latest):
    """The median of seven seconds moves after four. An excess of 8% is summed seven times to pass a half."""
    warned_at = next(time for time, monitor in watched(slowed(by, np.inf), 25) if monitor.has_changed)
    assert earliest < warned_at < latest
