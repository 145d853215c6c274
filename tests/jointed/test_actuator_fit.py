import json

import mujoco
import numpy as np
import pandas as pd
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.actuators import Actuators, CommandPath
from sim2real.jointed.grounding.export import exportable
from sim2real.jointed.parameters import nominal, stacked
from sim2real.jointed.simulator import JointSimulator
from sim2real.pipeline.folders import load_grounding

from arms import two_links
from support import ROOT, cli


def values_of(folder, **changes):
    values = nominal(embodiment_of(two_links(folder, {"robot.joints": ["elbow"]})).rig)
    return stacked(
        [values | {name: np.array([float(each)]) for name, each in changes.items()}], np.zeros(1, int)
    )


@pytest.mark.parametrize(
    ("changes", "targets"),
    [
        ({"delay": 0.025}, [0, 0, 0.5, 1, 1, 1, 0.5, 0]),
        ({"max_rate": 30}, [0.3, 0.6, 0.9, 1, 0.7, 0.4, 0.1, 0]),
        ({"lag": 0.01 / np.log(2)}, [1 / 2, 3 / 4, 7 / 8, 15 / 16, 15 / 32, 15 / 64, 15 / 128, 15 / 256]),
        ({"backlash": 0.2, "gain": 2, "offset": 1}, [2.8] * 4 + [1.2] * 4),
    ],
)
def test_a_pulse_reaches_the_servo_as_computed_by_hand(tmp_path, changes, targets):
    path, found = CommandPath(values_of(tmp_path, **changes), 0.01, 2), []
    for command in (1, 1, 0, 0):
        path.send(np.array([[command]]))
        found += [path.target(substep).item() for substep in range(2)]
    assert found == pytest.approx(targets)


def test_the_servos_law_is_as_computed_by_hand(tmp_path):
    law = {"stiffness": 10, "damping": 1, "dead_band": 0.1, "max_effort": 4, "no_load_speed": 8}
    actuators = Actuators(
        values_of(tmp_path, **law, viscous=0.5, friction=0.2, load_friction=0.1), "position"
    )
    torque, friction = actuators.efforts(
        np.array([[0.05], [0.4], [2], [-2]]), np.zeros((4, 1)), np.full((4, 1), 2)
    )
    assert torque.ravel() == pytest.approx([-2 - 1, 1 - 1, 3 - 1, -4 - 1])
    assert friction.ravel() == pytest.approx([0.4, 0.3, 0.5, 0.6])


def test_it_finds_the_other_engines_delay_friction_and_payload(laden):
    *_, result = laden
    assert result["verdict"] == "good"
    assert result["grounded"]["joint_error"] < min(0.002, result["ungrounded"]["joint_error"] / 10)
    for own in result["joints"].values():
        assert own["delay"] + own.get("lag", 0) == pytest.approx(0.06, abs=0.008)
    # Under a steady load, a log cannot tell the two kinds of friction apart.
    values = load_grounding(laden[0], laden[1] / "grounding").forward.values
    assert exportable(values)["friction"] == pytest.approx([0.3, 0.3], abs=0.08)
    assert result["joints"]["elbow"]["payload"] == pytest.approx(0.25, abs=0.08)
    assert any("Beyond elbow it carries" in each for each in result["advice"])


def test_each_member_is_another_robot_that_replays_the_log_about_as_well(laden):
    config, folder, _ = laden
    grounder = embodiment_of(config).grounder
    fitted, *members = grounder.members(load_grounding(config, folder / "grounding"))
    assert len({each.identity for each in (fitted, *members)}) == 3
    errors = [grounder.replay(folder / "log", each)["joint_error"] for each in members]
    assert max(errors) < 1.5 * grounder.replay(folder / "log", fitted)["joint_error"]


@pytest.mark.long
def test_a_robot_that_is_its_model_needs_no_improvement_to_be_good(tmp_path):
    config = two_links(tmp_path, {"robot.stiffness": 40, "robot.damping": 2, "grounding.method": "physical"})
    sim2real.record(config, tmp_path / "log", 15)
    result = sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")
    assert result["ungrounded"]["joint_error"] < 1e-4
    assert result["findings"] == []


def test_a_fit_carries_to_other_gains_on_either_engine(laden, tmp_path):
    config, folder, _ = laden
    softer = sim2real.load_config(config, {"robot.stiffness": 25, "robot.damping": 3, "seed": 1})
    sim2real.record(softer, tmp_path, 12)
    stale, *errors = (
        sim2real.replay(each, tmp_path, folder / "grounding")["joint_error"]
        for each in (config, softer, sim2real.load_config(softer, {"sim.backend": "pybullet"}))
    )
    assert errors[0] == pytest.approx(errors[1], rel=0.1)
    assert errors[0] < min(0.004, stale / 8)


@pytest.mark.long
def test_a_flipped_sign_and_a_wrong_zero_are_named_with_their_cure(laden, tmp_path):
    keys = {
        "real.standin": {"signs": {"elbow": -1}, "zeros": {"shoulder": 0.6}, "payload": 0},
        "grounding.method": "physical",
    }
    config = sim2real.load_config(laden[0], keys)
    sim2real.record(config, tmp_path / "log", 28)
    result = sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")
    assert result["verdict"] == "doubtful"
    assert result["joints"]["shoulder"]["zero"] == pytest.approx(0.6, abs=0.1)
    assert "robot.zeros.shoulder" in result["warnings"][0]
    assert "Set robot.signs.elbow to -1" in result["warnings"][1]
    found = [(each["kind"], each["joints"]) for each in result["findings"]]
    assert found == [("zero", ["shoulder"]), ("sign", ["elbow"])]


@pytest.mark.long
def test_a_servo_too_stiff_to_show_gravity_is_not_said_to_be_miscalibrated(tmp_path):
    """That would have a sound robot's policies refused."""
    inputs = ROOT / "tests/inputs/stiff_arm"
    result = sim2real.ground(inputs / "robot.yaml", inputs / "log", tmp_path)
    assert (result["verdict"], result["warnings"]) == ("good", [])


def test_the_exported_model_moves_in_plain_mujoco_as_ours_does(laden, tmp_path):
    config, folder, fit = laden
    (tmp_path / "config.yaml").write_text(config.to_yaml())
    done = cli(
        "export-model",
        tmp_path / "config.yaml",
        "--grounding",
        folder / "grounding",
        "--out",
        tmp_path / "arm.xml",
        "--json",
    )
    result, table = json.loads(done.stdout), pd.read_csv(tmp_path / "arm.csv", index_col=0)
    assert table["delay [s]"]["elbow"] == pytest.approx(fit["joints"]["elbow"]["delay"])
    assert result["exported"]["joint_error"] < result["ungrounded"]["joint_error"] / 5

    values = exportable(load_grounding(config, folder / "grounding").forward.values)
    as_fine = config.sim.model_copy(update={"rate": 500})
    ours = JointSimulator(embodiment_of(config).rig, stacked([values], np.zeros(1, int)), as_fine)
    ours.start()
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(str(tmp_path / "arm.xml")))
    for step in range(50):
        data.ctrl = command = 0.4 * np.sin(np.array([0.2, 0.3]) * step)
        mujoco.mj_step(model, data, 20)
        assert ours.step(command[None]).positions[0] == pytest.approx(data.qpos, abs=0.008)


def test_a_grounding_is_tied_to_its_model(laden, tmp_path):
    with pytest.raises(sim2real.InputError, match="for another robot"):
        sim2real.make(
            sim2real.load_config(laden[0], {"robot.zeros.elbow": 1}), grounding=laden[1] / "grounding"
        )
