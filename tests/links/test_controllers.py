"""What is asked of a controller manager, and what is made of its replies."""

import struct
from types import SimpleNamespace

import pytest

from sim2real.transports.ros2.controllers import Controllers
from sim2real.transports.ros2.middleware import Endpoint

OURS = ["a/position", "b/position"]
FORWARD = "position_controllers/JointGroupPositionController"
TRAJECTORY = "ur_controllers/ScaledJointTrajectoryController"


class Answers:
    """Those of a graph with one controller, in a namespace."""

    def __init__(self, state="active", kind=FORWARD, interfaces=OURS, allows_part=False):
        controller = SimpleNamespace(
            name="arm", state=state, type=kind, required_command_interfaces=interfaces
        )
        joints = SimpleNamespace(string_array_value=[each.partition("/")[0] for each in interfaces])
        self._replies = {
            "/left/controller_manager/list_controllers": SimpleNamespace(controller=[controller]),
            "/right/controller_manager/list_controllers": None,
            "/left/arm/get_parameters": SimpleNamespace(
                values=[joints, SimpleNamespace(bool_value=allows_part)]
            ),
        }

    def endpoints(self, topic):
        return [Endpoint("/left/arm", topic, "", False, True, False, False)]

    def services(self):
        return list(self._replies)

    def call(self, service, kind, request):
        return self._replies[service]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        (Answers(), ""),
        (Answers(state="inactive"), "--activate arm"),
        (Answers(interfaces=OURS[::-1]), "in that order"),
        (Answers(interfaces=["a/effort", "b/effort"]), "See robot.control"),
        (Answers(kind="my/Impedance", interfaces=["a/effort", "b/effort"]), ""),
        (Answers(kind=TRAJECTORY, interfaces=["b/effort", "a/effort"]), ""),
        (Answers(kind=TRAJECTORY, interfaces=OURS[:1]), "has no joint b"),
        (Answers(kind=TRAJECTORY, interfaces=[*OURS, "c/position"]), "allow_partial_joints_goal"),
        (Answers(kind=TRAJECTORY, interfaces=[*OURS, "c/position"], allows_part=True), ""),
    ],
)
def test_a_controller_that_would_not_follow_is_named_with_its_cure(answers, cause):
    problems = Controllers(answers).problems("/left/remapped", OURS)
    assert [cause in each for each in problems] == ([True] if cause else [])


def text(word):
    """Of three letters, so that it needs no padding."""
    return struct.pack("<I4s", 4, word)


@pytest.mark.ros2
@pytest.mark.parametrize("header", [b"", bytes(range(16))])
@pytest.mark.parametrize("is_jazzy", [False, True])
def test_a_reply_is_read_in_either_layout_with_or_without_a_header(header, is_jazzy):
    from sim2real.transports.ros2.dds_services import reply_in

    one = struct.pack("<I", 1)
    none = bytes(4)
    added = struct.pack("<?xH", False, 500) if is_jazzy else b""
    start = one + text(b"arm") + text(b"off") + text(b"a/B") + added
    data = b"\0\1\0\0" + header + start + none + one + text(b"j/p") + none * (5 if is_jazzy else 4)
    kind = "controller_manager_msgs/ListControllers_Response"
    (controller,) = reply_in(data, header, kind).controller
    assert (controller.state, controller.required_command_interfaces) == ("off", ["j/p"])
    assert reply_in(data, b"another's header", kind) is None
