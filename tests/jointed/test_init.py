"""`init`, for arms and legs."""

from pathlib import Path

import numpy as np
import pybullet_data
import pytest

import sim2real
from sim2real import InputError
from sim2real.config import PRESETS
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.deployment import check
from sim2real.pipeline.describing import init

SHIPPED = Path(pybullet_data.getDataPath())
POSED = """<mujoco><worldbody>
<body name="upper" pos="0 0 0.5"><joint name="lift" axis="0 1 0" range="-90 90"/>
<geom size="0.02" fromto="0 0 0 0.3 0 0" type="capsule"/><site name="tip" pos="0.3 0 0"/></body>
</worldbody><actuator><position joint="lift" kp="20"/></actuator>
<keyframe><key qpos="-0.4"/></keyframe></mujoco>"""


def drafted(folder, model, task=False, **given):
    result = init([str(model)], folder / "mine.yaml", given, task)
    return sim2real.load_config(result["file"], {"real.backend": "standin"}), result


@pytest.mark.long
def test_an_arm_gets_its_joints_and_its_tool_and_a_task_that_learns(tmp_path):
    config, result = drafted(tmp_path, PRESETS / "so101.urdf", task=True)
    assert (config.kind, config.robot.tool, len(config.robot.joints)) == ("jointed", "tool", 5)
    assert {"robot.joints", "robot.control"} <= set(result["guessed"])
    assert result["beside"] == [str(tmp_path / "mine_task.py")]
    assert check(config)["warnings"] == []
    short = sim2real.load_config(config, {"train.steps": 150_000, "sim.workers": 0})
    assert sim2real.train(short, tmp_path / "policy")["success_rate"] > 0.9


def test_a_config_can_be_moved_with_the_model_in_its_folder(tmp_path):
    model = tmp_path / "here/models/arm.xml"
    model.parent.mkdir(parents=True)
    model.write_text(POSED)
    drafted(tmp_path / "here", model)
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert Path(sim2real.load_config(moved / "mine.yaml").robot.model) == moved / "models/arm.xml"


@pytest.mark.parametrize("model", ["a1/a1.urdf", "laikago/laikago_toes_zup.urdf"])
def test_legs_get_a_stance_with_each_foot_under_its_hip(tmp_path, model):
    config, result = drafted(tmp_path, SHIPPED / model, task=True)
    assert {"robot.base", "robot.home", "robot.stiffness"} <= set(result["guessed"])
    rig = embodiment_of(config).rig
    feet = rig.foot_centres(rig.home_positions[None])[0]
    thighs = [rig.tree.bodies[rig.tree.bodies[foot.body].parent].origin for foot in rig.feet]
    assert len(feet) == 4
    assert feet[:, 0] == pytest.approx(np.array(thighs)[:, 0], abs=0.02)
    assert check(config)["warnings"] == []


def test_an_mjcfs_keyframe_is_its_home(tmp_path):
    (tmp_path / "posed.xml").write_text(POSED)
    config, _ = drafted(tmp_path, tmp_path / "posed.xml", **{"robot.control": "position"})
    assert (config.robot.home, config.robot.tool, config.task.name) == ({"lift": -0.4}, "tip", "reach")


def test_nothing_is_written_if_the_tasks_file_is_there_or_a_setting_is_wrong(tmp_path):
    with pytest.raises(InputError, match=r"robot\.control"):
        drafted(tmp_path, PRESETS / "so101.urdf", task=True, **{"robot.control": "force"})
    (tmp_path / "mine_task.py").write_text("mine")
    with pytest.raises(InputError, match=r"mine_task\.py is already there"):
        drafted(tmp_path, PRESETS / "so101.urdf", task=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_joints_need_a_model(tmp_path):
    with pytest.raises(InputError, match="needs its model"):
        init([], tmp_path / "mine.yaml", {"robot.kind": "jointed"})
