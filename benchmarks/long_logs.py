"""Time and memory to read one hour and ten hours of log, and to ground on them. Run it on an idle machine.

The logs repeat five minutes of the demo's stand-in: poses at 50 Hz, commands at 10 Hz. The bags also have a
camera topic, whose messages no decoder could read. Each figure comes from a fresh process.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

import sim2real
from sim2real.wheeled.logs.reader import read_log

from common import save

CONFIG, DRIVE = sim2real.load_config("demo"), 300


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
    with Writer(out) as bag:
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


def measure(work: str, log: Path) -> dict[str, float]:
    started = time.monotonic()
    if work == "ground":
        sim2real.ground(CONFIG, log, log.with_name("grounding"))
    else:
        read_log(log, CONFIG.spec, CONFIG.real.topics, CONFIG.log)
    megabytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    return {"seconds": round(time.monotonic() - started, 1), "peak_megabytes": round(megabytes)}


def main(folder: Path) -> None:
    def apart(*arguments: object) -> dict[str, float]:
        return json.loads(subprocess.check_output([sys.executable, __file__, *map(str, arguments)]))

    sim2real.record(CONFIG, folder / "drive", DRIVE)
    results = {"ground 5 minutes": apart("ground", folder / "drive")}
    for hours in (1, 10):
        tables, bag = folder / f"{hours}", folder / f"{hours}.bag"
        write_tables(folder / "drive", hours * 3600 // DRIVE, tables)
        write_bag(folder / "drive", hours * 3600 // DRIVE, bag)
        results[f"read {hours} h of CSV"] = apart("read", tables)
        results[f"read {hours} h of bag"] = apart("read", bag)
        results[f"ground {hours} h of CSV"] = apart("ground", tables)
    save("long_logs", results)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1], Path(sys.argv[2]))))
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
