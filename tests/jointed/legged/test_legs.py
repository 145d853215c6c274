"""A floating base: its model, its physics, and `walk`."""

import shutil
from contextlib import closing

import mujoco
import numpy as np
import pandas as pd
import pytest

import sim2real
from sim2real.embodiments.base import log_source
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.jointed.engines.base import Bodies
from sim2real.jointed.engines.factory import open_engine
from sim2real.jointed.legged import grounding, odometry, standing
from sim2real.jointed.parameters import nominal, stacked
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.phases import phases_of
from sim2real.tasks.gait_meter import GaitMeter

from legs import SMALL
from support import LOGS, progress

A1 = embodiment_of(sim2real.load_config("a1"))
RIG = A1.rig

BIPED = """<mujoco><worldbody><body pos="3 0 0.9"><freejoint/><geom size="0.1" mass="4"/>
  <body pos="0 0 0.1"><joint name="neck"/><geom size="0.05" pos="0 0 0.1" mass="1"/></body>{}{}
</body></worldbody></mujoco>"""
LEG = """<body pos="0 {1} -0.05"><joint name="{0}" axis="0 1 0"/>
  <geom type="box" size="0.08 0.03 0.01" pos="0.02 0 -0.4" mass="1"/></body>"""


def test_the_a1_stands_on_four_balls():
    # Two links of 0.2 m, at 0.9 rad and at 0.9 - 1.7; and a toe of 2 cm.
    assert RIG.height == pytest.approx(0.2 * np.cos(0.9) + 0.2 * np.cos(0.8) + 0.02)
    assert RIG.weight == pytest.approx(9.81 * 12.458, rel=1e-3)
    assert RIG.tree.names[:4] == ("FR_hip_joint", "FR_upper_joint", "FR_lower_joint", "FL_hip_joint")
    names = [RIG.tree.bodies[foot.body].joint.name[:2] for foot in RIG.feet]
    assert (names, {foot.radius for foot in RIG.feet}) == (["FR", "FL", "RR", "RL"], {0.02})


@pytest.mark.parametrize(("preset", "practised"), [("a1", 0.48), ("biped", 0.3)])
def test_four_legs_practise_under_harder_pushes_than_they_are_judged_by(preset, practised):
    (phase,) = phases_of(sim2real.load_config(preset, {"sim.push": 0.3}), None, "cpu")
    assert phase.open.args[0].sim.push == pytest.approx(practised)
    assert phase.open_for_evaluation.args[0].sim.push == 0.3


def test_an_mjcf_is_seen_from_its_hips_and_a_neck_is_no_leg(tmp_path):
    (tmp_path / "biped.xml").write_text(BIPED.format(LEG.format("left", 0.1), LEG.format("right", -0.1)))
    rig = embodiment_of(
        sim2real.load_config("a1", {"robot.model": tmp_path / "biped.xml", "robot.stance": []})
    ).rig
    assert rig.foot_centres(np.zeros((1, 3)))[0] == pytest.approx(
        np.array([[0.02, 0.1, -0.46], [0.02, -0.1, -0.46]])
    )
    assert (rig.height, rig.weight, rig.tree.trunk.kilograms) == pytest.approx((0.46, 7 * 9.81, 4))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"robot.stance": [0, 0.9, 0]}, "would stand beyond its limits"),
        ({"robot.stiffness": None}, "needs the gains"),
        ({"robot.stiffness": {"FR_hip_joint": 40}}, "FR_upper_joint has none"),
        ({"robot.feet": ["FR_toe", "trunk"]}, "too few of its feet"),
        ({"robot.imu": "FR_toe"}, "not on the trunk"),
        ({"robot.control": "torque"}, "position control"),
        ({"robot.base": "fixed"}, "`walk` needs legs"),
    ],
)
def test_what_cannot_stand_is_refused(keys, complaint):
    with pytest.raises(sim2real.InputError, match=complaint):
        sim2real.make(sim2real.load_config("a1", keys), "real").step(np.zeros(12))


@pytest.mark.skipif(not (LOGS / "go2").exists(), reason="the Go2's URDF is not here")
def test_the_go2_stands_by_config_alone():
    config = sim2real.load_config("a1", {"robot.model": LOGS / "go2/go2.urdf"})
    with closing(embodiment_of(config).loop(Plan())) as env:
        env.task.steer(np.zeros(3))
        env.reset(0)
        assert not any(env.step(env.safe_action()).terminated[0] for _ in range(40))
        assert env.state.feet[0, :, 2] == pytest.approx(0, abs=0.003)


def trunk_after(backend, steps, height, spin=(0, 0, 0), **standing):
    values = stacked([nominal(RIG) | {"armature": np.full(12, 0.02)}], np.zeros(1, int))
    values |= grounding.trunks(RIG, None, 1) | {name: np.array([each]) for name, each in standing.items()}
    positions, velocities = RIG.home_positions[None], np.zeros((1, 12))
    trunk = np.array([[0, 0, height, np.cos(0.5), 0, 0, np.sin(0.5), 0, 0, 0, *spin]])
    with closing(open_engine(backend, RIG, values, 0.002, 1)) as engine:
        engine.place(np.arange(1), Bodies(positions, velocities, engine.objects(), trunk))
        for _ in range(steps):
            positions, velocities = engine.step(
                40 * (RIG.home_positions - positions) - 2 * velocities, np.zeros((1, 12))
            )
        return engine.trunks()[0], positions


def test_in_the_air_both_engines_fall_and_tumble_alike():
    (ours, _), (other, _) = (trunk_after(each, 150, 2, spin=(2, 1, 0)) for each in ("mujoco", "pybullet"))
    assert ours[9] == pytest.approx(-9.81 * 0.3, abs=0.05)
    assert other == pytest.approx(ours, abs=0.01)


def test_on_its_feet_both_engines_sag_alike_under_the_weight_that_they_show():
    load = {"trunk_payload": 3.0, "trunk_ahead": 0.03}
    (ours, joints), (other, _) = (
        trunk_after(each, 900, RIG.height, **load) for each in ("mujoco", "pybullet")
    )
    assert other[:7] == pytest.approx(ours[:7], abs=0.006)
    # The legs' own weight hangs on the servos, so the estimate is a little short.
    assert 0.85 < RIG.support(joints, RIG.home_positions[None])[0] / (1 + 3 / 12.458) < 1.1


def test_odometry_gives_the_velocity_of_a_swaying_trunk():
    with closing(A1.sim_env("mujoco", 1, None)) as env:
        env.task.steer(np.zeros(3))
        env.reset(0)
        for step in range(45):
            env.step(np.float32([[0.4 * np.sin(step / 4), 0.4 * np.sin(step / 4), 0] * 4]))
        positions, velocities, _, trunk = env.robot.bodies
    found = odometry.root_state(RIG, positions, velocities, trunk[:, [3, 4, 5, 6, 10, 11, 12]])
    assert np.linalg.norm(trunk[0, 7:10]) > 0.1
    assert found[0, 7:10] == pytest.approx(trunk[0, 7:10], abs=0.04)
    assert found[0, 2] == pytest.approx(trunk[0, 2], abs=0.003)


def test_diagonal_feet_swing_together_and_a_planted_one_keeps_its_place():
    gait, twist = A1.task.stride, np.array([[0.8, 0, 0]])
    first, second = (gait.foot_shifts(np.array([phase]), twist)[0] for phase in (0.25, 0.35))
    assert first[:, 2] == pytest.approx([0, RIG.height / 4, RIG.height / 4, 0])
    assert (second - first)[0, 0] * gait.cadence / 0.1 == pytest.approx(-0.8)
    assert not gait.foot_shifts(np.array([0.25]), 0 * twist).any()


def test_the_meter_gives_means_over_the_steps_of_all_episodes():
    meter, state = GaitMeter(RIG, 2, np.arange(12), np.ones(12)), RIG.blank_state(2, A1.task.arrays)
    moved = state._replace(feet=state.feet + np.float32([0.002, 0, 0]), commands=state.commands + 0.1)
    first = meter.counts(
        state, moved, np.zeros((2, 3)), np.array([[0.3, 0.4, 0], [0, 0, 0.6]]), np.ones(2, bool)
    )
    second = meter.counts(
        moved, moved, np.zeros((2, 3)), np.array([[9, 9, 9], [0, 0, 0.6]]), np.ones(2, bool)
    )
    only_one_went_on = {name: (first[name].sum() + second[name][1]) / 2 for name in first}
    measures = meter.measures(only_one_went_on | {"steps": 1.5})
    assert (measures["speed_error"] ** 2, measures["yaw_rate_error"] ** 2) == pytest.approx(
        (0.25 / 3, 0.72 / 3)
    )
    assert (measures["gait/foot_slip"], measures["gait/roughness"]) == pytest.approx((0.1 * 2 / 3, 0.1))


def test_the_policy_sees_neither_speed_nor_height_nor_heading():
    state = RIG.blank_state(1, A1.task.arrays)
    other = state._replace(trunk=np.float32([[5, 6, 7, 0, 0, 0, 1, 1, 2, 3, 0, 0, 0]]), feet=state.feet + 1)
    assert np.array_equal(*(np.hstack(A1.task.observe(each)) for each in (state, other)))
    assert not np.allclose(A1.task.truth(state), A1.task.truth(other))


def test_a_training_resumes_bit_for_bit_and_is_evaluated(tmp_path):
    keys = SMALL | {"train.snapshots": "all", "train.steps": 480, "sim.push": 2, "sim.bumps": 0.001}
    sim2real.train(config := sim2real.load_config("a1", keys), tmp_path / "whole")
    sim2real.train(config, resumed := tmp_path / "whole/snapshots/epoch-1")
    assert progress(resumed) == progress(tmp_path / "whole")
    result = sim2real.evaluate(tmp_path / "whole", "real", 2, video=tmp_path / "walk.gif")
    assert (result["fall_rate"], set(result["costs"])) == (0, {"joint_limit", "joint_speed", "torque"})
    told_to_stand = sim2real.evaluate(
        tmp_path / "whole", "real", 2, {"task.max_twist": [0.001] * 3, "task.steps": 150}
    )
    told_to_walk = sim2real.evaluate(tmp_path / "whole", "real", 4, {"task.steps": 150})
    assert told_to_stand["speed_error"] < 0.05 < 0.3 < told_to_walk["speed_error"]  # since it only stands
    with pytest.raises(sim2real.InputError, match="cadence"):
        sim2real.evaluate(tmp_path / "whole", overrides={"task.cadence": 1.2})


@pytest.mark.long
def test_a_hung_log_gives_the_actuators_and_one_on_its_feet_the_trunk(tmp_path):
    config = sim2real.load_config("a1", {"grounding.method": "physical"})
    sim2real.record(config, tmp_path / "hung", 12)
    gait, robot, twist = A1.task.stride, A1.real_robot(), np.array([[0.15, 0, 0]])
    robot.start()
    offsets = (gait.offsets(np.array([step * RIG.period * gait.cadence]), twist) for step in range(450))
    steps = (robot.step(RIG.home_positions + each / 2) for each in offsets)
    A1.recorder.writer(tmp_path / "walk", log_source(A1.config)).record(robot, steps)

    with pytest.raises(sim2real.InputError, match="hangs in the air"):
        sim2real.ground(config, tmp_path / "walk", tmp_path / "grounding")
    sim2real.record(config, mixed := shutil.copytree(tmp_path / "walk", tmp_path / "mixed"), 30)
    with pytest.raises(sim2real.InputError, match="only hangs"):
        sim2real.ground(config, mixed, tmp_path / "grounding")
    imu = pd.read_csv(file := shutil.copytree(tmp_path / "walk", tmp_path / "degrees") / "imu.csv")
    imu.assign(**np.degrees(imu[["wx", "wy", "wz"]])).to_csv(file, index=False)
    with pytest.raises(sim2real.InputError, match="rad/s"):
        sim2real.ground(config, [tmp_path / "hung", file.parent], tmp_path / "grounding")

    result = sim2real.ground(config, [tmp_path / "hung", tmp_path / "walk"], tmp_path / "grounding")
    grounder = embodiment_of(config).grounder
    hung = grounder.ground([tmp_path / "hung"])
    further = grounder.ground_further([tmp_path / "hung", tmp_path / "walk"], hung)
    assert further.forward.standing["trunk_ahead"][0] == pytest.approx(-0.02, abs=0.012)
    assert further.forward.values["stiffness"] == pytest.approx(hung.forward.values["stiffness"])
    knee, found = result["joints"]["FR_lower_joint"], result["parameters"]
    assert knee["delay"] + knee.get("lag", 0) == pytest.approx(0.022, abs=0.008)
    # Positions give masses only in proportion to the gains, whose true value is 34.
    scale = np.mean([each["stiffness"] for each in result["joints"].values()]) / 34
    assert (12.458 + found["trunk_payload"]) / scale == pytest.approx(14.458, rel=0.07)
    assert found["trunk_ahead"] == pytest.approx(-0.02, abs=0.012)
    assert result["sensors"]["gyro_noise"] == pytest.approx(0.05, rel=0.15)
    before, after = (
        sim2real.replay(config, tmp_path / "walk", each)["joint_error"]
        for each in (None, tmp_path / "grounding")
    )
    assert after < before / 2

    # What `adapt` does, here with a log in which it also hangs.
    again = A1.grounder.describe(
        A1.grounder.ground_again(mixed, fitted := load_grounding(config, tmp_path / "grounding"))
    )
    assert again["joints"] == result["joints"]
    assert again["parameters"]["trunk_payload"] == pytest.approx(found["trunk_payload"], abs=0.5)

    drawn = grounding.trunks(RIG, fitted, 100)["trunk_payload"]
    assert drawn.std() < standing.priors(RIG)["trunk_payload"].std / 2
    sim2real.export_model(config, tmp_path / "grounding", tmp_path / "a1.xml")
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "a1.xml"))
    assert (model.nv, model.body_mass.sum()) == (18, pytest.approx(12.458 + found["trunk_payload"], rel=0.03))


def test_a_folder_that_release_2s_preset_began_goes_on_under_todays(tmp_path):
    former = {"learning_rate": 0.001, "discount": 0.97, "gae_lambda": 0.9, "entropy_bonus": 0.003}
    former |= {"network.hidden": [128, 64], "network.initial_std": 0.2}
    begun = sim2real.load_config("a1", SMALL | {f"train.{key}": value for key, value in former.items()})
    sim2real.train(begun, tmp_path)
    result = sim2real.train(sim2real.load_config("a1", SMALL | {"train.steps": 480}), tmp_path)
    assert (result["resumed_from_step"], result["steps"]) == (320, 480)
    for steps in (320, 480):
        further = sim2real.load_config("a1", SMALL | {"train.steps": steps})
        assert sim2real.train(further, tmp_path / "further", start_from=tmp_path)["steps"] == steps
    with pytest.raises(sim2real.InputError, match=r"train\.discount"):
        sim2real.train(sim2real.load_config("a1", SMALL | {"train.discount": 0.9}), tmp_path)
