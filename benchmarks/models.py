"""Published MJCF models, each beside MuJoCo's own rollout of its file.

    python benchmarks/models.py MODEL.xml [MODEL.xml ...]

Plain MuJoCo plays smooth random commands through the file's own actuators, with a free trunk held still. That
log is replayed, ungrounded, from the file. Then the model is exported with no fitted value, and plain MuJoCo
plays the same commands through that. Errors are in mrad, or mm for a joint that slides.

A model with `<motor>` actuators, or none, would only fall. It is given position servos first, in a copy.
"""

import csv
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

import sim2real
from sim2real.jointed.grounding.export import exported_model
from sim2real.jointed.model.mjcf import actuators, editing, topology
from sim2real.jointed.model.mjcf.joints import leads_of
from sim2real.jointed.model.mjcf.loading import read_mjcf
from sim2real.jointed.parameters import nominal
from sim2real.jointed.rig import JointRig
from sim2real.jointed.spec import JointedSpec

from common import Table

SECONDS = 16.0
PERIOD = 0.02  # of the commands
SAMPLING = 0.01  # of the positions
SPREAD = 0.3  # rad about the starting pose
GAINS = (40.0, 2.0)  # of the servos that a model is given


def hung(path: Path) -> Any:
    """The compiled model, with each free body held where the file starts it."""
    spec, free = read_mjcf(path)
    for joint in spec.joints:
        if joint.type == topology.FREE:
            spec.delete(joint)
    model = spec.compile()
    model.actuator_biasprm[:] = (
        free.actuator_biasprm
    )  # a `dampratio` gives another gain once the trunk is held
    return model


def with_servos(path: Path, folder: Path) -> Path:
    """The file itself if it has a position servo, or else a copy with one in place of each motor."""
    spec, model = read_mjcf(path)
    leads = leads_of(model, ())
    drives = actuators.drives_of(model, leads)
    if any(drive.kind == "position" for drive in drives):
        return path
    joints = [drive.joint for drive in drives] or sorted({lead.leader for lead in leads.values()})
    for each in (*spec.actuators, *spec.sensors):
        spec.delete(each)
    for key in spec.keys:
        key.ctrl = []
    for joint in joints:
        servo = spec.add_actuator(target=model.joint(joint).name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=GAINS[0], kv=GAINS[1])
        servo.ctrllimited = mujoco.mjtLimited.mjLIMITED_FALSE
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    editing.anchor_assets(spec, path.parent)
    spec.compile()
    (folder / path.name).write_text(spec.to_xml())
    return folder / path.name


def rollout(path: Path, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The commands of those joints and their positions, each as rows that begin with the time."""
    model = hung(path)
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    joints = [model.joint(name).id for name in names]
    columns = model.jnt_qposadr[joints]
    drives = {drive.joint: drive for drive in actuators.drives_of(model, leads_of(model, names))}
    low, high = np.where(model.jnt_limited[joints], model.jnt_range[joints].T, [[-np.pi], [np.pi]])
    size = np.minimum(SPREAD, 0.3 * (high - low))
    middle = data.qpos[columns].clip(low + 1.3 * size, high - 1.3 * size)
    generator = np.random.default_rng(0)
    rates = generator.uniform(1, 5, (2, len(names)))
    phases = generator.uniform(0, 2 * np.pi, (2, len(names)))
    commands = []
    positions = []
    for sample in range(-round(2 / SAMPLING), round(SECONDS / SAMPLING)):  # it first settles for two seconds
        now = sample * SAMPLING
        if sample % round(PERIOD / SAMPLING) == 0:
            command = middle + size * np.sin(rates * now + phases).mean(axis=0)
            commands.append([now, *command])
            for joint, target in zip(joints, command, strict=True):
                data.ctrl[drives[joint].actuator] = drives[joint].control(target)
        positions.append([now, *data.qpos[columns]])
        mujoco.mj_step(model, data, round(SAMPLING / model.opt.timestep))
    return np.array([row for row in commands if row[0] >= 0]), np.array(
        [row for row in positions if row[0] >= 0]
    )


def write_log(folder: Path, names: list[str], commands: np.ndarray, positions: np.ndarray) -> None:
    folder.mkdir()
    for name, rows in (("commands", commands), ("joints", positions)):
        with (folder / f"{name}.csv").open("w") as file:
            csv.writer(file).writerows([["t", *names], *rows.tolist()])


def measure(published: Path, folder: Path) -> dict[str, Any]:
    path = with_servos(published, folder)
    robot = JointedSpec(kind="jointed", model=path)
    tree = JointRig(robot, PERIOD).tree
    names = [name for name in tree.names if tree.joints[name].actuator == "position"]
    (folder / "robot.yaml").write_text(
        json.dumps({"robot": robot.model_dump(mode="json") | {"joints": names}})
    )
    config = sim2real.load_config(folder / "robot.yaml", {"sim.workers": 0})
    rig = JointRig(config.robot, PERIOD)

    commands, positions = rollout(path, names)
    write_log(folder / "log", names, commands, positions)
    replayed = sim2real.replay(config, folder / "log")["joint_error"]
    (folder / "exported.xml").write_text(exported_model(rig, [nominal(rig)], {}).mjcf)
    _, exported = rollout(folder / "exported.xml", names)
    return {
        "joints": len(names),
        "own_servos": path == published,
        "mechanisms": sorted({mechanism.kind for mechanism in rig.mechanisms}),
        "replay": round(1000 * replayed, 2),
        "export": round(1000 * float(abs(exported - positions)[:, 1:].mean()), 2),
    }


def main(*paths: str) -> None:
    table = Table("models")
    for path in (Path(each).resolve() for each in paths):
        folder = path.parent.parent if path.parent.name in ("model", "xmls") else path.parent
        case = {"model": f"{folder.name}/{path.name}"}
        with tempfile.TemporaryDirectory() as work:
            try:
                result = measure(path, Path(work))
            except sim2real.InputError as error:
                result = {"refused": str(error).replace(str(path.parent), folder.name)}
        table.keep(case, result)
        print(case, result)


if __name__ == "__main__":
    main(*sys.argv[1:])
