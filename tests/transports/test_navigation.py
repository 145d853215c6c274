"""`navigate` on ROS 1 and ROS 2, with the stand-in's node in a mapped hall."""

import json
import sys
from contextlib import closing, contextmanager

import pytest

from buildings import write_map
from ros2_graph import Domain
from ros_graph import PATIENT, Graph
from support import CLI, ROOT

_OPERATOR = """
import json, sys, time
from sim2real.config import RealSettings
from sim2real.transports import backends
from sim2real.core.topics import Topic
graph, seen = backends.join(RealSettings(backend=sys.argv[1])), {"told": [], "markers": set()}
def note(name, kind, take, latched=False):
    graph.subscribe(Topic(name, (kind,), decode=lambda message: message, latched=latched), take)
note("sim2real/navigation", "std_msgs/String", lambda m: seen["told"].append(m.data), True)
drawn = lambda message: seen["markers"].update(marker.ns for marker in message.markers)
note("sim2real/markers", "visualization_msgs/MarkerArray", drawn, True)
def moved(odometry):
    seen["at"] = at = [odometry.pose.pose.position.x, odometry.pose.pose.position.y]
    seen["top"] = max(seen.get("top", 0), at[1])
note("odom", "nav_msgs/Odometry", moved)
header = {"frame_id": "odom"}
stamped = lambda x, y: {"header": header, "pose": {"position": {"x": x, "y": y}, "orientation": {"w": 1}}}
if sys.argv[2] == "topic":
    topic = Topic("plan", ("nav_msgs/Path",), dict)
    message = {"header": header, "poses": list(map(stamped, (1, 1.5, 3, 3.5), (1, 2.2, 2.2, 1)))}
else:
    topic, message = Topic("move_base_simple/goal", ("geometry_msgs/PoseStamped",), dict), stamped(3.5, 1)
publish, deadline = graph.publisher(topic), time.monotonic() + 90
while "arrived" not in seen["told"] and time.monotonic() < deadline:
    if seen["told"] == ["idle"]:
        publish(message)
    time.sleep(0.2)
print(json.dumps(seen, default=list))
graph.close()
"""


@contextmanager
def deployed(navigator, folder, backend, world, route):
    with closing(Graph(folder) if backend == "ros" else Domain(folder)) as ros:
        if backend == "ros":
            ros.start_master()
            ros.start(ROOT / "nodes/standin_robot", "_config:=navigate", f"_set:={world}")
        else:
            ros.start_node("standin_robot", config="navigate", set=world)
        keys = f"{PATIENT} task.route={route} real.backend={backend} real.guard.speed_scale=1".split()
        ros.start(*CLI, "deploy", navigator, "--yes", *(f"--set={key}" for key in keys))
        yield ros


@pytest.mark.parametrize(
    ("backend", "route"),
    [
        pytest.param("ros", "scans", marks=pytest.mark.ros),
        pytest.param("ros2", "topic", marks=pytest.mark.ros2),
    ],
)
@pytest.mark.long
def test_it_goes_where_it_is_told_shows_its_route_and_tells_of_arrival(navigator, tmp_path, backend, route):
    hall = write_map(tmp_path / "hall.yaml", (2.1, 0, 2.3, 1.4), size=(4.5, 3))
    world = f"task.map={hall} task.start=[1,1,0] real.backend={backend}"
    with deployed(navigator, tmp_path, backend, world, route) as ros:
        seen = json.loads(ros.run(sys.executable, "-c", _OPERATOR, backend, route).stdout)
    assert seen["told"] == ["idle", "under way", "arrived"]
    assert {"goal", "route"} <= set(seen["markers"])
    assert seen["at"] == pytest.approx([3.5, 1], abs=0.4)
    assert seen["top"] > 1.6


_PLANNER = """
import json, sys, time
from sim2real.config import RealSettings
from sim2real.transports import backends
from sim2real.core.topics import Topic
is_ros_2 = sys.argv[1] == "ros2"
graph, told, places = backends.join(RealSettings(backend=sys.argv[1])), [], []
news = Topic("sim2real/navigation", ("std_msgs/String",), decode=lambda m: m.data, latched=True)
graph.subscribe(news, told.append)
graph.subscribe(Topic("odom", ("nav_msgs/Odometry",), decode=lambda m: m.pose.pose.position.x), places.append)
if is_ros_2:
    topic = Topic("navigate_to_pose/_action/status", ("action_msgs/GoalStatusArray",), dict, latched=True)
    goal, executing, cancelled = {"goal_info": {"goal_id": {"uuid": [7] * 16}}}, 2, 5
else:
    topic = Topic("move_base/status", ("actionlib_msgs/GoalStatusArray",), dict)
    goal, executing, cancelled = {"goal_id": {"id": "first"}}, 1, 2
report, plan = graph.publisher(topic), graph.publisher(Topic("plan", ("nav_msgs/Path",), dict))
header = {"frame_id": "odom"}
stamped = lambda x: {"header": header, "pose": {"position": {"x": x, "y": 1.5}, "orientation": {"w": 1}}}
poses = [stamped(1), stamped(11)]
def tell(status, until):
    deadline = time.monotonic() + 90
    while not until() and time.monotonic() < deadline:
        report({"status_list": [goal | {"status": status}]})
        plan({"header": header, "poses": poses})  # a planner's last route lingers, or comes again
        time.sleep(0.1)
tell(executing, until=lambda: places and places[-1] > 1.3)
at, end = places[-1], time.monotonic() + 4
tell(cancelled, until=lambda: time.monotonic() > end)
print(json.dumps({"told": told, "overrun": places[-1] - at, "last": max(places[-20:]) - min(places[-20:])}))
graph.close()
"""


@pytest.mark.parametrize(
    "backend",
    [
        pytest.param("ros", marks=pytest.mark.ros),
        pytest.param("ros2", marks=pytest.mark.ros2),
    ],
)
@pytest.mark.long
def test_cancelling_the_planners_goal_stops_the_robot(navigator, tmp_path, backend):
    hall = write_map(tmp_path / "hall.yaml", size=(12, 3))
    world = f"task.map={hall} task.start=[1,1.5,0] real.backend={backend}"
    with deployed(navigator, tmp_path, backend, world, "topic") as ros:
        seen = json.loads(ros.run(sys.executable, "-c", _PLANNER, backend).stdout)
    assert seen["told"][-2:] == ["under way", "idle"]
    assert seen["overrun"] < 0.7
    assert seen["last"] < 0.03
