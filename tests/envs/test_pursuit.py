import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

from sim2real.envs.pursuit import parallel_env

MAPS = ["#....\n.....\n.....\n.....", ".....\n.....\n.....\n...##"]
SMALL = {"n_pursuers": 2, "n_evaders": 3, "obs_range": 3, "n_catch": 1, "surround": False, "max_cycles": 60}
LEFT, STAY = 0, 4


@pytest.mark.filterwarnings("error")
def test_it_passes_pettingzoos_own_test():
    parallel_api_test(parallel_env(MAPS, train_evaders=True, **SMALL))


def test_each_episode_draws_a_map():
    env, walls = parallel_env(MAPS, **SMALL), set()
    for seed in range(8):
        env.reset(seed=seed)
        walls.add(str(np.argwhere(env.unwrapped.env.model_state[0]).tolist()))
    assert walls == {"[[0, 0]]", "[[3, 3], [4, 3]]"}


@pytest.mark.parametrize(
    ("maps", "reason"), [(["..", "..."], "differ in size"), (["x."], "for floor"), (["#.."], "too little")]
)
def test_a_bad_map_is_refused(maps, reason):
    with pytest.raises(ValueError, match=reason):
        parallel_env(maps, **SMALL | {"n_pursuers": 2, "n_evaders": 2})


def test_evaders_go_where_they_choose_and_leave_when_caught():
    env, random = parallel_env(MAPS[1:], train_evaders=True, **SMALL), np.random.default_rng(0)
    world, penalties = env.unwrapped.env, {}
    env.reset(seed=1)
    places = {f"evader_{n}": evader.current_position() for n, evader in enumerate(world.evader_layer.allies)}
    starts, steps = {name: place.copy() for name, place in places.items()}, 0
    while env.agents:
        actions = {agent: random.integers(4) if agent not in places else STAY for agent in env.agents}
        observations, rewards, *_ = env.step(
            actions | {"evader_2": LEFT} if "evader_2" in actions else actions
        )
        penalties |= {name: reward for name, reward in rewards.items() if name in places and reward}
        steps += 1
        assert all(view[..., 3].all() == (agent in places) for agent, view in observations.items())
    assert [(places[name] == starts[name]).all() for name in places] == [True, True, False]
    assert (
        penalties == {name: -5 for name, gone in zip(places, world.evaders_gone, strict=True) if gone} != {}
    )
