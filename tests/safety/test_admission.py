"""What is known to be bad does not run on a live robot."""

import json
import shutil
import sys
from contextlib import closing

import numpy as np
import pytest
from scipy.stats import chi2

import sim2real
from sim2real.config import stored_config
from sim2real.core import migrations
from sim2real.grounding.findings import finding
from sim2real.pipeline.admission import MeasuredCost, objections
from sim2real.pipeline.deployment import deploy
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.policies import open_trained
from sim2real.pipeline.training import train_with

from ros2_graph import Domain
from ros_graph import Graph
from support import ROOT, cli, tiny
from toy_drivers import as_flags, entries, on_driver
from toys import toy

CROWDED = {"task__hazards": 10, "task__hazard_radius": 0.9, "task__steps": 100}


@pytest.fixture(scope="module")
def over_its_limit(tmp_path_factory):
    """A policy that wanders among wide hazards, and was allowed next to no cost."""
    folder = tmp_path_factory.mktemp("over")
    config = tiny(train__cost_limit=0.01, train__evaluation_episodes=64, train__steps=8192, **CROWDED)
    assert "over the cost limit" in sim2real.train(config, folder)["warnings"][0]
    return folder


@pytest.fixture
def policy(over_its_limit, tmp_path):
    return shutil.copytree(over_its_limit, tmp_path / "policy")


def test_the_bound_on_a_cost_is_that_of_a_count():
    """Four lumps, by the mean and its error, whose exact bound is half of a χ² with twice their number."""
    cost = MeasuredCost("here", mean=8, limit=3, episodes=100, standard_error=4)
    assert cost.lower_bound == pytest.approx(2 * chi2.ppf(0.05, 8) / 2)
    assert cost.lower_bound == pytest.approx(2.733, abs=1e-3)
    assert cost._replace(standard_error=0).lower_bound == 8
    assert cost._replace(mean=0).lower_bound == 0
    three_falls = MeasuredCost("here", mean=3 / 64, limit=0.02, episodes=64)
    assert three_falls.lower_bound == pytest.approx(chi2.ppf(0.05, 6) / 2 / 64)


@pytest.mark.parametrize("command", ["deploy", "evaluate", "record"])
def test_a_policy_over_its_limit_is_refused_unless_forced(policy, tmp_path, command):
    live = on_driver("Simulated", diary := tmp_path / "diary")
    config = sim2real.load_config(policy / "config.yaml", live)
    drive = {
        "deploy": lambda **force: deploy(policy, 1, live, **force),
        "evaluate": lambda **force: sim2real.evaluate(policy, "real", 1, overrides=live, **force),
        "record": lambda **force: sim2real.record(config, tmp_path / "log", 2, policy, **force),
    }[command]
    with pytest.raises(sim2real.InputError, match=r"(?s)over the cost limit.*--force"):
        drive()
    assert not diary.exists()
    assert not (tmp_path / "log").exists()
    drive(force=True)
    assert np.any(entries(diary, "sent"))


def test_the_command_line_names_the_robot_and_ends_with_status_2(policy, tmp_path):
    words = "deploy", policy, "--yes", "--episodes=1", *as_flags(on_driver("Simulated", tmp_path / "diary"))
    refused = cli(*words)
    assert refused.returncode == 2
    assert "toy_drivers:Simulated" in refused.stderr
    forced = cli(*words, "--force")
    assert forced.returncode == 0
    assert "This will move" in forced.stderr
    assert "toy_drivers:Simulated" in forced.stderr


def test_a_forced_policy_is_slowed_unless_a_scale_is_given(policy, tmp_path):
    def fastest(name, overrides):
        deploy(policy, 1, on_driver("Simulated", tmp_path / name) | overrides, force=True)
        return abs(np.array(entries(tmp_path / name, "sent"))).max()

    share = fastest("unset", {}) / fastest("given", {"real.guard.speed_scale": 1})
    assert share == pytest.approx(sim2real.load_config("demo").real.guard.wary_speed, abs=0.15)


def test_a_stand_in_runs_it_and_says_that_a_robot_would_not(policy):
    result = deploy(policy, 1)
    assert result["played_on"] == "stand-in"
    assert "On a live robot, this policy would be refused." in result["warnings"]


def test_a_grounded_policy_within_its_limit_runs_at_full_speed(grounding, tmp_path):
    sim2real.train(tiny(train__cost_limit=50), tmp_path / "policy", grounding)
    warnings = deploy(tmp_path / "policy", 1, on_driver("Simulated", tmp_path / "diary"))["warnings"]
    assert not [warning for warning in warnings if "slows the robot" in warning]
    assert np.any(entries(tmp_path / "diary", "sent"))


def test_an_ungrounded_policy_is_warned_of_and_slowed(tmp_path):
    sim2real.train(tiny(train__cost_limit=50), tmp_path / "policy")
    warnings = deploy(tmp_path / "policy", 1, on_driver("Simulated", tmp_path / "diary"))["warnings"]
    assert any("since the policy has no forecast" in warning for warning in warnings)
    assert any("ground" in warning for warning in warnings)


def test_a_result_on_the_robot_counts_against_a_policy(tmp_path):
    sim2real.train(tiny(train__cost_limit=50), tmp_path)
    sim2real.evaluate(tmp_path, "real", 4)
    assert objections(open_trained(tmp_path, None)) == []
    stored = json.loads((path := tmp_path / "real_results.json").read_text())
    stored["results"][0]["result"] |= {"cost": 90, "cost_interval": [80, 100]}
    path.write_text(json.dumps(stored))
    assert objections(open_trained(tmp_path, None)) == [
        "The policy is over the cost limit: on the stand-in it cost 90, against 50."
    ]


@pytest.mark.parametrize(
    "backend", [pytest.param("ros", marks=pytest.mark.ros), pytest.param("ros2", marks=pytest.mark.ros2)]
)
def test_the_nodes_refuse_it_too(policy, tmp_path, backend):
    with closing(Graph(tmp_path) if backend == "ros" else Domain(tmp_path)) as ros:
        if backend == "ros":
            ros.start_master()
            done = ros.run(sys.executable, ROOT / "nodes/policy_runner", f"_run:={policy}")
        else:
            words = "--ros-args", "-p", f"run:={policy}", "-p", "set:=real.ros2.transport=dds"
            done = ros.run(sys.executable, ROOT / "nodes/policy_runner", *words)
    assert done.returncode == 2
    assert "over the cost limit" in done.stderr + done.stdout


def test_a_limit_on_a_cost_that_is_never_given_is_refused(tmp_path):
    with pytest.raises(sim2real.InputError, match="cost"):
        sim2real.train(toy("Pendulum-v1", cost_limit=1), tmp_path / "policy")
    assert not (tmp_path / "policy").exists()


@pytest.mark.parametrize(("stored", "now"), [(1, None), (0.3, 0.3)])
def test_an_older_releases_scale_of_1_means_that_nobody_set_it(stored, now):
    tree = sim2real.load_config("demo", {"real.guard.speed_scale": stored}).model_dump(mode="json")
    assert stored_config(tree | {"version": 1}).real.guard.speed_scale == now
    assert stored_config(tree).real.guard.speed_scale == stored


@pytest.mark.parametrize("has_kinds", [True, False], ids=["stored with its kind", "stored as a sentence"])
def test_a_policy_carries_a_wrong_sign_that_its_grounding_found(tmp_path, has_kinds):
    stored = ROOT / "tests/released/formats-2/trainings/so101"
    config = sim2real.load_config(stored / "config.yaml", {"train.cost_limit": None})
    grounding = load_grounding(config, stored).model_copy(update={"warnings": []})
    wrong_sign = finding("sign", "It is reversed." if has_kinds else "Set robot.signs.elbow_flex to -1.")
    findings = [finding("unexplained", "The model misses much."), wrong_sign]
    if has_kinds:
        grounding = grounding.with_findings(findings)
    else:
        grounding = grounding.model_copy(update={"warnings": [each["sentence"] for each in findings]})
    train_with(config, tmp_path, grounding)
    (tmp_path / "grounding.pkl").unlink()
    assert objections(open_trained(tmp_path, None)) == [wrong_sign["sentence"]]
    metadata = sim2real.load_policy(tmp_path).metadata
    del metadata["findings"]
    kinds = [each["kind"] for each in migrations.policy(metadata)["findings"]]
    assert ("sign" in kinds) is not has_kinds
