"""An exported model is the user's own, with the fitted values in it; and a film shows its looks."""

from contextlib import closing

import mujoco
import numpy as np
import pytest
from mjcf_models import FOUR_BAR, GRIPPER, PERIOD, arm, ours, rig_of, theirs, waves

import sim2real
from sim2real.core.arrays import Arrays
from sim2real.jointed.grounding.export import exported_model
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.parameters import nominal
from sim2real.jointed.rig import JointRig
from sim2real.models.meshes import read_surfaces
from sim2real.report.jointed_viewer import JointedShot, JointedViewer

from arms import TWO_LINKS, two_links

CORNERS = "v 0 0 0\nv 0.2 0 0\nv 0 0.2 0\nv 0 0 0.2\n"
FACES = "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
COLLADA = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema"><asset><unit meter="0.1"/></asset>
<library_effects><effect id="e"><phong><diffuse><color>0 1 0 1</color></diffuse></phong></effect>
</library_effects>
<library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
<source id="s"><float_array>0 0 0 2 0 0 0 2 0 0 0 2</float_array></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
<polylist material="paint"><input semantic="VERTEX" source="#v" offset="0"/>
<vcount>3 3 3 3</vcount><p>0 2 1 0 1 3 0 3 2 1 2 3</p></polylist></mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene><node><translate>1 0 0</translate><instance_geometry url="#g">
<instance_material symbol="paint" target="#m"/></instance_geometry></node></visual_scene>
</library_visual_scenes></COLLADA>"""
FURNISHED = {
    "elbow": 'stiffness="2" springref="30" range="-100 100"',
    "tip": """<body name="tool" pos="0.2 0 0" euler="0 30 0"><geom size="0.02" pos="0.05 0 0" mass="0.2"/>
<geom name="cover" type="mesh" mesh="cover" material="paint" contype="0" conaffinity="0" mass="0"/></body>""",
    "more": """<compiler meshdir="assets"/>
<asset><mesh file="cover.obj"/><material name="paint" rgba="0 1 0 1"/></asset>
<tendon><fixed name="belt" stiffness="4" springlength="0.2">
<joint joint="shoulder" coef="1"/><joint joint="elbow" coef="-0.7"/></fixed></tendon>
<sensor><jointpos name="encoder" joint="elbow"/></sensor>
<keyframe><key name="home" qpos="0.3 0.6" ctrl="0.3 0.6"/></keyframe>""",
}
FIT = {
    "stiffness": [25, 11],
    "damping": [1.5, 0.4],
    "gain": [0.95, 1.05],
    "offset": [0.02, -0.03],
    "delay": [0.04, 0.02],
    "lag": [0.03, 0],
    "armature": [0.05, 0.02],
    "friction": [0.2, 0.1],
    "mass": [1.2, 0.8],
    "inertia": [1, 2.5],
    "payload": [0, 0.3],
    "zero": [0.1, -0.2],
    "sign": [1, -1],
}


def furnished(folder):
    (folder / "assets").mkdir()
    (folder / "assets" / "cover.obj").write_text(CORNERS + FACES)
    return rig_of(folder, arm(**FURNISHED))


def painted_urdf(folder, mesh):
    (folder / "cover.dae").write_text(COLLADA)
    (folder / "cover.obj").write_text(
        f"mtllib cover.mtl\n{CORNERS}o a\nusemtl red\n{FACES}o b\nusemtl green\n{FACES}"
    )
    (folder / "cover.mtl").write_text("newmtl red\nKd 0 0.9 0\nnewmtl green\nKd 0 1 0\n")
    visual = f'<visual><geometry><mesh filename="package://arm/{mesh}"/></geometry></visual>'
    parts = TWO_LINKS.replace('<link name="hand"/>', f'<link name="hand">{visual}</link>')
    return JointRig(two_links(folder, parts=parts).robot, PERIOD)


def fitted(rig, changes):
    return nominal(rig) | {name: np.array(each, float) for name, each in changes.items()}


def names_in(model):
    counts = {"body": "nbody", "geom": "ngeom", "site": "nsite", "tendon": "ntendon", "actuator": "nu"}
    counts |= {"sensor": "nsensor", "key": "nkey", "mesh": "nmesh", "material": "nmat", "joint": "njnt"}
    return {
        (kind, getattr(model, kind)(each).name)
        for kind, count in counts.items()
        for each in range(getattr(model, count))
    }


def test_an_exported_mjcf_keeps_its_names_and_assets_and_moves_as_the_fit_does(tmp_path):
    rig = furnished(tmp_path)
    values = fitted(rig, FIT)
    text = exported_model(rig, [values], {}).mjcf
    exported = mujoco.MjModel.from_xml_string(text)
    original = mujoco.MjModel.from_xml_path(str(rig.spec.model))
    assert names_in(exported) == names_in(original) | {("body", "elbow payload")}
    assert exported.key("home").qpos == pytest.approx([0.3 - 0.1, -(0.6 + 0.2)])
    commands = waves(2)
    played = theirs(text, ["shoulder", "elbow"], commands)
    assert abs(played - ours(rig, commands, values))[50:].mean() < 0.002
    assert abs(played - ours(rig, commands))[50:].mean() > 0.05


def test_an_exported_model_is_read_back_with_its_fit(tmp_path):
    rig = rig_of(tmp_path, arm())
    values = fitted(rig, FIT)
    expected = ours(rig, waves(2), values)
    again = rig_of(tmp_path, exported_model(rig, [values], {}).mjcf)
    assert abs(ours(again, waves(2)) - expected).max() < 0.001


def test_the_assets_of_an_attached_model_resolve_from_anywhere(tmp_path):
    (tmp_path / "part").mkdir()
    furnished(tmp_path / "part")
    scene = """<mujoco><asset><model name="arm" file="part/robot.xml"/></asset>
    <option integrator="implicitfast"/>
    <worldbody><attach model="arm" body="upper" prefix="left "/></worldbody>
    </mujoco>"""
    rig = rig_of(tmp_path, scene)
    model = mujoco.MjModel.from_xml_string(exported_model(rig, [nominal(rig)], {}).mjcf)
    assert model.mesh("left cover").vertnum == 4


def test_an_exported_linkage_counts_as_the_robot_does(tmp_path):
    rig = rig_of(tmp_path, FOUR_BAR, {"robot.signs.crank": -1, "robot.zeros.crank": 0.2})
    values = fitted(rig, {"stiffness": [6], "mass": [1.5]})
    played = theirs(exported_model(rig, [values], {}).mjcf, ["crank"], waves(1))
    assert abs(played - ours(rig, waves(1), values))[50:].mean() < 0.002


def test_an_exported_gripper_keeps_its_tendon_and_its_controls(tmp_path):
    rig = rig_of(tmp_path, GRIPPER)
    values = fitted(rig, {"stiffness": [300], "gain": [0.8], "zero": [0.003]})
    text = exported_model(rig, [values], {}).mjcf
    grip = mujoco.MjModel.from_xml_string(text).actuator("grip")
    assert (grip.trntype, grip.ctrlrange.tolist()) == (mujoco.mjtTrn.mjTRN_TENDON, [0, 255])
    commands = 0.02 + waves(1) / 30
    played = theirs(text, rig.tree.names, commands * 255 / 0.04)
    assert abs(played - ours(rig, commands, values))[50:].mean() < 1e-4


@pytest.mark.parametrize("mesh", ["cover.dae", "cover.obj"])
def test_an_exported_urdf_keeps_its_links_and_its_looks(tmp_path, mesh):
    rig = painted_urdf(tmp_path, mesh)
    model = mujoco.MjModel.from_xml_string(exported_model(rig, [nominal(rig)], {}).mjcf)
    assert [model.body(each).name for each in range(model.nbody)] == [
        "world",
        "base",
        "upper",
        "lower",
        "hand",
    ]
    assert (model.geom_bodyid[-1], model.geom_rgba[-1].tolist()) == (model.body("hand").id, [0, 1, 0, 1])


def test_collada_is_read_in_metres_and_in_its_nodes_place(tmp_path):
    (tmp_path / "cover.dae").write_text(COLLADA)
    (surface,) = read_surfaces(tmp_path / "cover.dae")
    assert surface.vertices.min(axis=0) == pytest.approx([0.1, 0, 0])
    assert surface.vertices.max(axis=0) == pytest.approx([0.3, 0.2, 0.2])
    (tmp_path / "cover.dae").write_text(COLLADA[:300])
    assert not read_surfaces(tmp_path / "cover.dae")


def test_an_exported_quadruped_floats_with_its_fitted_trunk():
    rig = LeggedRig(sim2real.load_config("a1").robot, PERIOD)
    trunk = {"trunk_payload": 2.0, "trunk_ahead": 0.03, "trunk_left": 0.0, "floor_friction": 0.8}
    model = mujoco.MjModel.from_xml_string(exported_model(rig, [nominal(rig)], trunk).mjcf)
    assert (model.nv, model.nu) == (18, 12)
    assert model.body_mass.sum() == pytest.approx(rig.weight / 9.81 + 2, rel=1e-4)
    assert model.body("trunk").ipos[0] == pytest.approx(rig.tree.trunk.centre[0] + 0.03, abs=1e-3)
    assert model.qpos0[2] == pytest.approx(rig.height, abs=0.002)


@pytest.mark.parametrize(
    "make", [furnished, lambda folder: painted_urdf(folder, "cover.dae")], ids=["mjcf", "urdf"]
)
def test_a_frame_shows_the_models_green_mesh_where_its_joints_put_it(tmp_path, make):
    rig = make(tmp_path)
    rows = []
    with closing(JointedViewer(rig, window=False)) as viewer:
        for shoulder in (-0.4, 0.2):
            state = rig.blank_state(1, Arrays())._replace(positions=np.array([[shoulder, 0]]))
            red, green, blue = np.moveaxis(np.array(viewer.photograph(JointedShot(state, [])), int), 2, 0)
            rows.append(np.nonzero(green > np.maximum(red, blue) + 80)[0])
    assert min(map(len, rows)) > 200
    assert rows[0].mean() < rows[1].mean() - 50
