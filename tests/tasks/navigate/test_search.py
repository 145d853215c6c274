import numpy as np
import pytest

from sim2real.tasks.navigate.route import points_along, rest_of
from sim2real.tasks.navigate.search import STRIDE, search, sweep


def ending_at(shape, cell):
    ends = np.full(shape, np.inf)
    ends[cell] = 0
    return ends


def finished(sweeping):
    try:
        while True:
            next(sweeping)
    except StopIteration as done:
        return done.value


def test_open_floor_costs_the_length_of_the_moves():
    field = search(np.full((9, 7), 2.0), ending_at((9, 7), (0, 0)))
    assert field.values[[0, 8, 6, 8, 5], [0, 0, 6, 4, 1]] / 2 == pytest.approx(
        [0, 8, 6 * 2**0.5, 4 * 5**0.5, 3 + 5**0.5]
    )
    assert field.way_from(4 + 2j) == [4 + 2j, 2 + 1j, 0j]


def test_no_move_jumps_a_wall_two_cells_thick():
    costs = np.ones((9, 7))
    costs[4:6] = np.inf
    values = search(costs, ending_at((9, 7), (0, 0))).values
    assert np.isfinite(values[:4]).all()
    assert np.isinf(values[4:]).all()


@pytest.mark.parametrize("goal", [(3, 5), (STRIDE, STRIDE + 1), (3 * STRIDE + 1, 2 * STRIDE + 1)])
def test_a_sweep_by_tiles_finds_what_one_search_does(goal):
    costs = np.random.default_rng(0).uniform(1, 3, (3 * STRIDE + 2, 2 * STRIDE + 2))
    for number, x in enumerate(range(20, 200, 30)):  # a winding way, which comes back into each tile
        costs[x : x + 3, np.s_[8:] if number % 2 else np.s_[:-8]] = np.inf
    ends = ending_at(costs.shape, goal)
    whole, swept = search(costs, ends), finished(sweep(costs, ends))
    assert swept.values == pytest.approx(whole.values, rel=0.005, abs=0.5)
    assert swept.way_from(100 + 10j)[-1] == complex(*goal)


def test_points_lie_along_the_route_and_stop_at_its_end():
    assert points_along(np.array([0, 1, 1 + 2j]), np.array([0.5, 2, 9])) == pytest.approx(
        [0.5, 1 + 1j, 1 + 2j]
    )


def test_a_round_trip_is_joined_at_its_start():
    loop = np.array([0, 4, 4 + 1j, 1j, -0.1])
    assert rest_of(loop, -0.1 + 0j) == pytest.approx(loop)
    assert rest_of(loop, 2 + 1j) == pytest.approx([2 + 1j, 1j, -0.1], abs=0.03)
