import numpy as np
import pytest
from numpy.testing import assert_allclose

from sim2real.core.arrays import Arrays
from sim2real.wheeled.grounding.delay import Delay
from sim2real.wheeled.grounding.jitter import Jitter, worst
from sim2real.wheeled.grounding.stretches import SPANS

MIXTURE = {0.0: 0.7, -0.05: 0.1, 0.5: 0.04, 0.2: 0.16}


def test_lateness_is_drawn_by_its_shares_and_lasts_a_span():
    period, arrays = SPANS[0] / 4, Arrays()
    arrays.seed(0)
    jitter, lateness = Jitter(MIXTURE, period, arrays), arrays.zeros(20_000, 1)
    for _ in range(40):
        before, lateness = lateness, jitter(lateness)
    shares = {seconds: np.isclose(lateness * period, seconds, atol=1e-4).mean() for seconds in MIXTURE}
    assert shares == pytest.approx(MIXTURE, abs=0.01)
    drawn_again = sum(share**2 for share in MIXTURE.values())
    assert (lateness != before).mean() == pytest.approx((1 - drawn_again) / 4, abs=0.01)


@pytest.mark.parametrize(("lateness", "seconds"), [(MIXTURE, 0.2), ({-0.1: 0.97, 0.3: 0.03}, 0)])
def test_the_worst_lateness_leaves_out_the_rarest_twentieth(lateness, seconds):
    assert worst(lateness) == seconds


def test_each_robot_gets_the_command_that_is_as_old_as_its_own_delay():
    history = np.tile(np.array([10.0, 20, 40, 80])[:, None], (3, 1, 1))  # newest first
    delay = Delay(np.array([[0.1]]), period=0.1, history_length=4)
    assert_allclose(delay(history, np.array([[0], [-1], [1.5]])), [[20], [10], [60]])
