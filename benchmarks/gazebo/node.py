"""One of Gazebo's stock vehicles as a ROS robot: `cmd_vel` in, and its true pose and `/clock` out.

python node.py PREFIX WORLD
"""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

import rospy
from geometry_msgs.msg import PoseStamped, Twist
from rosgraph_msgs.msg import Clock

VEHICLE = "vehicle_blue"
PHYSICS_STEP, STEPS_A_POSE = 0.004, 5
PACE = 2.0  # simulated seconds in a real one, at most


def alone(world: Path) -> ElementTree.ElementTree:
    """The world without its second vehicle, and with no pace of its own. Ours stays as it was shipped."""
    tree = ElementTree.parse(world)
    root = tree.find("world")
    for part in [*root.findall("model[@name='vehicle_green']"), *root.findall("plugin")]:
        if not part.get("name").endswith("::Physics"):
            root.remove(part)
    root.find("physics/max_step_size").text = str(PHYSICS_STEP)
    root.find("physics/real_time_factor").text = "0"
    return tree


def serve(stepper: subprocess.Popen[str]) -> None:
    newest = [Twist()]
    rospy.init_node("gazebo")
    rospy.Subscriber("cmd_vel", Twist, lambda command: newest.__setitem__(0, command), tcp_nodelay=True)
    clock = rospy.Publisher("/clock", Clock, queue_size=10, tcp_nodelay=True)
    poses = rospy.Publisher("pose", PoseStamped, queue_size=10, tcp_nodelay=True)
    while not rospy.is_shutdown():
        due = time.monotonic() + PHYSICS_STEP * STEPS_A_POSE / PACE
        print(newest[0].linear.x, newest[0].angular.z, file=stepper.stdin, flush=True)
        seconds, x, y, yaw = map(float, stepper.stdout.readline().split())
        message = PoseStamped()
        message.header.stamp, message.header.frame_id = rospy.Time.from_sec(seconds), "world"
        message.pose.position.x, message.pose.position.y = x, y
        message.pose.orientation.z, message.pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        poses.publish(message)
        clock.publish(message.header.stamp)
        time.sleep(max(0, due - time.monotonic()))


def main(prefix: Path, world: str) -> None:
    with tempfile.TemporaryDirectory() as home:
        path = Path(home, "world.sdf")
        alone(prefix / f"share/gz/gz-sim8/worlds/{world}.sdf").write(path)
        with subprocess.Popen(
            [prefix / "bin/stepper", path, VEHICLE, str(STEPS_A_POSE)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={"HOME": home, "GZ_IP": "127.0.0.1"},
        ) as stepper:
            serve(stepper)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
