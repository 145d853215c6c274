"""`import`, and what the other commands make of its folder."""

import json
import os
import subprocess

import mujoco
import numpy as np
import onnx
import pytest
import torch
from foreign_policies import (
    BY_LEVEL,
    JOINTS,
    LAYOUT,
    SIZE,
    STANCE,
    Trot,
    as_onnx,
    as_torchscript,
    imported,
    least_config,
    mlp,
    written,
)
from numpy.testing import assert_allclose
from safetensors.numpy import save_file

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.parameters import stacked
from sim2real.jointed.simulator import JointSimulator
from sim2real.pipeline.folders import load_grounding

from legs import SMALL
from peers import needs
from support import ROOT, cli

SEEN = torch.randn(4, 1, SIZE, generator=torch.Generator().manual_seed(1))
WITHOUT_A_CLOCK = {"observation": [term for term in LAYOUT["observation"] if "clock" not in str(term)]}


@pytest.fixture(scope="module")
def grounded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grounded")
    config = sim2real.load_config(
        "a1", {"grounding.method": "physical", "task.steps": 100, "run.episodes": 2}
    )
    sim2real.record(config, folder / "hung", 12)
    sim2real.ground(config, folder / "hung", folder / "grounding")
    return config, folder / "grounding"


@pytest.mark.long
def test_a_policy_that_walks_is_taken_by_every_command(tmp_path):
    result = imported(tmp_path)
    assert (result["walks"], result["warnings"], result["rate"]) == (True, [], 50)
    folder = tmp_path / "policy"
    assert_allclose(
        sim2real.load_policy(folder).act(SEEN[:, 0].numpy()), Trot()(SEEN[:, 0]).detach(), atol=1e-5
    )
    played = sim2real.evaluate(folder, episodes=8)
    assert played["fall_rate"] == 0
    assert played["speed_error"] < played["gait"]["speed_asked"]
    for command in (
        ("deploy", folder, "--episodes=1"),
        ("export", folder, "--out", tmp_path / "ours.onnx"),
        ("report", folder, "--out", tmp_path / "report.html"),
    ):
        assert cli(*command).returncode == 0
    assert json.loads(cli("diagnose", folder, "--json").stdout)["run"] == "The robot neither fell nor shook."


def test_a_wrong_order_is_named_and_kept_from_the_robot(tmp_path):
    result = imported(tmp_path, joints=np.array(JOINTS)[BY_LEVEL].tolist())
    assert (result["walks"], result["findings"][0]["kind"]) == (False, "joint_order")
    assert "`deploy` refuses it" in result["warnings"][0]
    refused = cli("deploy", tmp_path / "policy", "--episodes=1", "--yes")
    assert (refused.returncode, "It walks with the joints in" in refused.stderr) == (2, True)


class Remembers(torch.nn.Module):
    """It keeps its state in itself, as rsl_rl's TorchScript does."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.rnn = torch.nn.LSTM(SIZE, 8)
        self.actor = torch.nn.Linear(8, 12)
        self.register_buffer("hidden_state", torch.zeros(1, 1, 8))
        self.register_buffer("cell_state", torch.zeros(1, 1, 8))

    def forward(self, seen):
        output, (hidden, cell) = self.rnn(seen.unsqueeze(0), (self.hidden_state, self.cell_state))
        self.hidden_state[:] = hidden
        self.cell_state[:] = cell
        return self.actor(output.squeeze(0))


class PassesItsState(Remembers):
    def forward(self, seen, hidden, cell):
        output, (hidden, cell) = self.rnn(seen.unsqueeze(0), (hidden, cell))
        return cell, self.actor(output.squeeze(0)), hidden


@pytest.mark.parametrize("kind", ["TorchScript", "ONNX"])
def test_a_recurrent_policy_remembers_as_it_did(tmp_path, kind):
    if kind == "ONNX":
        names = {"input_names": ["obs", "h_in", "c_in"], "output_names": ["c_out", "actions", "h_out"]}
        file = as_onnx(PassesItsState(), tmp_path / "a.onnx", SEEN[0], *torch.zeros(2, 1, 1, 8), **names)
    else:
        file = as_torchscript(Remembers(), tmp_path / "a.pt")
    sim2real.import_policy(
        file, least_config(tmp_path), tmp_path / "policy", written(tmp_path / "l.yaml", LAYOUT)
    )
    ours = sim2real.load_policy(tmp_path / "policy")
    theirs = Remembers()
    with torch.no_grad():
        for seen in SEEN:
            assert_allclose(ours.act(seen.numpy()), theirs(seen), atol=1e-5)


class Writes(torch.nn.Module):
    def __init__(self, path):
        super().__init__()
        self.path = str(path)

    def forward(self, seen):
        torch.save(seen, self.path)
        return seen[:, :12]

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(("save", "words"), [(as_torchscript, "torch.save"), (torch.save, "is a checkpoint")])
def test_no_files_code_is_run(tmp_path, save, words):
    save(Writes(tmp_path / "ran"), tmp_path / "a.pt")
    with pytest.raises(sim2real.InputError, match=words):
        sim2real.import_policy(
            tmp_path / "a.pt", "a1", tmp_path / "policy", written(tmp_path / "l.yaml", LAYOUT)
        )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"observation": ["height_scan"]}, r"'height_scan'.*task\.observations\.height_scan\.function"),
        (WITHOUT_A_CLOCK, "takes 47 numbers, and its layout has 45"),
        ({"joints": ["tail", *JOINTS[1:]]}, "has the joint tail"),
        ({"stance": [0, 1]}, "stance has 2 numbers"),
        ({"action_scael": 1}, "action_scael"),
    ],
)
def test_a_layout_that_cannot_be_right_is_refused(tmp_path, changes, words):
    with pytest.raises(sim2real.InputError, match=words):
        imported(tmp_path, **changes)
    assert not (tmp_path / "policy").exists()


def test_a_term_of_the_users_own_and_one_that_is_estimated(tmp_path):
    own = {"task.observations.height.function": "foreign_policies:height"}
    config = sim2real.load_config(least_config(tmp_path), own)
    terms = ["base_velocity", "height", *WITHOUT_A_CLOCK["observation"][1:]]
    result = imported(tmp_path, mlp(SIZE), config, observation=terms)
    assert any("leg odometry" in warning for warning in result["warnings"])
    with sim2real.make(tmp_path / "policy" / "config.yaml") as env:
        seen, _ = env.reset(seed=0)
    assert seen[3:5].tolist() == [7, 7]


class Bundled(torch.nn.Module):
    def forward(self, positions, count):
        target = torch.tensor(STANCE, dtype=torch.float32) + 0.01 * positions + 0.001 * count
        return target, count + 1, torch.full((1, 12), 55.0), torch.full((1, 12), 1.5)


def test_a_leapp_bundle_brings_its_state_its_gains_and_its_stance(tmp_path):
    names = {"input_names": ["q", "count_in"], "output_names": ["target", "count_out", "kp", "kd"]}
    as_onnx(Bundled(), tmp_path / "policy.onnx", torch.zeros(1, 12), torch.zeros(1, 1), **names)
    save_file({"policy/count_in": np.full((1, 1), 3, np.float32)}, tmp_path / "first.safetensors")
    kinds = {"q": "state/joint/position", "target": "target/joint/position", "kp": "kp", "kd": "kd"}
    tensors = {name: {"name": name, "kind": kind, "element_names": [JOINTS]} for name, kind in kinds.items()}
    model = {
        "inputs": [tensors.pop("q"), {"name": "count_in"}],
        "outputs": [*tensors.values(), {"name": "count_out"}],
    }
    model["parameters"] = {"model_path": "policy.onnx", "backend": "onnx"}
    pipeline = {"inputs": {"policy": ["q"]}, "feedback_flow": {"policy/count_out": ["policy/count_in"]}}
    pipeline |= {"initial_values": "first.safetensors", "configs": {"frequency": 40}}
    bundle = written(tmp_path / "walker.yaml", {"models": {"policy": model}, "pipeline": pipeline})
    result = sim2real.import_policy(bundle, least_config(tmp_path), tmp_path / "ours")
    robot = sim2real.load_config(tmp_path / "ours" / "config.yaml").robot
    assert (result["rate"], robot.stiffness["FR_hip_joint"]) == (40, 55)
    assert robot.home["FR_lower_joint"] == pytest.approx(-1.7, abs=0.03)
    policy = sim2real.load_policy(tmp_path / "ours")
    assert_allclose([policy.act(np.zeros(12))[0] for _ in range(2)], [0.003, 0.004], atol=1e-6)


def test_it_is_forecast_with_its_margins(tmp_path, grounded):
    forecast = imported(tmp_path, None, *grounded)["forecast"]
    assert forecast["fall_rate"][0] == 0
    assert forecast["gait"]["torque"][0] > 1
    assert all(forecast["margins"][name] > 0 for name in ("delay", "load", "weakness"))


@pytest.mark.long
def test_a_policy_that_is_forecast_over_its_limit_is_given_no_margin_and_one_cure(tmp_path, grounded):
    config, grounding = grounded
    strict = sim2real.load_config(config, {"task.costs.torque": 1, "task.max_effort": 0.1})
    result = imported(tmp_path, None, strict, grounding)
    assert result["forecast"]["margins"] == {"delay": 0, "load": 0, "weakness": 0}
    (advice,) = result["forecast"]["advice"]
    assert "train --start-from" in advice
    sim2real.record(
        sim2real.load_config(tmp_path / "policy/config.yaml"), tmp_path / "log", 3, result["folder"]
    )
    assert "train --start-from" in sim2real.diagnose(result["folder"], tmp_path / "log")["run"]


@pytest.mark.parametrize("activation", [torch.nn.ELU, torch.nn.SiLU])
def test_fine_tuning_begins_from_its_weights_and_keeps_its_layout(tmp_path, activation):
    network = mlp(45, activation)
    file = as_onnx(network, tmp_path / "theirs.onnx", torch.zeros(1, 45))
    layout = written(tmp_path / "layout.yaml", LAYOUT | WITHOUT_A_CLOCK)
    first = sim2real.import_policy(file, "a1", tmp_path / "policy", layout)
    config = sim2real.load_config("a1", SMALL)
    sim2real.train(config, tmp_path / "tuned", start_from=tmp_path / "policy")
    seen = 0.05 * SEEN[:, 0, :45] - torch.eye(45)[5]
    change = abs(sim2real.load_policy(tmp_path / "tuned").act(seen.numpy()) - network(seen).detach().numpy())
    assert 1e-5 < change.max() < 0.05
    assert sim2real.train(config, tmp_path / "tuned", start_from=tmp_path / "policy")["resumed_from_step"]

    # Its export says all that mjlab's do, and so needs no layout.
    assert cli("export", tmp_path / "tuned", "--out", tmp_path / "ours.onnx").returncode == 0
    model = onnx.load(tmp_path / "ours.onnx")
    properties = {each.key: each.value for each in model.metadata_props}
    assert (
        properties["observation_names"]
        == "base_ang_vel,projected_gravity,command,joint_pos,joint_vel,actions"
    )
    again = sim2real.import_policy(tmp_path / "ours.onnx", least_config(tmp_path), tmp_path / "again")
    assert again["layout"]["observation"] == first["layout"]["observation"]
    assert again["layout"]["stance"] == first["layout"]["stance"]


def test_only_an_mlp_is_fine_tuned(tmp_path):
    imported(tmp_path, config="a1")
    with pytest.raises(sim2real.InputError, match="only an MLP"):
        sim2real.train(sim2real.load_config("a1", SMALL), tmp_path / "tuned", start_from=tmp_path / "policy")


@needs("MJLAB_PYTHON", "mjlab")
def test_our_actuators_move_a_leg_in_mjlab_as_they_do_here(tmp_path, grounded):
    config, grounding = grounded
    robot = embodiment_of(sim2real.load_config(config, {"sim.rate": 200}))
    exported = sim2real.export_model(config, grounding, tmp_path / "a1.xml")

    spec = mujoco.MjSpec.from_file(exported["file"])
    for each in (*spec.actuators, *spec.keys, *(joint for joint in spec.joints if joint.name not in JOINTS)):
        spec.delete(each)
    for geom in spec.geoms:
        geom.contype = geom.conaffinity = 0
    spec.add_key(name="stance", qpos=STANCE)
    (tmp_path / "hung.xml").write_text(spec.to_xml())
    targets = STANCE + 0.3 * np.sin(np.arange(100)[:, None] / 4 + np.arange(12))
    np.save(tmp_path / "targets.npy", targets)
    files = [tmp_path / "hung.xml", exported["actuators"], tmp_path / "targets.npy", tmp_path / "played.npy"]
    command = [os.environ["MJLAB_PYTHON"], ROOT / "tests/peers/mjlab_run.py", "hung", *files]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(ROOT / "src")})

    hung = robot.rig.hung
    ours = JointSimulator(
        hung,
        stacked(robot.grounder.values(load_grounding(config, grounding)), np.zeros(3, int)),
        robot.config.sim,
    )
    ours.reset(np.ones(3, bool), hung.home(3, ours.arrays))
    played = np.array([ours.step(np.tile(target, (3, 1))).positions for target in targets])
    theirs = np.load(tmp_path / "played.npy")
    assert abs(theirs - played)[50:].mean() < 0.004
    assert abs(theirs - targets[:, None])[50:].mean() > 0.05
