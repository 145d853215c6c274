from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sim2real.embodiments.catalogue import embodiment_of

from support import drive, tiny


def journey(config, kill=lambda worker: None):
    with closing(embodiment_of(config).simulation.simulators.open("pybullet", 8)) as pool:
        pool.start()
        drive(pool, (1, 1), 3)
        pool.checkpoint()
        drive(pool, (-1, 2), 3)
        kill(pool.workers[1])
        return drive(pool, (0.5, -1), 3).pose


@pytest.fixture(scope="module")
def undisturbed():
    return journey(tiny())


def test_workers_move_robots_as_one_world_does(undisturbed):
    with closing(embodiment_of(tiny(sim__workers=0)).simulation.simulators.open("pybullet", 1)) as robot:
        robot.start()
        for command in ((1, 1), (-1, 2), (0.5, -1)):
            pose = drive(robot, command, 3).pose
    assert np.allclose(undisturbed, pose, atol=0.02)


def test_a_killed_process_is_replaced_and_changes_nothing(undisturbed, caplog):
    assert_array_equal(journey(tiny(), lambda worker: worker.process.kill()), undisturbed)
    assert "worker 1 died" in caplog.text
