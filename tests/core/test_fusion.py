import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sim2real
from sim2real.core import fusion, geometry
from sim2real.core.fusion import Fused
from sim2real.core.fusion.machine import OPCODES
from sim2real.core.fusion.tracing import Operation, Tape
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.grounding.physical import WheeledModel

from support import rig, tiny

AWKWARD = np.float32([0, 1, -2.5, 1e-30, 3e38, np.inf, -np.inf, np.nan, 0.1])


def floats(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "function", [*OPCODES, np.sin, np.remainder, np.less_equal], ids=lambda f: f.__name__
)
def test_each_operation_gives_what_numpy_gives(function):
    count = getattr(function, "nin", 3)
    operands = [each.ravel() for each in np.meshgrid(AWKWARD, AWKWARD, AWKWARD)][:count]  # over one block
    assert_array_equal(Fused(function)(*operands), function(*operands), strict=True)


def test_shapes_constants_and_assignments():
    matrix = floats(3, 2)

    def function(table, vector, flag, empty):
        changed = 1.0 * vector
        changed[:, 1] = vector[:, 0].clip(-0.5, 0.5) ** 2
        changed += table.sum(axis=1)
        rows = np.concatenate([changed[:, None], table[:, :-1]], axis=1)
        return rows, vector @ matrix, np.amin(table, axis=2), ~flag & (vector > 0).any(axis=1), vector, empty

    fused = Fused(function)
    for count in (16, 600, 16):
        arrays = floats(count, 4, 3), floats(count, 3, seed=1), floats(count, seed=2) > 0, floats(count, 0)
        for ours, numpys in zip(fused(*arrays), function(*arrays), strict=True):
            assert (ours.dtype, ours.shape) == (numpys.dtype, numpys.shape)
            assert_allclose(ours, numpys, atol=1e-6)


def test_a_result_outlives_the_next_call():
    double = Fused(lambda x: 2 * x)
    first = double(np.ones(16, np.float32))
    double(np.zeros(16, np.float32))
    assert (first == 2).all()


def test_branching_on_an_array_is_refused():
    with pytest.raises(TypeError, match="cannot branch"):
        Fused(lambda x: x if (x > 0).any(axis=1) else -x)(floats(16, 2))


@pytest.mark.parametrize("preset", ["turtlebot3", "f1tenth", "mecanum"])
def test_the_physical_model_with_every_extension(preset):
    model = WheeledModel(rig(preset))
    table = model.all_parameters()
    values = np.float32([row.nominal + 0.01 for row in table.values()]) * (1 + 0.1 * floats(32, len(table)))

    def step(values, state, command):
        return model.physics(dict(zip(table, values.T, strict=True))).step(state, command)

    size = model.physics(dict(zip(table, values.T, strict=True))).state_size
    arrays = values, 0.1 * floats(32, size), floats(32, len(model.limits))
    for ours, numpys in zip(Fused(step)(*arrays), step(*arrays), strict=True):
        assert_allclose(ours, numpys, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    "overrides", [{}, {"task__obstacles": 4, "task__arena": 3}, {"task__name": "drive"}, {"task__robots": 2}]
)
def test_grounded_episodes_are_the_same_fused_or_not(grounding, overrides, monkeypatch):
    config = tiny(task__steps=12, **overrides)

    def episodes():
        env = embodiment_of(config).sim_env("planar", 32, load_grounding(config, grounding))
        seen = [env.reset(0)]
        for action in floats(20, env.count, 2):
            step = env.step(action + np.float32([1, 0]))
            seen += [*step, env.restart(step.ended)]
        return np.concatenate([each.ravel() for each in seen])

    fused = episodes()
    monkeypatch.setattr(fusion, "LEAST_ROWS", 1000)
    assert np.isclose(fused, episodes(), atol=1e-3).mean() > 0.999  # a ray may graze a post either way


def test_the_kernels_agree_with_the_array_code(monkeypatch):
    pose, angles = 3 * floats(64, 3), geometry.fan(54, 4.7).astype(np.float32)
    circles = 4 * floats(64, 60, 3, seed=1)
    circles[..., 2] = 0.05 + abs(circles[..., 2]) / 10
    starts = 5 * floats(64, 40, 2, seed=2)
    walls = np.concatenate([starts, starts + 2 * floats(64, 40, 2, seed=3)], axis=2)

    def results():
        return (
            geometry.cast(pose, angles, circles, 3.0),
            geometry.cast_at_walls(pose, angles, walls, 3.0),
            geometry.push_out(pose, 0.4, circles, walls),
        )

    compiled = results()
    assert (compiled[0] < 0).any()  # from inside a circle
    assert compiled[2].any()
    monkeypatch.setattr(fusion, "LEAST_ROWS", 1000)
    for ours, numpys in zip(compiled, results(), strict=True):
        assert_allclose(ours, numpys, atol=1e-3)


def test_a_machine_without_numba_still_simulates(monkeypatch):
    monkeypatch.setattr(fusion, "_has_numba", lambda: False)
    monkeypatch.setattr("sim2real.core.fusion.program.Program", None)
    env = embodiment_of(sim2real.load_config("demo")).sim_env("planar", 32, None)
    env.reset(0)
    assert env.step(np.ones((32, 2), np.float32)).reward.any()


def test_products_with_zeros_and_ones_cost_nothing():
    tape = Tape()
    turned = tape.input((3,)) @ np.float32([[0, 1, 0], [1, 0, 0], [0, 0, 1]])
    assert not any(isinstance(entry, Operation) for entry in tape.entries)
    assert turned.numbers.tolist() == [[1, 0, 2]]
