import re
import shutil
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from sim2real.core import geometry
from sim2real.core.errors import InputError
from sim2real.logs.writer import LogWriter
from sim2real.wheeled.logs.bags import read_bag
from sim2real.wheeled.logs.reader import read_log
from sim2real.wheeled.pose_source import PLAIN
from sim2real.wheeled.settings import LogSettings, Topics

from support import LOGS, needs_logs, rig

COMMANDS = "t,v,w\n1.0,0.5,-0.25\n2.0,0.75,0\n"
POSES = "t,x,y,yaw\n1.0,0,0,0\n1.5,0.25,0,-0.125\n2.0,0.5,0,-0.25\n"


def read(path, names=None, **topics):
    return read_log(path, rig().spec, Topics(**topics), names or LogSettings())


def assert_is_the_sample(recording):
    assert_allclose(
        np.column_stack([recording.commands.times, recording.commands.values]),
        [[1, 0.5, -0.25], [2, 0.75, 0]],
    )
    assert_allclose(recording.states["poses"].times, [1, 1.5, 2])
    assert_allclose(recording.states["poses"].values, [[0, 0, 0], [0.25, 0, -0.125], [0.5, 0, -0.25]])


def write_tables(folder, change=str):
    (folder / "commands.csv").write_bytes(change(COMMANDS).encode())
    (folder / "poses.csv").write_bytes(change(POSES).encode())
    return folder


def stamped(text, spell):
    return re.sub(r"(?m)^[\d.]+", lambda stamp: str(spell(float(stamp[0]))), text)


SAVED_AS = {
    "clean": str,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "padded": lambda text: text.replace(",", " , "),
    "titled": lambda text: "Drive of Monday\n\n# by hand\n" + text.upper().replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "cut short": lambda text: text + "2.5,0.",
    "cut at a sign": lambda text: text + "2.5,-",
    "units": lambda text: text.replace("t,", "t (s),").replace("yaw", "yaw [rad]"),
    "spelt units": lambda text: text.replace("t,", "t (sec),").replace(",v,", ",v [m / s],"),
    "a units row": lambda text: text.replace("w\n", "w\ns,[m/s],rad/s\n", 1) if "v" in text else text,
    "laps": lambda text: re.sub(r"(?m)^(?=\d)", "lap #2,", text.replace("t,", "note,t,")),
    "a note that begins with a digit": lambda text: re.sub(
        r"(?m)^(?=2)", "#2,", re.sub(r"(?m)^(?=1)", "1st lap,", text.replace("t,", "lap,t,"))
    ),
    "numbered laps": lambda text: re.sub(r"(?m)^(?=\d)", "#2,", text.replace("t,", "lap,t,")),
    "remarks": lambda text: re.sub(r"(?m)(?<=\d)$", " # slowly, #3", text),
    "a row put out of use": lambda text: text + "#3.0,9,9\n",
    "joined": lambda text: re.sub(r"(?m)^(?=2)", "\ufeff" + text.split()[0] + "\n", text),
    "commands alone in ms": lambda text: stamped(text, lambda t: 1e3 * t) if "v" in text else text,
    "poses alone in ns": lambda text: text if "v" in text else stamped(text, lambda t: round(1e9 * t)),
    "numpy's header": lambda text: "# " + text,
    "explained": lambda text: "# columns t v w, or t x y yaw\n" + text,
    "milliseconds": lambda text: stamped(text, lambda t: round(1e3 * t)),
    "nanoseconds": lambda text: stamped(text, lambda t: round(1e9 * t)),
    "dates": lambda text: stamped(text, lambda t: f"1970-01-01T02:00:0{t}+02:00"),
    "unsorted and repeated": lambda text: "\n".join(
        [*text.split()[:1], *text.split()[:0:-1], *text.split()[1:]]
    ),
}


@pytest.mark.parametrize("change", SAVED_AS.values(), ids=SAVED_AS)
def test_tables_as_people_save_them(tmp_path, change):
    assert_is_the_sample(read(write_tables(tmp_path, change)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "fast", "line 3: 'fast' in column v"),
        ("yaw", "theta", "poses.csv has no column yaw"),
        (",v,", ",v (ft/s),", "commands.csv has no column v .* unknown unit"),
        (",w", ",w,V", "several columns that could be meant: v, V"),
        ("0.75", "0,75", "line 3: it has more cells than headings"),
        ("2.0,0.75", "\n# a remark\n2.0,#DIV/0!", "line 5: '#DIV/0!' in column v"),
        ("0.75,0\n", "0.75,0\n" + COMMANDS.replace("5", "6"), "line 4: time starts over"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(write_tables(tmp_path, lambda text: text.replace(old, new)))


def test_the_config_maps_files_and_columns(tmp_path):
    (tmp_path / "c.csv").write_text(",s,ns,V,delta\n0,1,0,0.5,-0.25\n1,2,0,0.75,0\n")
    rows = [
        f"{1 + n // 2},{n % 2 * 5e8},{n / 4},0,0,0,{np.sin(-n / 16)},{np.cos(n / 16)}\n" for n in range(3)
    ]
    (tmp_path / "p.csv").write_text("s,ns,x,y,a,b,c,d\n" + "".join(rows))
    names = LogSettings(
        commands_file="c.csv",
        poses_file="p.csv",
        time=("s", "ns"),
        speed="V",
        turn="delta",
        heading=tuple("abcd"),
    )
    assert_is_the_sample(read(tmp_path, names))


QUATERNIONS = [f"0,0,{np.sin(-n / 16)},{np.cos(n / 16)}" for n in range(3)]
POSE_FIELDS = ["position.x", "position.y", *(f"orientation.{part}" for part in "xyzw")]


def test_rostopics_export(tmp_path):
    (tmp_path / "cmd_vel.csv").write_text(
        "%time,field.linear.x,field.linear.y,field.angular.z\n1000000000,0.5,0,-0.25\n2000000000,0.75,0,0\n"
    )
    fields = ",".join(f"field.pose.pose.{name}" for name in POSE_FIELDS)
    rows = [f"{(2 + n) * 500000000},99,odom,{n / 4},0,{q},7\n" for n, q in enumerate(QUATERNIONS)]
    header = f"%time,field.header.stamp,field.header.frame_id,{fields},field.twist.twist.linear.x\n"
    (tmp_path / "odom.csv").write_text(header + "".join(rows))
    assert_is_the_sample(read(tmp_path))


def test_bagpys_export(tmp_path):
    (tmp_path / "robot-cmd_vel.csv").write_text(COMMANDS.replace("t,v,w", "Time,linear.x,angular.z"))
    fields = ",".join(f"pose.pose.{name}" for name in POSE_FIELDS)
    rows = [f"{1 + n / 2},9,0,{n / 4},0,{q}\n" for n, q in enumerate(QUATERNIONS)]
    (tmp_path / "odom.csv").write_text(
        f"Time,header.stamp.secs,header.stamp.nsecs,{fields}\n" + "".join(rows)
    )
    assert_is_the_sample(read(tmp_path, command="/robot/cmd_vel"))


def test_of_two_topics_in_plotjugglers_export_the_very_one_wins(tmp_path):
    fields = ",".join(f"/odom/transform/{name}" for name in POSE_FIELDS)
    fields = fields.replace("position.", "translation/").replace("orientation.", "rotation/")
    commands = "/mux/cmd_vel/linear/x,/mux/cmd_vel/angular/z,/cmd_vel/linear/x,/cmd_vel/angular/z"
    sent = "9,9,0.5,-0.25", ",,,", "9,9,0.75,0"
    rows = [f"{1 + n / 2},{sent[n]},{n / 4},0,{q}\n" for n, q in enumerate(QUATERNIONS)]
    (tmp_path / "all.csv").write_text(f"__time,{commands},{fields}\n" + "".join(rows))
    assert_is_the_sample(read(tmp_path / "all.csv"))


@pytest.mark.parametrize("parts", [["stamp"], ["stamp.secs", "stamp.nsecs"]])
def test_an_export_from_a_simulator_is_read_in_its_own_time(tmp_path, parts):
    received = np.arange(201) * 10**8
    (tmp_path / "cmd_vel.csv").write_text(
        f"%time,field.linear.x,field.angular.z\n0,1,0\n{received[-1]},1,0\n"
    )
    stamps = [received // 4] if len(parts) == 1 else divmod(received // 4, 10**9)
    header = ",".join(["%time", *(f"header.{part}" for part in parts), *POSE_FIELDS])
    rows = np.column_stack([received, *stamps, np.tile([0, 0, 0, 0, 0, 1], (201, 1))])
    np.savetxt(tmp_path / "odom.csv", rows, "%d", ",", header=header, comments="")
    assert read(tmp_path).span == pytest.approx((0, 5))


def test_plotjugglers_export(tmp_path, caplog):
    fields = ",".join(f"/robot/odom/pose/pose/{name.replace('.', '/')}" for name in POSE_FIELDS)
    header = (
        f"__time,/robot/cmd_vel/angular/z,/robot/cmd_vel/linear/x,{fields},/robot/odom/twist/twist/linear/x"
    )
    rows = [f"{1 + n / 2},,,{n / 4},0,{q},7" for n, q in enumerate(QUATERNIONS)]
    (tmp_path / "all.csv").write_text("\n".join([header, "1,-0.25,0.5,,,,,,,", *rows, "2,0,0.75,,,,,,,"]))
    assert_is_the_sample(read(tmp_path / "all.csv"))
    assert not caplog.text


@pytest.mark.parametrize("unit", [1e-3, 1e-6, 1e-9])
def test_stamps_since_1970_in_any_unit(tmp_path, unit):
    write_tables(tmp_path, lambda text: stamped(text, lambda t: round((1.7e9 + t) / unit)))
    assert_allclose(read(tmp_path).states["poses"].times - 1.7e9, [1, 1.5, 2], atol=1e-5)


@pytest.mark.parametrize("spell", [np.asarray, np.unwrap, np.degrees, lambda yaw: np.degrees(yaw) % 360])
@pytest.mark.parametrize(
    ("radius", "rate"), [(1, 0.5), (0, 1), (100, 0.003)], ids=["circle", "spin", "near straight"]
)
def test_yaw_in_degrees_is_told_from_yaw_in_radians(tmp_path, spell, radius, rate):
    t = np.arange(0, 30, 0.1)
    poses = [t, radius * np.sin(rate * t), radius * (1 - np.cos(rate * t)), spell(geometry.wrap(rate * t))]
    np.savetxt(write_tables(tmp_path) / "poses.csv", np.transpose(poses), header="t x y yaw")
    assert_allclose(read(tmp_path).states["poses"].values[:, 2], rate * t, atol=1e-9)


def write_bag(path, namespaces=("",), during=(0, 9), compressed=False):
    old = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if old else Stores.ROS2_HUMBLE)

    def new(kind, *fields):
        package, name = kind.split("/") if "/" in kind else ("geometry_msgs", kind)
        return store.types[f"{package}/msg/{name}"](*fields)

    header = new("std_msgs/Header", *[0][:old], new("builtin_interfaces/Time", 99, 0), "odom")
    messages = [
        ("cmd_vel", t, new("Twist", new("Vector3", v, 0, 0), new("Vector3", 0, 0, w)))
        for t, v, w in ((1, 0.5, -0.25), (2, 0.75, 0))
    ]
    for n in range(3):
        pose = new(
            "Pose", new("Point", n / 4, 0, 0), new("Quaternion", 0, 0, np.sin(-n / 16), np.cos(n / 16))
        )
        messages.append(("odom", 1 + n / 2, new("PoseStamped", header, pose)))
    plugin = rosbag2.StoragePlugin.MCAP if path.name == "mcap" else rosbag2.StoragePlugin.SQLITE3
    writer = rosbag1.Writer(path) if old else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if compressed:
        zstd = (
            rosbag2.CompressionMode["FILE" if compressed is True else compressed],
            rosbag2.CompressionFormat.ZSTD,
        )
        writer.set_compression(*[rosbag1.Writer.CompressionFormat.LZ4] if old else zstd)
    messages = [message for message in messages if during[0] <= message[1] <= during[1]]
    with writer as bag:
        connections = {}
        camera = bag.add_connection("/camera", "sensor_msgs/msg/Image", typestore=store)
        bag.write(camera, 0, b"no decoder could read this")
        for namespace in namespaces:
            for name, t, message in messages:
                topic, kind = f"{namespace}/{name}", message.__msgtype__
                if topic not in connections:
                    connections[topic] = bag.add_connection(topic, kind, typestore=store)
                bag.write(
                    connections[topic],
                    int(t * 1e9),
                    (store.serialize_ros1 if old else store.serialize_cdr)(message, kind),
                )
    return path


@pytest.mark.parametrize(
    ("name", "inner"),
    [("a.bag", ""), ("sqlite", ""), ("sqlite", "sqlite.db3"), ("mcap", ""), ("mcap", "mcap.mcap")],
)
def test_bags_are_read_by_receive_time(tmp_path, name, inner):
    assert_is_the_sample(read(write_bag(tmp_path / name, ["/robot"]) / inner))


@pytest.mark.parametrize("name", ["a.bag", "sqlite"])
def test_a_compressed_bag(tmp_path, name):
    assert_is_the_sample(read(write_bag(tmp_path / name, compressed=True)))


@pytest.mark.parametrize(("name", "mode"), [("sqlite", "FILE"), ("sqlite", "MESSAGE"), ("mcap", "MESSAGE")])
def test_a_compressed_bag_given_by_its_file(tmp_path, name, mode):
    assert_is_the_sample(read(next(write_bag(tmp_path / name, compressed=mode).glob(f"{name}*"))))


def test_a_split_bag_with_a_part_that_lacks_a_topic(tmp_path):
    for number, t in enumerate((1, 1.5, 2)):
        write_bag(tmp_path / f"drive_{number}.bag", during=(t, t))
    assert_is_the_sample(read(tmp_path))


@pytest.mark.parametrize("name", ["sqlite", "mcap"])
def test_a_ros_2_bag_whose_recorder_died_before_its_metadata(tmp_path, name):
    (write_bag(tmp_path / name) / "metadata.yaml").write_text("")
    assert_is_the_sample(read(tmp_path / name))
    (tmp_path / name / "metadata.yaml").unlink()
    assert_is_the_sample(read(tmp_path / name))


def test_other_files_beside_a_bag_are_let_be(tmp_path):
    write_bag(tmp_path / "a.bag")
    (tmp_path / "._a.bag").write_bytes(b"Mac OS X")
    (tmp_path / "metadata.yaml").write_text("driver: me")
    assert_is_the_sample(read(tmp_path))


def test_bags_that_overlap_are_not_taken_for_parts_of_one(tmp_path):
    for name in ("a.bag", "b.bag"):
        write_bag(tmp_path / name)
    with pytest.raises(InputError, match="overlap in time"):
        read(tmp_path)


def test_an_unindexed_bag_is_named_with_its_cure(tmp_path):
    bag = write_bag(tmp_path / "a.bag")
    bag.write_bytes(re.sub(b"index_pos=.{8}", b"index_pos=" + bytes(8), bag.read_bytes(), flags=re.S))
    for path in (bag, shutil.copy(bag, tmp_path / "b.bag.active")):
        with pytest.raises(InputError, match="rosbag reindex"):
            read(path)


@pytest.mark.parametrize("name", ["a.bag", "sqlite"])
def test_a_car_is_read_from_a_bag_that_defines_no_message(tmp_path, name):
    old = name == "a.bag"
    header = bytes(16) if old else b"\0\1\0\0" + bytes(8) + struct.pack("<I4x", 1)
    drive, pose = "ackermann_msgs/msg/AckermannDriveStamped", "geometry_msgs/msg/PoseStamped"
    undefined = {"msgdef": "", "md5sum": "0" * 32} if old else {"msgdef": "", "rihs01": "RIHS01_" + "0" * 64}
    with rosbag1.Writer(tmp_path / name) if old else rosbag2.Writer(tmp_path / name, version=9) as bag:
        bag.add_connection("/firmware", "board_msgs/msg/Status", **undefined)
        commands, poses = (
            bag.add_connection(*topic, **undefined) for topic in (("/drive", drive), ("/odom", pose))
        )
        bag.write(commands, 10**9, header + struct.pack("<5f", 0.25, 0, 1.5, 0, 0))
        bag.write(poses, 2 * 10**9, header + struct.pack("<7d", 3, 4, 0, 0, 0, 0, 1))
    commands, poses = read_bag(
        tmp_path / name, rig("f1tenth").spec, Topics(command="drive"), LogSettings(), PLAIN
    )
    assert (commands.tolist(), poses.tolist()) == ([[1, 1.5, 0.25]], [[2, 3, 4, 0]])


@pytest.mark.parametrize(
    ("stamp", "seconds"),
    [(lambda t: t / 2, 10), (lambda t: t + 3600 * (t > 8), 20), (lambda t: 0, 20)],
    ids=["a slow simulator", "a clock that is set", "no stamps"],
)
def test_a_bag_of_a_simulator_is_read_in_its_own_time(tmp_path, stamp, seconds):
    with rosbag1.Writer(tmp_path / "a.bag") as bag:
        commands, poses = (
            bag.add_connection(topic, f"geometry_msgs/msg/{kind}", msgdef="", md5sum="0" * 32)
            for topic, kind in (("/cmd_vel", "Twist"), ("/odom", "PoseStamped"))
        )
        for t in np.arange(201) / 10:
            header = struct.pack("<4I", 0, *divmod(round(1e9 * stamp(t)), 10**9), 0)
            bag.write(commands, round(1e9 * (100 + t)), struct.pack("<6d", 0.1, 0, 0, 0, 0, 0))
            bag.write(poses, round(1e9 * (100 + t)), header + struct.pack("<7d", t / 20, 0, 0, 0, 0, 0, 1))
    assert read(tmp_path / "a.bag").seconds == pytest.approx(seconds)


def test_a_compressed_bag_without_metadata_is_named_with_its_cure(tmp_path):
    (write_bag(tmp_path / "sqlite", compressed=True) / "metadata.yaml").unlink()
    with pytest.raises(InputError, match="unzstd"):
        read(tmp_path / "sqlite")


def test_poses_from_tf_are_not_silently_replaced(tmp_path, caplog):
    read(write_bag(tmp_path / "a.bag"), pose_frames=("map", "base_link"))
    assert "tf does not join" in caplog.text


def transform(parent, child, x, yaw):
    """As ROS 1 serialises a TransformStamped."""
    names = b"".join(struct.pack("<I", len(name)) + name.encode() for name in (parent, child))
    return bytes(12) + names + struct.pack("<7d", x, 0, 0, 0, 0, np.sin(yaw / 2), np.cos(yaw / 2))


def bag_of_transforms(path):
    """A car's unstamped commands; its poses in tf, 5 m along a map; and the same from motion capture."""
    kinds = {"/cmd_vel": "ackermann_msgs/msg/AckermannDrive", "/tf_static": "tf2_msgs/msg/TFMessage"}
    kinds["/tf"] = kinds["/tf_static"]
    if "mocap" in path.name:
        kinds["/car"] = "geometry_msgs/msg/TransformStamped"
    with rosbag1.Writer(path) as bag:
        topics = {
            name: bag.add_connection(name, kind, msgdef="", md5sum="0" * 32) for name, kind in kinds.items()
        }
        one = struct.pack("<I", 1)
        bag.write(topics["/tf_static"], 0, one + transform("base_footprint", "base_link", 0, 0))
        for t, speed, steering in ((1, 0.5, -0.25), (2, 0.75, 0)):
            bag.write(topics["/cmd_vel"], t * 10**9, struct.pack("<5f", steering, 0, speed, 0, 0))
        for n in range(3):
            moment, pose = (2 + n) * 5 * 10**8, transform("/odom", "base_footprint", n / 4, -n / 8)
            bag.write(topics["/tf"], moment - 10**6, one + transform("map", "odom", 5, 0))
            bag.write(topics["/tf"], moment, one + pose)
            bag.write(topics["/tf"], moment + 10**6, one + transform("base_link", "wheel", 0, n))
            if "/car" in topics:
                bag.write(topics["/car"], moment, pose)
    return path


def test_poses_in_tf_or_in_transforms(tmp_path):
    bag = bag_of_transforms(tmp_path / "a.bag")
    assert_is_the_sample(read(bag))
    assert_is_the_sample(read(bag_of_transforms(tmp_path / "mocap.bag"), pose="car"))
    on_the_map = read(bag, pose_frames=("map", "base_link")).states["poses"].values
    assert_allclose(on_the_map, [[5, 0, 0], [5.25, 0, -0.125], [5.5, 0, -0.25]], atol=1e-12)
    with pytest.raises(InputError, match="tf does not join"):
        read(bag, pose_frames=("world", "base_link"))


def test_a_topic_of_another_type_is_said_to_be_that(tmp_path):
    with pytest.raises(InputError, match="/camera is a sensor_msgs/Image, and a pose is read from"):
        read(write_bag(tmp_path / "a.bag"), pose="camera")


def test_rival_topics_are_listed(tmp_path):
    bag = write_bag(tmp_path / "a.bag", ["/a", "/b"])
    with pytest.raises(InputError, match=r"real\.topics\.command. Candidates: /a/cmd_vel, /b/cmd_vel"):
        read(bag)
    assert_is_the_sample(read(bag, command="/b/cmd_vel", pose="/b/odom"))


def test_a_damaged_bag_is_bad_input(tmp_path):
    (tmp_path / "a.bag").write_bytes(b"\xff" * 100)
    with pytest.raises(InputError, match="not a readable bag"):
        read(tmp_path / "a.bag")


COLUMNS = {"commands": ["v", "w"], "poses": ["x", "y", "yaw"]}


def test_a_second_drive_is_appended_after_a_break(tmp_path):
    for _ in range(2):
        rows = [np.loadtxt(text.splitlines()[1:], delimiter=",") for text in (COMMANDS, POSES)]
        LogWriter(tmp_path, {}, COLUMNS).drain(dict(zip(COLUMNS, map(list, rows), strict=True)))
        with (tmp_path / "poses.csv").open("a") as file:
            file.write("77,1,2,0.")  # as a crash leaves it
    recording = read(tmp_path)
    assert recording.states["poses"].times.tolist() == [1, 1.5, 2, 12, 12.5, 13]
    assert recording.breaks.tolist() == [[2, 12]]


def test_the_writer_leaves_other_peoples_tables_alone(tmp_path):
    with pytest.raises(InputError, match="did not write"):
        LogWriter(write_tables(tmp_path), {}, COLUMNS)


@needs_logs
def test_a_messy_log_is_clamped_and_unwrapped():
    recording = read_log(LOGS / "turtlebot3/messy", rig("turtlebot3").spec, Topics(), LogSettings())
    assert abs(recording.commands.values[:, 1]).max() == 2.84
    assert abs(np.diff(recording.states["poses"].values[:, 2])).max() < 1
