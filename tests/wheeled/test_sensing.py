"""What a policy is shown in training, and what `ground` measures of the sensors."""

import numpy as np
import pytest

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.wheeled.rig import Placement
from sim2real.wheeled.sensing import SensedRobot, SensorFit, with_finer_rays
from sim2real.wheeled.simulators.planar import PlanarRobot

from standin_driver import in_room
from support import LOGS, drive, needs_logs, tiny


def beside_a_post(preset, post, count=1, **fit):
    rig = embodiment_of(sim2real.load_config(preset, {"task.obstacles": 1})).rig
    robot = SensedRobot(PlanarRobot(with_finer_rays(rig), count), rig, SensorFit(**fit))
    robot.arrays.seed(0)
    placement = Placement.at_origin(robot)
    placement.obstacles[:] = post
    return robot, robot.start(placement)


@pytest.mark.parametrize(
    ("preset", "post", "true", "shown"),
    [
        ("jackal", (1, 0, 0.2), 0.8, 0.8),
        ("jackal", (-1, 0, 0.2), 0.8, 10),  # behind
        ("turtlebot3", (0.3, 0, 0.05), 0.25, 0.25),
        ("turtlebot3", (-0.22, 0, 0.05), 0.17, 3.5),  # 0.138 m from the lidar
    ],
)
def test_the_policy_sees_only_what_the_lidar_would(preset, post, true, shown):
    robot, state = beside_a_post(preset, post)
    assert (state.scan.min(), robot.sensed(state).scan.min()) == pytest.approx((true, shown), abs=1e-3)


def test_a_scan_is_as_old_and_as_noisy_as_measured():
    robot, _ = beside_a_post("jackal", (8, 0, 0.2), 500, scan_lag=0.3, scan_noise=0.02)
    state = drive(robot, (1, 0), 20)
    error = robot.sensed(state).scan.min(axis=1) - state.scan.min(axis=1)
    assert (error.mean(), error.std()) == pytest.approx((0.3, 0.02), rel=0.1)


def test_ground_measures_the_sensors_from_what_record_logged(tmp_path):
    faults = {"scan_rate": 5, "scan_age": 0.2, "scan_noise": 0.02, "scan_dropout": 0.1}
    config = tiny(real__standin=faults, grounding__method="randomize")
    sim2real.record(sim2real.load_config(config, in_room(config, side=8)), tmp_path / "log", 40)
    found = sim2real.ground(config, tmp_path / "log", tmp_path / "grounding")["sensors"]
    assert found["scan_rate"] == pytest.approx(5, rel=0.05)
    assert found["scan_lag"] == pytest.approx(0.2, abs=0.1)
    assert (found["scan_noise"], found["scan_dropout"]) == pytest.approx((0.02, 0.1), rel=0.3)


def test_max_reverse_holds_in_training_and_in_the_exported_file(tmp_path):
    import onnxruntime

    config = tiny(task__max_reverse=0.2)
    env = embodiment_of(config).sim_env("planar", 1, None)
    env.reset(0)
    for _ in range(15):
        env.step(np.float32([[-1, 0]]))
    assert env.state.velocity[0, 0] == pytest.approx(-0.2, abs=0.01)

    sim2real.train(config, tmp_path)
    observations = np.random.default_rng(0).normal(0, 100, (500, 30)).astype(np.float32)
    (commands,) = onnxruntime.InferenceSession(tmp_path / "policy.onnx").run(
        ["command"], {"observation": observations}
    )
    assert commands[:, 0].min() >= -0.2 - 1e-6


@needs_logs
def test_the_neatos_own_tf_agrees_with_its_preset():
    from sim2real.wheeled.logs.scans import read_scans

    config = sim2real.load_config("neato", {"robot.lidar.mount": [0, 0, 0]})
    logged = read_scans(
        next((LOGS / "neato").glob("fit*")), config.spec, config.real.topics, config.real.pose
    )
    assert np.abs(logged.lidar.mount) == pytest.approx(
        np.abs(sim2real.load_config("neato").spec.lidar.mount), abs=0.01
    )
