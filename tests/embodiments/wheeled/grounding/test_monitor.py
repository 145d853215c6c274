import numpy as np
import pytest

from sim2real.embodiments.wheeled.grounding.monitor import Monitor
from sim2real.embodiments.wheeled.grounding.physical import WheeledModel
from sim2real.grounding.ensemble import EnsembleFit

from support import rig


@pytest.mark.parametrize(("usual_wander", "warns"), [(0.05, False), (0.0, True)])
def test_on_a_straight_a_robots_usual_wander_is_no_change(usual_wander, warns):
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
    for time in np.arange(0, 15, robot.period):
        monitor.commands.append(np.array([time, 0.5, 0]))
        monitor.poses.append(np.array([time, 0.5 * time, 0, 0.03 * np.sin(2 * time)]))
        monitor.update()
    assert (monitor.mismatch > monitor.limit) == warns
