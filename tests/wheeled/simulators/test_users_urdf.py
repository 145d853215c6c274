import logging
from contextlib import closing

import numpy as np
import pybullet
import pytest
from numpy.testing import assert_allclose

import sim2real
from sim2real.core.errors import InputError
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.wheeled import chassis
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.settings import Solver
from sim2real.wheeled.simulators.bullet import BulletRobot
from sim2real.wheeled.simulators.bullet_model import Blueprint

from support import TINY, drive

CYLINDER = '<cylinder radius="0.05" length="0.02"/>'
BOX = '<box size="0.24 0.1 0.04"/>'
MESH = '<mesh filename="package://rover/body.obj"/>'
OBJ = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 2 3\nf 1 2 4\n"
SCRUB = 0.08  # the most that a skid steer loses of a turn


def shape(geometry, role="collision", rpy="0 0 0"):
    return f'<{role}><origin rpy="{rpy}"/><geometry>{geometry}</geometry></{role}>'


def link(name, mass=0.0, shapes="", centre="0 0 0"):
    moments = " ".join(f'i{axis}{axis}="{mass / 500}"' for axis in "xyz")
    inertial = f'<inertial><origin xyz="{centre}"/><mass value="{mass}"/><inertia {moments}/></inertial>'
    return f'<link name="{name}">{inertial if mass else ""}{shapes}</link>\n'


def joint(child, xyz, kind="fixed", axis="0 1 0", parent="base", lock=0.5):
    return f"""<joint name="{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
      <origin xyz="{xyz}"/><axis xyz="{axis}"/><limit lower="{-lock}" upper="{lock}"/></joint>\n"""


def wheel(name, xyz, geometry=CYLINDER, **options):
    return link(name, 0.1, shape(geometry, rpy="1.5708 0 0")) + joint(name, xyz, "continuous", **options)


def axle(x=0, prefix="", half_track=0.1, **options):
    left = wheel(f"{prefix}left", f"{x} {half_track} 0", **options)
    return left + wheel(f"{prefix}right", f"{x} {-half_track} 0", **options)


def swivelling(x, prefix, kind="revolute", trail=0.0, **options):
    return "".join(
        link(f"{prefix}{side}_pin")
        + joint(f"{prefix}{side}_pin", f"{x} {y} 0", kind, "0 0 1", **options)
        + wheel(f"{prefix}{side}", f"{-trail} 0 0", parent=f"{prefix}{side}_pin")
        for side, y in (("left", 0.1), ("right", -0.1))
    )


def ball(name="ball", x=-0.1, sunk=0.0):
    return link(name, 0, shape('<sphere radius="0.01"/>')) + joint(name, f"{x} 0 {-0.04 - sunk}")


BODY = link("base", 1.8, shape(BOX), centre="-0.02 0 0")
ROVER = BODY + axle() + ball()
SKID = BODY + axle(-0.08, "rear_") + axle(0.08, "front_")
CAR = BODY + axle(-0.1, "rear_") + swivelling(0.1, "front_")


@pytest.fixture(autouse=True)
def unwarned():
    chassis._warn_once.cache_clear()


@pytest.fixture
def configured(tmp_path):
    def configured(parts, urdf=None, name="rover", **robot):
        (tmp_path / "rover.urdf").write_text(f'<robot name="{name}">{parts}</robot>')
        model = {"file": str(tmp_path / "rover.urdf")} | (urdf or {})
        (tmp_path / "c.yaml").write_text(
            str({"robot": {"urdf": model, "max_speed": 1, "max_yaw_rate": 2} | robot})
        )
        return sim2real.load_config(tmp_path / "c.yaml")

    return configured


@pytest.fixture
def warned(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sim2real"), "propagate", True)
    return lambda: "\n".join(caplog.messages)


def velocity(config, command=(0.3, 0.4)):
    """Its speed and yaw rate, once it has been vetted."""
    with closing(embodiment_of(config).simulation.simulators.open("pybullet", 1)) as robot:
        robot.start()
        return drive(robot, command, 15).velocity[0, ::2]


def unvetted(config):
    return closing(BulletRobot(Rig(config.spec, 0.1), 1, Solver()))


# Dimensions


def test_dimensions_are_read_from_the_model(configured):
    spec = configured(ROVER).spec
    assert (spec.drive, spec.wheel_radius, spec.track, spec.mass) == ("differential", 0.05, 0.2, 2)
    assert spec.footprint_radius == pytest.approx(0.13)  # to a corner of the box
    assert (spec.urdf.left_wheels, spec.urdf.right_wheels) == (("left",), ("right",))


def test_a_car_is_known_by_its_knuckles(configured):
    spec = configured(CAR).spec
    assert (spec.drive, spec.wheelbase, spec.max_steering) == ("ackermann", 0.2, 0.5)
    assert spec.urdf.steering == ("front_left_pin", "front_right_pin")


def test_the_config_comes_before_the_model(configured):
    assert configured(ROVER, mass=2.1).spec.mass == 2.1


def test_a_stored_config_is_read_without_the_model(configured, tmp_path):
    config = configured(CAR)
    (tmp_path / "stored.yaml").write_text(config.to_yaml())
    (tmp_path / "rover.urdf").unlink()
    assert sim2real.load_config(tmp_path / "stored.yaml").spec == config.spec


def test_the_track_is_between_the_treads(configured):
    axle_end = shape('<cylinder radius="0.01" length="0.1"/>', rpy="1.5708 0 0")
    off_centre = axle_end.replace("<origin", '<origin xyz="0 0.05 0"')
    assert (
        configured(ROVER.replace('<link name="left">', f'<link name="left">{off_centre}')).spec.track == 0.2
    )


def test_a_body_that_is_only_drawn_counts_for_the_footprint(configured):
    assert configured(ROVER.replace(shape(BOX), shape(BOX, "visual"))).spec.footprint_radius == 0.13


@pytest.mark.parametrize(
    "others",
    [
        swivelling(-0.1, "rear_", "continuous", trail=0.03),
        axle(-0.1, "caster_"),
        axle(0, "gear_", half_track=0.03),
        axle(-0.1, "idle_", geometry='<sphere radius="0.02"/>'),
    ],
    ids=["trailing casters", "named casters", "gears", "small wheels"],
)
def test_other_things_that_turn_are_not_driven(configured, others):
    assert configured(ROVER + others).spec.urdf.left_wheels == ("left",)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (ROVER.replace('<mass value="', '<weight value="'), r"set robot\.mass, .* no link has an <inertial>"),
        (ROVER.replace(CYLINDER, ""), r"set robot\.wheel_radius, .* no shape"),
        (ROVER.replace(BOX, MESH), r"set robot\.footprint_radius, .* mesh is missing"),
        (CAR.replace("revolute", "continuous"), r"set robot\.max_steering, .* no limits"),
        (BODY + axle(prefix="wheel_").replace("continuous", "fixed"), "wheel_left is fixed"),
        (BODY + axle(prefix="wheel_", axis="1 0 0"), "wheel_left turns about x, and not y"),
        (BODY + swivelling(-0.1, "rear_") + swivelling(0.1, "front_"), "steers its rear wheels"),
    ],
    ids=["mass", "radius", "footprint", "lock", "fixed wheels", "sideways", "four steered"],
)
def test_what_the_model_cannot_give_is_named(configured, parts, message):
    with pytest.raises(InputError, match=message):
        configured(parts)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (SKID.replace("front_", "mecanum_"), "seem to have rollers"),
        (SKID + link("steer") + joint("steer", "0 0 0", "revolute"), "nothing is steered"),
        (BODY + wheel("right", "0 0.1 0") + wheel("left", "0 -0.1 0"), "right lies on the left"),
        (SKID.replace('radius="0.05"', 'radius="0.045"', 2), "radii run from 0.045 to 0.050 m"),
        (ROVER.replace("0.24 0.1 0.04", "240 100 40"), "A mesh in millimetres needs a scale"),
        (ROVER + '<xacro:include filename="$(find lasers)/all.xacro"/>', "No package lasers"),
    ],
    ids=["rollers", "steering", "backwards", "radii", "millimetres", "package"],
)
def test_a_doubtful_reading_is_warned_of_once(configured, warned, parts, message):
    configured(parts)
    configured(parts)
    assert warned().count(message) == 1


# What PyBullet is given


def test_a_childs_inertial_origin_counts_in_pybullet(configured):
    battery = link("battery", 2, centre="-0.03 0.01 0") + joint("battery", "0.01 0 0.02")
    with unvetted(configured(ROVER + battery)) as robot:
        kilograms, centre, _ = robot.model.as_loaded()
    assert kilograms == pytest.approx(4)
    assert_allclose(centre, [(1.8 * -0.02 + 2 * -0.02) / 4, 2 * 0.01 / 4, 2 * 0.02 / 4], atol=1e-6)


def test_a_long_file_gives_the_same_numbers_at_any_length(configured):
    """PyBullet cuts a line at 8,191 bytes, so these lengths put that byte in every part of a link."""
    bolts = "".join(link(f"bolt{n}", 0.0125) + joint(f"bolt{n}", "0.0125 0 0.025") for n in range(24))
    parts = (ROVER + bolts).replace("\n", "")
    assert len(parts) > 8191
    for length in range(1, 400, 13):
        with unvetted(configured(parts, name="x" * length)) as robot:
            kilograms, centre, hubs = robot.model.as_loaded()
        assert kilograms == pytest.approx(2.3)
        assert_allclose(centre, np.array([1.8 * -0.02 + 0.3 * 0.0125, 0, 0.3 * 0.025]) / 2.3, atol=1e-6)
        assert_allclose(hubs, [(0, 0.1, 0), (0, -0.1, 0)], atol=1e-6)


def test_many_shapes_do_not_make_a_long_line(configured):
    config = configured(ROVER.replace(shape(BOX), shape(BOX) * 100))
    (text,) = Blueprint.of(config.spec).files.values()
    assert len(text) > 8191 > 10 * max(map(len, text.splitlines()))
    with unvetted(config) as robot:
        kilograms, centre, hubs = robot.model.as_loaded()
    assert_allclose([kilograms, centre[0], hubs[0][1], hubs[1][1]], [2, -0.018, 0.1, -0.1], atol=1e-6)


def test_a_body_with_no_shape_collides_as_its_footprint(configured):
    with unvetted(configured(SKID.replace(shape(BOX), ""), footprint_radius=0.2)) as robot:
        _, corner = pybullet.getAABB(robot.model.ids[0], physicsClientId=robot.client)
    assert corner[1] == pytest.approx(0.2, abs=0.01)


def test_visual_shapes_are_left_out_unless_it_is_drawn(configured):
    spec = configured(ROVER.replace(shape(BOX), shape(BOX) + shape(BOX, "visual"))).spec
    assert ["<visual>" in Blueprint.of(spec, drawn).files["base.urdf"] for drawn in (True, False)] == [
        True,
        False,
    ]


# Driving


@pytest.mark.parametrize(
    "parts",
    [
        ROVER,
        ROVER.replace(CYLINDER, '<box size="0.1 0.1 0.02"/>'),
        ROVER.replace('<axis xyz="0 1 0"/>', '<axis xyz="0 -1 0"/>', 1),
        ROVER.replace(shape(BOX), shape(BOX) + shape(MESH, "visual")),
        BODY + axle() + ball(sunk=0.005) + ball("nose", 0.1, sunk=0.005),
        BODY + axle() + swivelling(-0.1, "rear_", "continuous", trail=0.03),
        SKID,
        SKID.replace("<inertia ", '<inertia ixy="1e-5" iyz="1e-5" '),
        SKID + axle(0, "middle_"),
    ],
    ids=[
        *("plain", "box wheels", "opposed axes", "no visual mesh", "sprung", "swivels"),
        *("skid steer", "wheels from CAD", "six wheels"),
    ],
)
def test_it_drives_as_asked_with_no_warning(configured, warned, parts):
    config = configured(parts)
    assert_allclose(velocity(config), [0.3, 0.4], rtol=SCRUB if config.spec.wheelbase else 0.02)
    assert not warned()


def test_a_fast_car_drives_as_asked_with_no_warning(configured, warned):
    assert_allclose(velocity(configured(CAR, max_speed=20), (0.5, 0.3)), [0.5, 2.5 * np.tan(0.3)], rtol=0.03)
    assert not warned()


def test_knuckles_are_held_straight_for_a_skid_steer(configured):
    config = configured(BODY + swivelling(-0.1, "rear_") + swivelling(0.1, "front_"), drive="skid_steer")
    assert_allclose(velocity(config), [0.3, 0.4], rtol=SCRUB)


# Against the config


def test_another_track_is_warned_of_and_nothing_else_is_blamed(configured, warned):
    velocity(configured(ROVER, track=0.11))
    assert warned().startswith("The URDF's track is 0.200 m, and robot.track is 0.110 m.")
    assert "\n" not in warned()


@pytest.mark.parametrize(
    ("parts", "joints", "message"),
    [
        (
            ROVER,
            {"left_wheels": ["right"], "right_wheels": ["left"]},
            "swapped, since right lies on the right",
        ),
        (ROVER, {"left_wheels": ["left"], "right_wheels": ["left"]}, "left is not beside its partner"),
        (CAR, {"steering": ["front_right_pin", "front_left_pin"]}, "swapped, since front_right_pin lies"),
        (CAR, {"steering": ["front_left", "front_right"]}, "front_left must turn about z"),
    ],
    ids=["swapped wheels", "one wheel twice", "swapped knuckles", "wheels as knuckles"],
)
def test_wrongly_named_joints_are_refused(configured, parts, joints, message):
    with pytest.raises(InputError, match=message):
        configured(parts, joints)


def test_a_part_that_lifts_the_wheels_is_named(configured):
    with pytest.raises(InputError, match="ball reaches 30 mm under its wheels"):
        velocity(configured(BODY + axle() + ball(sunk=0.03) + ball("nose", 0.1, sunk=0.03)))


def test_a_base_with_no_caster_is_said_to_tip(configured, warned):
    velocity(configured(BODY + axle()))
    assert "see that its casters have collision shapes" in warned()


def test_a_collision_mesh_that_is_missing_or_unreadable_is_named(configured, tmp_path):
    config = configured(ROVER.replace(BOX, MESH), footprint_radius=0.2)
    with pytest.raises(InputError, match=r"the mesh rover/body\.obj is not in"):
        velocity(config)
    (tmp_path / "body.obj").write_text("version https://git-lfs")
    with pytest.raises(InputError, match=r"body\.obj is empty, or is not STL, OBJ or COLLADA"):
        velocity(config)


# Resuming


def test_a_changed_mesh_is_refused_on_resume(configured, tmp_path):
    (tmp_path / "body.obj").write_text(OBJ)
    config = sim2real.load_config(configured(ROVER.replace(BOX, MESH)), TINY | {"train.steps": 256})
    sim2real.train(config, tmp_path / "run")
    (tmp_path / "body.obj").write_text(OBJ.replace(".1", ".09"))
    with pytest.raises(InputError, match="another mesh or included file"):
        sim2real.train(config, tmp_path / "run")


def test_a_backup_from_when_casters_were_joints_is_restored(configured):
    with unvetted(configured(ROVER)) as robot:
        robot.start()
        checkpoint = robot.checkpoint()
        robot.restore(checkpoint | {"joints": [[(0.0, 0.0)] * 4]})
        assert_allclose(drive(robot, (0.3, 0.4), 15).velocity[0, ::2], [0.3, 0.4], rtol=0.01)
