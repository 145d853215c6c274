"""Time and memory to read long logs, and to ground on them. Run it on an idle machine.

A base's logs repeat five minutes of the demo's stand-in: poses at 50 Hz, commands at 10 Hz. Its bags also
have a camera topic, whose messages no decoder could read. The joints' logs have an hour of twelve joints'
positions, velocities and commands, all at 500 Hz. Each figure comes from a fresh process.

Give `base` or `joints` to measure only those.
"""

import json
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.jointed.logs.reader import read_logs
from sim2real.wheeled.logs.reader import read_log

from common import save

CONFIG, DRIVE = sim2real.load_config("demo"), 300
JOINTS = [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")]
RATE = 500
MINUTES = 60
START = 1_700_000_000


def write_tables(drive: Path, repeats: int, out: Path) -> None:
    out.mkdir()
    for name in ("commands.csv", "poses.csv"):
        header, *lines = (drive / name).read_text().splitlines()
        rows = np.tile(np.loadtxt(lines, delimiter=","), (repeats, 1))
        rows[:, 0] += DRIVE * np.arange(repeats).repeat(len(lines))
        np.savetxt(out / name, rows, "%.6f", ",", header=header, comments="")


def write_bag(drive: Path, repeats: int, out: Path) -> None:
    store = get_typestore(Stores.ROS1_NOETIC)

    def new(kind: str, *fields: object, package: str = "geometry_msgs") -> object:
        return store.types[f"{package}/msg/{kind}"](*fields)

    header = new("Header", 0, new("Time", 0, 0, package="builtin_interfaces"), "odom", package="std_msgs")
    with rosbag1.Writer(out) as bag:
        camera = bag.add_connection("/camera", "sensor_msgs/msg/Image", typestore=store)
        commands = bag.add_connection("/cmd_vel", "geometry_msgs/msg/Twist", typestore=store)
        poses = bag.add_connection("/odom", "geometry_msgs/msg/PoseStamped", typestore=store)
        messages = []
        for t, v, w in np.loadtxt(drive / "commands.csv", delimiter=",", skiprows=1):
            twist = new("Twist", new("Vector3", v, 0, 0), new("Vector3", 0, 0, w))
            messages += [
                (t, commands, store.serialize_ros1(twist, commands.msgtype)),
                (t, camera, b"\xff" * 1000),
            ]
        for t, x, y, yaw in np.loadtxt(drive / "poses.csv", delimiter=",", skiprows=1):
            pose = new(
                "Pose", new("Point", x, y, 0), new("Quaternion", 0, 0, np.sin(yaw / 2), np.cos(yaw / 2))
            )
            messages.append((t, poses, store.serialize_ros1(new("PoseStamped", header, pose), poses.msgtype)))
        messages.sort(key=lambda message: message[0])
        for repeat in range(repeats):
            for t, connection, data in messages:
                bag.write(connection, round(1e9 * (t + DRIVE * repeat)), data)


def a_minute_of_joints() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Times, commands, positions and velocities. Its end leads into its start."""
    times = np.arange(60 * RATE) / RATE
    speeds = 2 * np.pi * (10 + np.arange(len(JOINTS))) / 60
    noise = np.random.default_rng(0).normal(0, 1e-4, (len(times), len(JOINTS)))
    phases = speeds * (times[:, None] - 0.03)
    return times, np.sin(speeds * times[:, None]) / 2, np.sin(phases) / 2 + noise, speeds * np.cos(phases) / 2


def write_joint_tables(out: Path) -> None:
    times, commands, positions, velocities = a_minute_of_joints()
    out.mkdir()
    tables = {
        "commands.csv": (JOINTS, commands),
        "joints.csv": (
            [*JOINTS, *(f"{name}.velocity" for name in JOINTS)],
            np.hstack([positions, velocities]),
        ),
    }
    for name, (headings, rows) in tables.items():
        lines = [",".join(f"{number:.6f}" for number in row) for row in rows.tolist()]
        with (out / name).open("w") as file:
            print("t", *headings, sep=",", file=file)
            for minute in range(MINUTES):
                stamps = (START + 60 * minute + times).tolist()
                file.writelines(f"{t:.6f},{line}\n" for t, line in zip(stamps, lines, strict=True))


def write_joint_bag(out: Path, storage: rosbag2.StoragePlugin | None) -> None:
    """With no `storage`, it is ROS 1's."""
    store = get_typestore(Stores.ROS2_HUMBLE if storage else Stores.ROS1_NOETIC)
    serialise = store.serialize_cdr if storage else store.serialize_ros1

    def new(kind: str, *fields: object) -> object:
        return store.types[kind.replace("/", "/msg/")](*fields)

    header = new("std_msgs/Header", *([] if storage else [0]), new("builtin_interfaces/Time", 0, 0), "")
    layout = new("std_msgs/MultiArrayLayout", [], 0)
    minute = []
    for t, command, position, velocity in zip(*a_minute_of_joints(), strict=True):
        array = new("std_msgs/Float64MultiArray", layout, command)
        state = new("sensor_msgs/JointState", header, JOINTS, position, velocity, np.zeros(0))
        minute.append(
            (round(1e9 * t), *(bytes(serialise(each, each.__msgtype__)) for each in (array, state)))
        )
    with rosbag2.Writer(out, version=9, storage_plugin=storage) if storage else rosbag1.Writer(out) as bag:
        commands = bag.add_connection("/commands", array.__msgtype__, typestore=store)
        states = bag.add_connection("/joint_states", state.__msgtype__, typestore=store)
        for seconds in range(START, START + 60 * MINUTES, 60):
            for offset, command, state in minute:
                stamp = seconds * 10**9 + offset
                bag.write(commands, stamp, command)
                bag.write(states, stamp, state[:4] + struct.pack("<2i", *divmod(stamp, 10**9)) + state[12:])


JOINT_LOGS = {
    "CSV": ("log", write_joint_tables),
    "ROS 1 bag": ("log.bag", partial(write_joint_bag, storage=None)),
    "db3": ("log", partial(write_joint_bag, storage=rosbag2.StoragePlugin.SQLITE3)),
    "mcap": ("log", partial(write_joint_bag, storage=rosbag2.StoragePlugin.MCAP)),
}


def read_joints(log: Path) -> None:
    robot = log.with_name("robot.yaml")
    robot.write_text(json.dumps({"robot": {"kind": "jointed", "name": "twelve", "joints": JOINTS}}))
    config = sim2real.load_config(robot)
    (recording,) = read_logs(log, embodiment_of(config).rig, config.real.topics, config.log)
    assert recording.states["joints"].values.shape == (60 * MINUTES * RATE, len(JOINTS))


WORK = {
    "ground": lambda log: sim2real.ground(CONFIG, log, log.with_name("grounding")),
    "read": lambda log: read_log(log, CONFIG.spec, CONFIG.real.topics, CONFIG.log),
    "read_joints": read_joints,
}


def measure(work: str, log: Path) -> dict[str, float]:
    started = time.monotonic()
    used = time.process_time()
    WORK[work](log)
    megabytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    return {
        "seconds": round(time.monotonic() - started, 1),
        "processor_seconds": round(time.process_time() - used, 1),
        "peak_megabytes": round(megabytes),
    }


def apart(work: str, log: Path) -> dict[str, float]:
    return json.loads(subprocess.check_output([sys.executable, __file__, work, str(log)]))


def of_a_base(folder: Path) -> dict[str, dict[str, float]]:
    sim2real.record(CONFIG, folder / "drive", DRIVE)
    results = {"ground 5 minutes": apart("ground", folder / "drive")}
    for hours in (1, 10):
        tables, bag = folder / f"{hours}", folder / f"{hours}.bag"
        write_tables(folder / "drive", hours * 3600 // DRIVE, tables)
        write_bag(folder / "drive", hours * 3600 // DRIVE, bag)
        results[f"read {hours} h of CSV"] = apart("read", tables)
        results[f"read {hours} h of bag"] = apart("read", bag)
        results[f"ground {hours} h of CSV"] = apart("ground", tables)
    return results


def of_joints(folder: Path) -> dict[str, dict[str, float]]:
    results = {}
    for kind, (name, write) in JOINT_LOGS.items():
        (folder / kind).mkdir()
        write(folder / kind / name)
        results[f"read 1 h of {kind}"] = apart("read_joints", folder / kind / name)
        shutil.rmtree(folder / kind)
    return results


def main(kinds: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if "base" in kinds:
            save("long_logs", of_a_base(Path(folder)))
        if "joints" in kinds:
            save("long_joint_logs", of_joints(Path(folder)))


if __name__ == "__main__":
    if sys.argv[2:]:
        print(json.dumps(measure(sys.argv[1], Path(sys.argv[2]))))
    else:
        main(sys.argv[1:] or ["base", "joints"])
