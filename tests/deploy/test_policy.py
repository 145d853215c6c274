import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from numpy.testing import assert_allclose

import sim2real
from sim2real.core.errors import InputError
from sim2real.core.state import to_tensors
from sim2real.learning.networks import GaussianPolicy
from sim2real.learning.settings import NetworkSettings
from sim2real.pipeline.deployment import export
from sim2real.runs.folder import RunFolder

OBSERVATIONS = np.random.default_rng(0).normal(0, 2, (200, 29)).astype(np.float32)


def test_the_exported_policy_matches_torch(trained, tmp_path):
    policy = GaussianPolicy(29, -np.ones(2), np.ones(2), NetworkSettings())
    policy.load_state_dict(to_tensors(RunFolder(trained).load_backup()["learner"]["best"]["policy"]))
    expected = policy(torch.tensor(OBSERVATIONS)).detach().numpy()
    assert abs(expected).max() == 1  # so clipping is under test too

    export(trained, tmp_path / "p.onnx")
    action, command = onnxruntime.InferenceSession(tmp_path / "p.onnx").run(
        None, {"observation": OBSERVATIONS}
    )
    assert_allclose(action, expected, atol=1e-5)
    assert_allclose(command, expected * (1.5, 2.5), atol=3e-5)
    assert_allclose(sim2real.load_policy(trained).act(OBSERVATIONS[0]), expected[0], atol=1e-5)


def test_a_policy_loads_without_torch_or_a_simulator(trained):
    program = "import sys, sim2real; sim2real.load_policy(sys.argv[1]); "
    program += "print({'torch', 'pybullet', 'mujoco'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program, trained], text=True) == "set()\n"


@pytest.mark.parametrize("override", [{"task.rate": 20}, {"task.sectors": 8}, {"task.max_speed": 1}])
def test_a_policy_is_refused_for_a_task_it_was_not_made_for(trained, override):
    with pytest.raises(InputError, match="trained for another robot or task"):
        sim2real.evaluate(trained, overrides=override)
