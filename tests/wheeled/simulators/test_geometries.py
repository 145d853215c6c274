"""Any plausible dimensions give a robot that drives and turns about as asked."""

import math
from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real.standins.wheeled.robot import StandinRobot
from sim2real.wheeled import drives
from sim2real.wheeled.drives.base import GRAVITY
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.settings import Solver, StandinSettings
from sim2real.wheeled.simulators.bullet import BulletRobot
from sim2real.wheeled.simulators.planar import PlanarRobot
from sim2real.wheeled.simulators.urdf import urdf
from sim2real.wheeled.spec import RobotSpec

FAULTLESS = StandinSettings(position_noise=0, yaw_noise=0, message_loss=0)
ENGINES = {
    "planar": PlanarRobot,
    "pybullet": lambda rig, count: BulletRobot(rig, count, Solver()),
    "standin": lambda rig, count: StandinRobot(rig, count, FAULTLESS),
}


def random_rig(drive, seed, **changes):
    random = np.random.default_rng(seed)

    def between(low, high):
        return math.exp(random.uniform(math.log(low), math.log(high)))

    track = between(0.08, 1.5)
    wheelbase = track * between(0.4, 2)
    if drive == "differential" or (drive == "holonomic" and seed % 2):
        wheelbase = 0
    dimensions = {
        "track": track,
        "wheelbase": wheelbase,
        "wheel_radius": track * between(0.08, 0.6),
        "footprint_radius": math.hypot(track, wheelbase) / 2 * between(1, 1.5),
        "mass": np.clip(100 * track**2.3 * between(0.3, 3), 0.3, 300),
        "max_speed": between(0.2, min(5, 20 * track)),
        "max_yaw_rate": between(0.5, min(8, 3 / track)),
        "max_steering": between(0.25, 0.7),
        "max_acceleration": between(0.5, 12),
        "friction": between(0.6, 2),
    }
    return Rig(RobotSpec(drive=drive, **dimensions | changes), 1 / round(between(5, 100)))


def manoeuvres(rig):
    """Commands at the limits: straight, on the spot and on arcs. None asks for over half of the grip."""
    shares = [(1, 0, 0), (0, 0, 1), (1, 0, -0.3), (0.5, 0, 1), (-0.7, 0, 0.7), (0, 0, -0.2)]
    if rig.spec.kinematics.steered_wheels:
        shares = [share for share in shares if share[0]]
    if len(rig.channels) == 3:
        shares += [(0, 1, 0), (0.5, -0.5, 0.5)]
    commands = np.array(shares)[:, rig.drive.axes] * rig.drive.limits
    forward, sideways, yaw_rate = rig.drive.on_axes(rig.drive.with_yaw_rate(commands)).T
    most = 0.5 * min(rig.spec.friction, 1) * GRAVITY
    if rig.drive.wheels[0].rollers:  # only its motors hold it on an arc
        most = min(most, 0.7 * rig.spec.max_acceleration)
    cornering = np.hypot(forward, sideways) * abs(yaw_rate) / most
    slowing = cornering.clip(min=1) ** -0.5
    return np.float32([rig.drive.slowed(*pair) for pair in zip(commands, slowing, strict=True)])


def ratios(make, rig):
    """Each manoeuvre's steady speeds and yaw rate, over those asked for. NaN where that is none."""
    commands = manoeuvres(rig)
    acceleration = min(rig.spec.max_acceleration, rig.spec.friction * GRAVITY / 2)
    settling = math.ceil((1 + 3 * rig.drive.top_wheel_speed / acceleration) / rig.period)
    with closing(make(rig, len(commands))) as robot:
        robot.start()
        velocities = [robot.step(commands).velocity for _ in range(settling + round(1 / rig.period))]
    steady = np.mean(velocities[settling:], axis=0)[:, rig.drive.axes]
    asked = rig.drive.with_yaw_rate(commands)
    return steady / np.where(asked == 0, np.nan, asked)


def with_users_urdf(rig, folder):
    """As ROS users write them: a box above the axles, and cylinders that are turned on their sides."""
    spec, inertia = rig.spec, '<inertia ixx="{0}" iyy="{0}" izz="{0}" ixy="0" ixz="0" iyz="0"/>'
    text = f"""<link name="base_link"><inertial><mass value="{0.8 * spec.mass}"/>
      {inertia.format(spec.mass * spec.footprint_radius**2 / 4)}</inertial></link>"""
    for name, x, y, *_ in rig.drive.four_wheels():
        text += f"""<link name="{name}">
          <inertial><mass value="{0.05 * spec.mass}"/>{inertia.format(1e-4)}</inertial>
          <collision><geometry><cylinder radius="{spec.wheel_radius}" length="{spec.wheel_radius / 2}"/>
          </geometry></collision></link>
        <joint name="{name}" type="continuous"><parent link="base_link"/><child link="{name}"/>
          <origin xyz="{x} {y} 0" rpy="{-math.pi / 2} 0 0"/><axis xyz="0 0 1"/></joint>"""
    (folder / "mine.urdf").write_text(f'<robot name="mine">{text}</robot>')
    names = [wheel.name for wheel in rig.drive.wheels]
    model = {"file": folder / "mine.urdf", "left_wheels": names[::2], "right_wheels": names[1::2]}
    return Rig(RobotSpec(**spec.model_dump() | {"urdf": model}), rig.period)


def worst_error(ratios):
    return np.nanmax(abs(ratios - 1))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("drive", drives.NAMES)
@pytest.mark.parametrize("seed", [2, 7, 11, 13])
def test_any_base_drives_and_turns_as_asked(engine, drive, seed):
    tolerance = 0.2 if engine == "standin" else 0.05  # its tyres are soft, and slip
    assert worst_error(ratios(ENGINES[engine], random_rig(drive, seed))) < tolerance


def test_a_fast_base_on_small_wheels_does_not_spin_out():
    rig = random_rig("differential", 22, max_acceleration=2)
    assert worst_error(ratios(ENGINES["pybullet"], rig)) < 0.05


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("slant", "share"), [(0.4, 1), (0.6, 0.91), (2, 0.8)])
def test_a_skid_steer_turns_nearly_as_its_controller_expects(engine, slant, share):
    rig = random_rig("skid_steer", 0, track=0.5, wheelbase=0.5 * slant, track_multiplier=1.5)
    assert worst_error(ratios(ENGINES[engine], rig)[:, -1] / share) < 0.1


@pytest.mark.parametrize("multiplier", [1, 1.5])
@pytest.mark.parametrize("seed", [1, 5, 7])
def test_a_users_skid_steer_turns(tmp_path, seed, multiplier):
    rig = with_users_urdf(random_rig("skid_steer", seed, track_multiplier=multiplier), tmp_path)
    share = rig.spec.half_track / rig.spec.kinematics.effective_half_track
    assert worst_error(ratios(ENGINES["pybullet"], rig)[:, -1] / share) < 0.3


@pytest.mark.parametrize("preset", ["turtlebot3", "neato", "jackal", "robotino", "mecanum"])
def test_a_steady_preset_has_its_mass_on_its_axles(preset):
    """Stored backups place a robot by its centre of mass."""
    assert '<link name="base_link"><inertial><origin xyz="0 0 -0.0"/>' in urdf(
        sim2real.load_config(preset).spec
    )
