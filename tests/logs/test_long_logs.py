"""The quick ways of reading a long log give what the careful ones do."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores

from sim2real.core.errors import InputError
from sim2real.jointed.messages import command_in
from sim2real.logs import bags, csv_file
from sim2real.logs.csv_headings import column
from sim2real.logs.layouts import stamp_of

NAMES = ("pan", "lift", "wrist")
LINES = [f"{row / 100:.2f},{np.sin(row):.6f},note,{row % 7}" for row in range(300)]
KIND = "sensor_msgs/msg/JointState"


def read_table(folder, lines, ending="\n", ours=False):
    path = folder / "joints.csv"
    path.write_text("\n".join(lines) + ending)
    return csv_file.CsvFile(path, ours).read([[column("t", is_time=True), column("a"), column("b")]]).rows


def with_lines(*odd):
    return ["t,a,note,b", *LINES[:150], *odd, *LINES[150:]]


TABLES = {
    "plain": with_lines(),
    "a comment": with_lines("# lap 2"),
    "blank lines": with_lines(*[""] * 500),
    "the headings again": with_lines("t,a,note,b"),
    "cells that are no numbers": with_lines("1.495,,x,1", "1.496,inf,x,NaN", " 1.497 , 2 ,x, 3"),
    "a short line": with_lines("1.495,2"),
    "a note over many lines": with_lines('1.495,2,"' + "1,2,3,4\n" * 60 + '",3'),
    "a stray quote": with_lines('1.495,2,5" wheel,3'),
    "decimal commas": [line.replace(",", ";").replace(".", ",") for line in with_lines()],
    "spaces": [line.replace(",", "  ") for line in with_lines()],
}


@pytest.mark.parametrize("lines", TABLES.values(), ids=TABLES)
def test_a_table_is_the_same_in_many_blocks_as_in_one(tmp_path, monkeypatch, lines):
    whole = read_table(tmp_path, lines)
    monkeypatch.setattr(csv_file, "_BLOCK", 400)
    assert len(whole) >= len(LINES)
    assert_allclose(read_table(tmp_path, lines), whole, rtol=1e-14)


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (["", "1.495,2.x,x,3"], "line 153: '2.x' in column a is not a number"),
        (["1.495,2,x,3,4"], "line 152: it has more cells than headings"),
        (["t,a,note,b", *(f"{line}5" for line in LINES[:150])], "line 152: time starts over"),
    ],
)
def test_a_fault_in_a_later_block_is_told_with_its_line(tmp_path, monkeypatch, odd, cause):
    monkeypatch.setattr(csv_file, "_BLOCK", 400)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path, with_lines(*odd))


def test_a_long_table_loses_only_a_last_line_that_a_crash_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_file, "_BLOCK", 400)
    assert len(read_table(tmp_path, [*with_lines(), "3.00,-"], ending="", ours=True)) == len(LINES)


def joint_states(store, is_ros2):
    """Messages of several layouts, some of which are equally long."""
    random = np.random.default_rng(0)
    shapes = [
        (NAMES, 3, 0, 3),
        (NAMES[::-1], 3, 0, 3),
        (NAMES, 3, 3, 0),
        (NAMES, 0, 3, 3),
        (("gripper",), 1, 1, 1),
        (NAMES[:2], 2, 0, 0),
    ]
    for number, (names, *counts) in enumerate(shapes * 40):
        stamp = store.types["builtin_interfaces/msg/Time"](1_700_000_000 + number, 999 * number)
        frame = f"{number}" if number > 200 else ""  # more layouts than are kept
        header = store.types["std_msgs/msg/Header"](*([] if is_ros2 else [number]), stamp, frame)
        yield store.types[KIND](header, list(names), *map(random.standard_normal, counts))


def with_noisy_padding(raw, number):
    """As Fast CDR leaves it, after a frame with no name."""
    return raw[:17] + bytes([number] * 3) + raw[20:] if raw[12] == 1 else raw


@pytest.mark.parametrize("control", ["position", "torque"])
@pytest.mark.parametrize("encoding", ["ROS 1", "ROS 2", "big-endian"])
def test_messages_read_at_once_give_what_each_does_alone(tmp_path, monkeypatch, encoding, control):
    monkeypatch.setattr(bags, "_BATCH", 64)
    is_ros2 = encoding != "ROS 1"
    store = bags.message_types(Stores.ROS2_HUMBLE if is_ros2 else Stores.ROS1_NOETIC)
    path = tmp_path / ("log" if is_ros2 else "log.bag")
    with rosbag2.Writer(path, version=9) if is_ros2 else rosbag1.Writer(path) as bag:
        connection = bag.add_connection("/joint_states", KIND, typestore=store)
        for number, message in enumerate(joint_states(store, is_ros2)):
            if is_ros2:
                raw = bytes(store.serialize_cdr(message, KIND, little_endian=encoding == "ROS 2"))
                bag.write(connection, 10**9 * number, with_noisy_padding(raw, number))
            else:
                bag.write(connection, 10**9 * number, store.serialize_ros1(message, KIND))
    calls = itertools.count()

    def pick(message):
        next(calls)
        return command_in(message, NAMES, control)

    with bags.opened(path) as parts:
        at_once = bags.picked_rows(parts, {"/joint_states": (pick, 3)})["/joint_states"]
        decoded = next(calls)
        each = bags.rows_of(parts, "/joint_states", lambda message: (stamp_of(message), *pick(message)), 5)
    assert_array_equal(at_once, each)
    assert len(each) == 240
    assert decoded < 50 or encoding == "big-endian"
