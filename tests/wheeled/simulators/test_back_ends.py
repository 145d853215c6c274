"""What must hold for every body, whichever engine moves it."""

import gc
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sim2real
from sim2real.standins.wheeled.robot import StandinRobot
from sim2real.wheeled.rig import Placement, Rig
from sim2real.wheeled.settings import Solver, StandinSettings
from sim2real.wheeled.simulators.bullet import BulletRobot
from sim2real.wheeled.simulators.planar import PlanarRobot
from sim2real.wheeled.spec import RobotSpec

from support import drive, rig

QUIET = {"position_noise": 0, "yaw_noise": 0, "message_loss": 0}
BACK_ENDS = {
    "planar": PlanarRobot,
    "pybullet": lambda rig, count: BulletRobot(rig, count, Solver()),
    "standin": lambda rig, count: StandinRobot(rig, count, StandinSettings(**QUIET)),
}
PRESETS = ["turtlebot3", "neato", "jackal", "f1tenth"]
every_back_end = pytest.mark.parametrize("make", BACK_ENDS.values(), ids=BACK_ENDS)


def random_commands(spec, share, count=8):
    levels = (
        np.random.default_rng(0).uniform(-share, share, (8, count, len(spec.kinematics.limits)))
        * spec.kinematics.limits
    )
    return np.repeat(levels, 10, axis=0).astype(np.float32)


def velocities(robot, commands):
    with closing(robot):
        robot.start()
        return np.array([robot.step(command).velocity for command in commands])[..., robot.rig.drive.axes]


def relative_error(velocity, reference):
    return np.sqrt(((velocity - reference) ** 2).mean(axis=(0, 1)) / (reference**2).mean(axis=(0, 1)))


@every_back_end
@pytest.mark.parametrize("preset", PRESETS)
def test_a_steady_command_gives_its_kinematic_motion(make, preset):
    setup = rig(preset)
    speed, turn = 0.3 * setup.spec.kinematics.limits
    with closing(make(setup, 1)) as robot:
        robot.start()
        velocity = [drive(robot, (speed, turn), 1).velocity[0] for _ in range(40)]
    forward, _, yaw_rate = np.mean(velocity[10:], axis=0)
    # The Jackal's controller allows for less scrub than its wheels have.
    expected = {"f1tenth": speed * np.tan(turn) / 0.33, "jackal": 0.8 * turn}.get(preset, turn)
    tolerance = 0.07 if make is BACK_ENDS["standin"] or preset == "jackal" else 0.003  # tyres creep, or skid
    assert (forward, yaw_rate) == pytest.approx((speed, expected), rel=tolerance)


@every_back_end
@pytest.mark.parametrize("preset", ["robotino", "mecanum"])
@pytest.mark.parametrize("command", [(0, 0.4, 0), (0.3, -0.2, 1)])
def test_a_holonomic_base_moves_as_asked(make, preset, command):
    with closing(make(rig(preset), 1)) as robot:
        robot.start()
        assert_allclose(drive(robot, command, 15).velocity[0], command, rtol=0.07, atol=0.003)


@every_back_end
def test_any_differential_base_drives_from_its_dimensions(make):
    spec = RobotSpec(
        wheel_radius=0.15, track=0.6, mass=60, footprint_radius=0.45, max_speed=1, max_yaw_rate=1
    )
    with closing(make(Rig(spec, 0.05), 1)) as robot:
        robot.start()
        assert_allclose(drive(robot, (0.8, -0.5), 40).velocity[0], [0.8, 0, -0.5], atol=0.06)


@every_back_end
def test_the_lidar_sees_a_post_and_the_body_stops_at_it(make):
    with closing(make(rig(ray_angles=(-np.pi / 2, 0, np.pi / 2), obstacles=1), 2)) as robot:
        posts = np.float32([[[2, 0, 0.25]], [[0, 3, 0.5]]])
        state = robot.start(Placement.at_origin(robot)._replace(obstacles=posts))
        assert_allclose(state.scan, [[10, 1.75, 10], [10, 10, 2.5]], atol=0.01)
        state = drive(robot, (1, 0), 18)
    assert state.contact.tolist() == [True, False]
    assert state.pose[0, 0] == pytest.approx(2 - 0.25 - 0.33, abs=0.04)


@every_back_end
def test_the_lidar_sees_all_of_long_walls_and_wide_posts(make):
    angles = (np.arange(16) - 8) * np.pi / 8
    with closing(make(rig(ray_angles=tuple(angles), obstacles=1, walls=1), 1)) as robot:
        scenery = {"obstacles": np.float32([[[-2.5, 0, 2]]]), "walls": np.float32([[[2, -8, 2, 30]]])}
        scan = robot.start(Placement.at_origin(robot)._replace(**scenery)).scan[0]
    assert_allclose(scan[5:12], 2 / np.cos(angles[5:12]), atol=0.03)
    assert_allclose(scan[:3], [0.5, 0.553, 0.832], atol=0.01)


@every_back_end
def test_a_long_wall_and_a_wide_post_are_solid_everywhere(make):
    with closing(make(rig(ray_angles=(0.0,), obstacles=1, walls=1), 2)) as robot:
        placement = Placement.at_origin(robot)
        placement.walls[0], placement.obstacles[1] = (1, -1, 1, 9), (3, 0, 2)
        robot.start(placement)
        assert_allclose(drive(robot, (1, 0), 15).pose[:, 0], 1 - 0.33, atol=0.05)


def test_new_walls_in_pybullet_keep_none_of_pythons_memory():
    with closing(BulletRobot(rig(walls=48), 1, Solver())) as robot:
        tracemalloc.start()
        for _ in range(50):
            robot.start()
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert kept < 100_000  # a list for each mesh would come to 1 MB


@every_back_end
def test_a_reset_leaves_the_other_bodies_alone(make):
    with closing(make(rig(), 2)) as robot:
        robot.start()
        before = drive(robot, (1, 1), 5)
        after = robot.reset(np.array([True, False]), Placement.at_origin(robot))
    assert_allclose(after.pose[0], 0, atol=1e-6)
    assert_array_equal(after.pose[1], before.pose[1])


@every_back_end
@pytest.mark.parametrize("preset", ["jackal", "f1tenth", "mecanum"])
def test_a_restored_robot_goes_on_bit_for_bit(make, preset):
    setup = rig(preset, ray_angles=(0.0,), obstacles=1)
    commands = random_commands(setup.spec, 0.7, count=3)
    with closing(make(setup, 3)) as first, closing(make(setup, 3)) as second:
        first.start(Placement.at_origin(first)._replace(obstacles=np.float32([[[0.7, 0, 0.3]]] * 3)))
        for command in commands[:35]:
            first.step(command)
        second.restore(first.checkpoint())
        for command in commands[35:]:
            assert_array_equal(first.step(command).pose, second.step(command).pose)


@pytest.mark.parametrize("make", [BACK_ENDS["planar"], BACK_ENDS["pybullet"]])
def test_a_simulator_goes_beyond_the_hardware_and_takes_slip(make):
    with closing(make(rig("turtlebot3"), 1)) as robot:
        robot.start()
        states = [robot.step(np.float32([[0.3, 0]]), slip=np.float32([[0.05]])) for _ in range(5)]
    assert_allclose(states[-1].velocity[0], [0.3, 0.05, 0], atol=2e-3)


@pytest.mark.parametrize(
    ("preset", "tolerance"),
    [
        ("turtlebot3", (0.03, 0.03)),
        ("neato", (0.03, 0.03)),
        ("f1tenth", (0.05, 0.1)),
        ("jackal", (0.15, 0.45)),
        ("robotino", 0.12),
        ("mecanum", 0.12),
    ],
)
def test_planar_agrees_with_pybullet(preset, tolerance):
    """RMS error in each commanded velocity, under steps of up to half the limits."""
    setup = rig(preset, 1 / sim2real.load_config(preset).task.rate)
    commands = random_commands(setup.spec, 0.5)
    stock = velocities(BulletRobot(setup, 8, Solver(rate=240, iterations=50)), commands)
    assert (relative_error(velocities(PlanarRobot(setup, 8), commands), stock) < tolerance).all()


@pytest.mark.parametrize("preset", [*PRESETS, "robotino", "mecanum"])
def test_the_presets_solver_is_within_3_percent_of_stock(preset):
    config = sim2real.load_config(preset)
    setup = rig(preset, 1 / config.task.rate)
    commands = random_commands(setup.spec, 0.7, count=16)
    stock = velocities(BulletRobot(setup, 16, Solver(rate=240, iterations=50)), commands)
    assert (
        relative_error(velocities(BulletRobot(setup, 16, config.sim.solver), commands), stock) < 0.03
    ).all()


def test_the_stand_in_is_late_and_uneven():
    robot = StandinRobot(rig(), 1, StandinSettings(delay=0.2, gain_left=0.8, dead_band=0.1, **QUIET))
    robot.start()
    assert abs(drive(robot, (0.09, 0), 10).pose).max() < 1e-3
    assert abs(drive(robot, (1, 0), 2).pose).max() < 1e-3
    forward, _, yaw_rate = drive(robot, (1, 0), 10).velocity[0]
    assert forward == pytest.approx(0.9, rel=0.05)
    assert yaw_rate == pytest.approx(0.2 / (2 * 0.352), rel=0.15)  # the half track, with its scrub


def test_a_wheel_limit_slows_both_sides_in_proportion():
    command = rig("neato").spec.kinematics.clamp(
        np.array([0.3, 0.1 / 0.124])
    )  # asks 0.4 m/s of the right wheel
    assert_allclose(command, [0.225, 0.075 / 0.124])
