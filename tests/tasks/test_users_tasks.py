import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of

from support import TINY, tiny

TASK = """
import sim2real

class Slowly(sim2real.GoalTask):
    def score(self, before, after):
        outcome = super().score(before, after)
        return outcome._replace(cost=outcome.cost * 0 + self.settings.options["toll"])
"""


def test_a_subclass_beside_its_config_is_found_from_anywhere(tmp_path):
    (tmp_path / "tolls.py").write_text(TASK)
    (tmp_path / "c.yaml").write_text("extends: demo\ntask: {name: 'tolls:Slowly', options: {toll: 2}}")
    sim2real.train(sim2real.load_config(tmp_path / "c.yaml", TINY), tmp_path / "t")
    assert sim2real.load_config(tmp_path / "t/config.yaml").task.folder == tmp_path
    assert sim2real.evaluate(tmp_path / "t", episodes=2)["cost"] == 2 * 20


@pytest.mark.parametrize(("contact", "cost"), [(False, 0.5), (True, 4)])
def test_weights_by_hand(contact, cost):
    rewards, costs = {"progress": 2, "goal": 10, "velocity_change": -0.1}, {"hazard": 0.5, "contact": 4}
    task = embodiment_of(tiny(task__rewards=rewards, task__costs=costs)).task
    task.arrays.seed(0)
    task.goal[:], task.hazards[:] = (1, 0), (1, 0, 0.5)
    before, after = (
        sim2real.RobotState(
            np.float32([[x, 0, 0]]), np.float32([velocity]), np.ones((1, 16)), np.array([contact])
        )
        for x, velocity in ((0.5, (1, 0, 1)), (0.8, (2, 0, -1)))
    )
    outcome = task.score(before, after)
    assert (outcome.reward[0], outcome.cost[0]) == pytest.approx((2 * 0.3 + 10 - 0.1 * 3, cost))
