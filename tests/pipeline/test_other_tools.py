"""Policies from other libraries, and films."""

import json
import subprocess
import sys

import av
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import sim2real
from sim2real.core.errors import InputError
from sim2real.pipeline import deployment

from support import ROOT, cli, tiny
from toy_drivers import entries, on_driver


def steering_at_the_goal(path, shape=("n", 30), actions=2, outputs=("out",)):
    """A linear policy, as another tool might write it. Its actions go beyond their range."""
    weights = np.zeros((shape[-1], actions), np.float32)
    weights[[0, 1], [0, 1]] = 3
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["obs", "weights"], [name]) for name in outputs],
        "policy",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [onnx.numpy_helper.from_array(weights, "weights")],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def test_any_onnx_file_is_evaluated_whatever_its_batch(tmp_path):
    files = [
        steering_at_the_goal(tmp_path / f"{n}.onnx", shape)
        for n, shape in enumerate([("n", 30), (1, 30), (30,)])
    ]
    returns = [sim2real.evaluate(file, episodes=5, config=tiny(task__steps=60))["return"] for file in files]
    assert returns == pytest.approx([returns[0]] * 3)
    assert returns[0] > 2


def test_it_is_forecast_and_deployed_behind_the_guard(tmp_path, grounding):
    file, config = steering_at_the_goal(tmp_path / "p.onnx"), tiny(task__steps=60)
    assert "forecast" in sim2real.evaluate(file, "real", 5, config=config, grounding=grounding)
    overrides = on_driver("Simulated", tmp_path / "diary") | {"real.guard.speed_scale": 0.5}
    assert deployment.deploy(file, 1, overrides, config=config)["return"] > 1
    assert abs(np.array(entries(tmp_path / "diary", "sent"))).max(axis=0)[0] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"shape": (1, 29)}, r"shape \[1, 29\], and this config's have 30"),
        ({"actions": 3}, "gives 3 numbers as 'out', and an action here has 2"),
    ],
)
def test_a_file_of_other_shapes_moves_nothing(tmp_path, options, complaint):
    file = steering_at_the_goal(tmp_path / "p.onnx", **options)
    with pytest.raises(InputError, match=complaint):
        deployment.deploy(file, 1, on_driver("Simulated", tmp_path / "diary"), config=tiny())
    assert not entries(tmp_path / "diary", "opened")


@pytest.mark.parametrize(
    "outputs", [("action_log_prob", "actions"), ("value", "mu"), ("actions", "deterministic_actions")]
)
def test_the_action_is_told_from_the_other_outputs(tmp_path, outputs):
    file = steering_at_the_goal(tmp_path / "p.onnx", actions=3, outputs=outputs)
    with pytest.raises(InputError, match=f"3 numbers as '{outputs[1]}'"):
        sim2real.evaluate(file, config=tiny())


def test_weights_may_lie_beside_the_file(tmp_path):
    whole, split = steering_at_the_goal(tmp_path / "p.onnx"), tmp_path / "q.onnx"
    onnx.save(onnx.load(whole), split, save_as_external_data=True, location="weights.bin", size_threshold=0)
    one, other = (sim2real.evaluate(file, episodes=2, config=tiny())["return"] for file in (whole, split))
    assert one == other


def test_our_own_file_gives_what_its_folder_does(trained, tmp_path):
    file, config = deployment.export(trained, tmp_path / "p.onnx")["file"], trained / "config.yaml"
    result = json.loads(cli("evaluate", file, "--config", config, "--episodes", 3, "--json").stdout)
    assert result["return"] == sim2real.evaluate(trained, episodes=3)["return"]
    with pytest.raises(InputError, match="an ONNX file with --config"):
        sim2real.evaluate(file)
    with pytest.raises(InputError, match="another robot or task"):
        sim2real.evaluate(file, config="neato")


def test_stable_baselines_gets_its_own_conventions():
    config, actions = tiny(task__steps=3, task__keep_out=[[0, 0, 50]]), np.ones((4, 2))
    env, plain = sim2real.make_sb3(config, 4, cost_weight=2), sim2real.make_vec(config, 4)
    env.seed(1)
    assert (env.reset() == plain.reset(seed=1)[0]).all()
    for _ in range(3):
        (observations, rewards, ended, infos), theirs = env.step(actions), plain.step(actions)
        assert rewards == pytest.approx(theirs[1] - 2 * theirs[4]["cost"])
    assert theirs[4]["cost"].any()
    assert ended.all()
    assert (observations == theirs[0]).all()
    assert (infos[2]["terminal_observation"] == theirs[4]["final_obs"][2]).all()
    assert (infos[2]["TimeLimit.truncated"], infos[2]["episode"]["l"]) == (True, 3)


@pytest.mark.long
def test_the_stable_baselines_example_trains_a_policy_that_we_can_run(tmp_path, grounding):
    script, file = ROOT / "examples/stable_baselines/train.py", tmp_path / "p.onnx"
    subprocess.run([sys.executable, script, "demo", grounding, file, "--steps", "65536"], check=True)
    assert sim2real.evaluate(file, "real", 4, config="demo", grounding=grounding)["return"] > 3


@pytest.mark.parametrize(
    ("on", "overrides"),
    [("sim", {"sim.backend": "planar"}), ("sim", {"sim.backend": "pybullet"}), ("real", {})],
)
def test_every_back_end_is_filmed_and_scores_as_it_does_unfilmed(trained, tmp_path, on, overrides):
    overrides = overrides | {"task.steps": 6, "task.obstacles": 2}
    filmed = sim2real.evaluate(trained, on, overrides=overrides, video=tmp_path / "a.mp4")
    assert filmed["return"] == sim2real.evaluate(trained, on, 1, overrides)["return"]
    with av.open(tmp_path / "a.mp4") as film:
        frames = [frame.to_ndarray(format="rgb24") for frame in film.decode(video=0)]
    assert len(frames) == 6
    assert all(frame[170:190, 230:250].mean() < 0.8 * np.median(frame) for frame in frames)  # the robot
