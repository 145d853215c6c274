import struct
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sim2real.core.errors import InputError
from sim2real.models import files
from sim2real.models.description import Description
from sim2real.models.rewriting import rewritten

# The child's frame is 1 m ahead and faces left, so its mass lies at (1, 0.5, 0), with ixx and iyy exchanged.
TWO_MASSES = """
<link name="a"><inertial><origin xyz="0 0 0.4"/><mass value="3"/>
  <inertia ixx="0.1" iyy="0.2" izz="0.25"/></inertial></link>
<link name="b"><inertial><origin xyz="0.5 0 0"/><mass value="1"/>
  <inertia ixx="0.01" iyy="0.02" izz="0.03"/></inertial></link>
<link name="frame"/>
<joint name="ab" type="fixed"><parent link="a"/><child link="b"/>
  <origin xyz="1 0 0" rpy="0 0 1.5707963268"/></joint>
<joint name="on" type="fixed"><parent link="b"/><child link="frame"/></joint>"""
# The masses are (1, 0.5, -0.4) apart, and their reduced mass is 0.75 kg.
INERTIA = [
    [0.12 + 0.75 * 0.41, -0.75 * 0.5, 0.75 * 0.4],
    [-0.75 * 0.5, 0.21 + 0.75 * 1.16, 0.75 * 0.2],
    [0.75 * 0.4, 0.75 * 0.2, 0.28 + 0.75 * 1.25],
]

CORNERS = [(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)]
FACES = [[CORNERS[i] for i in face] for face in [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)]]
FACET = "facet normal 0 0 1\nouter loop\n" + "vertex {} {} {}\n" * 3 + "endloop\nendfacet\n"
MESHES = {
    "text.stl": ("solid\n" + "".join(FACET.format(*np.ravel(face)) for face in FACES) + "endsolid").encode(),
    "binary.STL": b"solid".ljust(80)
    + struct.pack("<I", 4)
    + b"".join(struct.pack("<12fH", 0, 0, 1, *np.ravel(face), 0) for face in FACES),
    "plain.obj": b"v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\nf 1 2 3\nf 1 2 4\n",
}


def described(folder, text):
    return Description(files.parsed(f"<robot>{text}</robot>".encode(), "r.urdf"), folder / "r.urdf")


def solid(geometry, rpy="0 0 0"):
    return (
        f'<link name="a"><collision><origin rpy="{rpy}"/><geometry>{geometry}</geometry></collision></link>'
    )


def joint(name, parent, child):
    return f'<joint name="{name}" type="fixed"><parent link="{parent}"/><child link="{child}"/></joint>'


@pytest.fixture(params=["with PyBullet", "without"])
def _either_reader(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setitem(sys.modules, "pybullet", None)


def test_masses_add_up_by_the_parallel_axis_theorem(tmp_path):
    mass = described(tmp_path, TWO_MASSES).mass
    assert mass.kilograms == 4
    assert_allclose(mass.centre, [0.25, 0.125, 0.3])
    assert_allclose(mass.inertia, INERTIA)


def test_fixed_links_are_written_as_one_with_the_same_mass(tmp_path):
    (text,) = rewritten(described(tmp_path, TWO_MASSES), {"a": []}, np.array([0.25, 0, 0]), False).values()
    merged = Description(ElementTree.fromstring(text), tmp_path)
    assert list(merged.places) == ["a"]
    assert merged.mass.kilograms == 4
    assert_allclose(merged.mass.centre, [0, 0.125, 0.3])
    assert_allclose(merged.mass.inertia, INERTIA, atol=1e-7)


@pytest.mark.parametrize("name", MESHES)
@pytest.mark.parametrize("scale", ["0.1 0.1 0.1", "0.1", "0.1 0.1 0.1 1"])
@pytest.mark.usefixtures("_either_reader")
def test_a_mesh_is_measured(tmp_path, name, scale):
    (tmp_path / name).write_bytes(MESHES[name])
    points = described(tmp_path, solid(f'<mesh filename="{name}" scale="{scale}"/>')).points(["a"])
    assert_allclose(points.max(axis=0), [0.1, 0.2, 0.3], atol=1e-6)


def test_a_text_stl_is_handed_on_as_obj(tmp_path):
    (tmp_path / "text.stl").write_bytes(MESHES["text.stl"])
    model = described(tmp_path, solid('<mesh filename="text.stl" scale="0.1 0.1 0.1"/>'))
    for name, text in rewritten(model, {"a": model.shapes("a")}, np.zeros(3), False).items():
        (tmp_path / name).write_text(text)
    again = Description(files.read(tmp_path / "base.urdf", {}), tmp_path / "base.urdf")
    assert again.shapes("a")[0].mesh.suffix == ".obj"
    assert_allclose(again.points(["a"]).max(axis=0), [0.1, 0.2, 0.3], atol=1e-6)


@pytest.mark.parametrize(("name", "text"), [("a.dae", "<COLLADA/>"), ("a.stl", "version https://git-lfs")])
@pytest.mark.usefixtures("_either_reader")
def test_a_mesh_that_holds_nothing_is_named(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert described(tmp_path, solid(f'<mesh filename="{name}"/>')).unmeasured() == [name]


@pytest.mark.parametrize("geometry", ['<sphere radius="2"/>', '<cylinder radius="2" length="1"/>'])
def test_a_round_shape_is_as_wide_however_it_is_turned(tmp_path, geometry):
    points = described(tmp_path, solid(geometry, "0 0 0.6")).points(["a"])
    assert_allclose(points.max(axis=0)[:2], 2, rtol=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no links"),
        ('<link name="a"/><link name="a"/>', "has 2 links named a"),
        ('<link name="a"/><link name="b"/>', "its roots are: a, b"),
        (TWO_MASSES + joint("again", "a", "frame"), "has 2 joints with the child frame"),
        (TWO_MASSES + '<link name="c"/>' + joint("loop", "c", "c"), "c hang from each other"),
        (TWO_MASSES.replace("0 0 0.4", "0 0 0,4"), '<origin xyz="0 0 0,4"> must be 3 numbers'),
        (TWO_MASSES.replace('"3"', '"nan"'), '<mass value="nan"> must be a number'),
        (TWO_MASSES.replace('"3"', '"-3"'), "gives a a negative mass"),
    ],
)
def test_a_flaw_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        _ = described(tmp_path, text).mass
