"""The planner and the navigator, by where a plain controller gets to with them."""

import numpy as np
import pytest

from buildings import trips, write_map

ACROSS = {"task.start": [1, 3, 0], "task.goals": [[7, 3]]}
TRAP = [(6, 1.5, 6.2, 4.5), (2.5, 1.5, 6, 1.7), (2.5, 4.3, 6, 4.5)]  # open towards the start


def across(tmp_path, *solids, on="sim", **overrides):
    world = {"task.map": write_map(tmp_path / "hall.yaml", *solids)}
    (trip,) = trips(ACROSS | world | {key.replace("__", "."): each for key, each in overrides.items()}, on)
    return trip, np.array(trip["path"]) @ (1, 1j)


def test_it_backs_out_of_a_dead_end_that_a_map_would_have_kept_it_from(tmp_path):
    def enters(path):
        return ((path.real > 3) & (path.real < 6) & (abs(path.imag - 3) < 1.3)).any()

    (blind, path), (mapped, direct) = (
        across(tmp_path, *TRAP, task__route=route) for route in ("scans", "map")
    )
    assert (blind["outcome"], mapped["outcome"]) == ("arrived", "arrived")
    assert enters(path)
    assert not enters(direct)


def test_a_gap_that_is_too_narrow_is_no_way_through(tmp_path):
    trip, path = across(tmp_path, (4, 0, 4.2, 2.8), (4, 3.2, 4.2, 6))
    assert trip["outcome"] == "no way through"
    assert path.real.max() < 3.7


def test_the_guard_lets_the_stand_in_through_a_door_that_only_its_polygon_fits(tmp_path):
    trip, _ = across(tmp_path, (4, 0, 4.2, 2.7), (4, 3.3, 4.2, 6), on="real")  # its disc is 0.66 m across
    assert trip["outcome"] == "arrived"


def test_waypoints_are_visited_in_turn(tmp_path):
    trip, path = across(tmp_path, task__goals=[[3, 5], [3, 1], [1, 1]])
    first = [np.flatnonzero(abs(path - goal) < 0.3)[0] for goal in (3 + 5j, 3 + 1j, 1 + 1j)]
    assert first == sorted(first)
    assert (trip["outcome"], first[-1]) == ("arrived", len(path) - 1)


def test_a_goal_beside_a_wall_is_reached_from_as_near_as_it_can_get(tmp_path):
    assert across(tmp_path, task__goals=[[3, 0.2]])[0]["outcome"] == "arrived"


def test_it_finds_its_way_beyond_the_floor_that_it_began_with(tmp_path):
    fence = write_map(tmp_path / "fence.yaml", (0, 1, 24, 1.2), size=(24, 2), walled=False)
    (trip,) = trips(
        {
            "task.map": fence,
            "task.start": [12, 0],
            "task.goals": [[12, 3]],
            "task.steps": 3000,
            "task.max_speed": 1.5,
        }
    )
    assert trip["outcome"] == "arrived"


@pytest.mark.parametrize(
    ("on", "speed", "outcome"), [("sim", 1, "collided"), ("real", 1, "stuck"), ("sim", 0, "stuck")]
)
def test_a_policy_that_ignores_its_route_fails_by_name(tmp_path, on, speed, outcome):
    """Only the guard keeps it off the wall."""
    world = ACROSS | {"task.map": write_map(tmp_path / "hall.yaml", (2, 2, 2.2, 4))}
    (trip,) = trips(world, on, act=lambda observation: np.float32([[speed, 0]]))
    assert trip["outcome"] == outcome


def test_a_goal_that_no_costmap_could_hold_is_refused(tmp_path):
    assert across(tmp_path, task__goals=[[900, 900]])[0]["outcome"] == "too far to plan"
