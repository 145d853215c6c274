import json
import re

import mujoco
import numpy as np
import pandas as pd
import pytest

import sim2real
from sim2real import summaries
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.actuators import Actuators, CommandPath
from sim2real.jointed.clearances import Clearances
from sim2real.jointed.grounding import findings, priors
from sim2real.jointed.grounding.coverage import Coverage
from sim2real.jointed.grounding.export import exportable
from sim2real.jointed.grounding.fitting import ActuatorFit
from sim2real.jointed.parameters import nominal, stacked
from sim2real.jointed.recording import Envelope, signals_for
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


def test_stiction_and_a_sagging_supply_are_as_computed_by_hand(tmp_path):
    values = nominal(embodiment_of(two_links(tmp_path)).rig)
    law = {"stiffness": 10, "damping": 0, "friction": 0.2, "stiction": 0.5, "sag": 0.05}
    actuators = Actuators(values | {name: np.full(2, each) for name, each in law.items()}, "position")
    torque, friction = actuators.efforts(np.array([[0.2, -0.3]]), np.zeros((1, 2)), np.array([[0, 0.1]]))
    assert torque[0] + values["viscous"] * [0, 0.1] == pytest.approx([2 / 1.25, -3 / 1.25])
    assert friction[0] == pytest.approx([0.3, 0.2 * (1 + 0.5 / np.e)])


def test_a_gain_that_is_added_counts_as_the_motors_strength_allows(tmp_path):
    rig = embodiment_of(two_links(tmp_path, {"robot.stiffness": 30, "robot.damping": 1.5})).rig
    fitted = {"stiffness": np.full(2, 16.0), "damping": np.full(2, 0.7)}
    fit = ActuatorFit(values=fitted, gains={"stiffness": np.full(2, 20.0), "damping": np.full(2, 0.5)})
    (values,) = fit.for_gains_of(rig)
    assert (values["stiffness"][0], values["damping"][0], values["sag"][0]) == pytest.approx((24, 1.5, 0))


def test_a_known_servo_gives_its_bench_figures_to_the_joints_that_have_it(tmp_path):
    rig = embodiment_of(two_links(tmp_path, {"robot.servo": {"elbow": "mx64"}})).rig
    armature = priors.of_actuators(rig, nominal(rig))["armature"]
    assert (armature.mean[1], armature.std[1]) == pytest.approx((0.012, 0.0024))
    assert armature.groups[0] != armature.groups[1]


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


def test_a_slow_arm_trains_in_longer_steps_and_is_forecast_in_the_usual_ones(laden):
    config, folder, _ = laden
    grounding = load_grounding(config, folder / "grounding")
    assert grounding.forward.training_rate == pytest.approx(100)
    arm = embodiment_of(config)
    chosen = embodiment_of(sim2real.load_config(config, {"sim.rate": 300})).in_training
    robots = [each.simulation.simulator("mujoco", 1, grounding) for each in (arm.in_training, arm, chosen)]
    assert [1 / robot._step for robot in robots] == pytest.approx([100, 200, 300])


def test_its_intervals_hold_the_truth_and_each_joint_has_its_own_error(laden):
    *_, result = laden
    for joint, own in result["joints"].items():
        ends = result["intervals"][joint]
        assert ends["delay"][0] < 0.06 < ends["delay"][1] < ends["delay"][0] + 0.025
        assert ends["zero"][0] <= own["zero"] == 0 <= ends["zero"][1]
        assert min(own["friction"], own.get("viscous", 0)) >= 0
        assert result["joint_errors"][joint]["grounded"] < result["joint_errors"][joint]["ungrounded"] / 5
    assert "error after   mrad" in summaries.ground(result)


def test_a_joint_that_fits_badly_is_not_hidden_by_the_rest(laden):
    config, folder, _ = laden
    grounding = load_grounding(config, folder / "grounding")
    elbow = {"motion": 0.3, "ungrounded": 0.02, "grounded": 0.03}
    validation = grounding.validation | {"by_joint": grounding.validation["by_joint"] | {"elbow": elbow}}
    rig = embodiment_of(config).rig
    (found,) = findings.judge(grounding.forward, rig, validation, Coverage(*grounding.coverage), 0.3)
    assert (found["kind"], found["joints"]) == ("no_improvement", ["elbow"])


@pytest.mark.long
def test_like_servos_come_out_alike_and_lerobots_older_calibration_is_named(tmp_path):
    """Two joints are a quarter of a turn from the model's zeros, and one counts the other way."""
    inputs = ROOT / "tests/inputs/lerobot_before_its_new_calibration"
    result = sim2real.ground(inputs / "robot.yaml", inputs / "dataset", tmp_path)
    joints = pd.DataFrame(result["joints"]).T
    assert joints.zero.to_numpy(float) == pytest.approx([0, np.pi / 2, -np.pi / 2, 0, 0], abs=0.02)
    assert joints.sign.tolist() == [1, -1, 1, 1, 1]
    assert result["verdict"] == "doubtful"
    assert joints.delay.to_numpy(float) == pytest.approx([0.02] * 5, abs=0.005)
    assert joints.stiffness.max() < 1.2 * joints.stiffness.min()
    assert "zero" in result["unshown"]["shoulder_pan"]  # it turns about the vertical


@pytest.mark.long
def test_no_servo_is_left_in_a_poor_optimum(tmp_path):
    """All five are alike, and 12 ms late."""
    inputs = ROOT / "tests/inputs/bad_fit_called_good"
    joints = pd.DataFrame(sim2real.ground("so101", inputs / "log", tmp_path)["joints"]).T
    assert (joints.delay + joints.get("lag", 0)).to_numpy(float) == pytest.approx([0.012] * 5, abs=0.005)
    assert joints.stiffness.to_numpy(float) == pytest.approx([8.9] * 5, rel=0.15)
    assert not joints.zero.any()


def test_aimed_signals_go_where_the_members_disagree(laden):
    """Here they differ only in their delay, which a sweep shows and a creep does not."""
    config, *_ = laden
    rig = embodiment_of(config).rig
    members = [nominal(rig) | {"delay": np.full(2, delay)} for delay in (0, 0.03)]

    def mean_speed(members):
        signals, _ = signals_for(rig, Envelope(0.8, 2.0, None, 0.02), 0, members)
        path = signals.path(
            rig.home_positions, round(16 / rig.period), Clearances(rig, 0.02, rig.home_positions)
        )
        return abs(np.diff(path, axis=0)).mean()

    assert mean_speed(members) > 1.3 * mean_speed([])


def test_only_an_ensemble_can_aim_test_signals(laden, tmp_path, grounding):
    with pytest.raises(sim2real.InputError, match="only a jointed robot's"):
        sim2real.record("demo", tmp_path, 1, grounding=grounding)
    sim2real.record(laden[0], tmp_path, 2, grounding=laden[1] / "grounding")
    assert (tmp_path / "joints.csv").exists()


@pytest.mark.parametrize(
    ("fault", "change"), [({}, ""), ({"gain": 0.7}, "with a (weak|lower)"), ({"payload": 0.6}, "with a load")]
)
def test_a_change_is_noticed_within_ten_seconds_and_no_change_is_not(laden, fault, change):
    config, folder, _ = laden
    embodiment = embodiment_of(sim2real.load_config(config, {"real.standin": fault}))
    monitor = embodiment.simulation.monitor(load_grounding(config, folder / "grounding"))
    robot = embodiment.simulation.standin(1)
    monitor.restart(robot.start())
    for time in np.arange(0, 10, robot.rig.period):
        monitor.update(robot.step(0.5 * np.sin(time * np.array([[1.3, 2.1]]))))
    assert re.search(change, monitor.change) if change else not monitor.change, monitor.change


def test_each_member_is_another_robot_that_replays_the_log_about_as_well(laden):
    config, folder, _ = laden
    grounder = embodiment_of(config).grounder
    fitted, *members = grounder.members(load_grounding(config, folder / "grounding"))
    assert len({each.identity for each in (fitted, *members)}) == 7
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
    assert [joint["zero"] for joint in result["joints"].values()] == [0, 0, 0]
    assert result["joints"]["lift"]["stiffness"] > 1e4  # which is not shown as if it were no limit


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
