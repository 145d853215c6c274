"""One of Gazebo's stock vehicles as a ROS robot: `cmd_vel` in, and its true pose and `/clock` out.

python node.py PREFIX WORLD BACKEND
"""

import math
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from sim2real.config import RealSettings
from sim2real.core.topics import CLOCK, Topic
from sim2real.transports import backends
from sim2real.transports.graph import Graph
from sim2real.wheeled.live import topics
from sim2real.wheeled.messages import command_of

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


def serve(stepper: subprocess.Popen[str], graph: Graph) -> None:
    newest = [(0.0, 0.0, 0.0)]
    graph.subscribe(Topic("cmd_vel", (topics.TWIST,), decode=command_of), partial(newest.__setitem__, 0))
    clock, poses = (
        graph.publisher(CLOCK),
        graph.publisher(Topic("pose", ("geometry_msgs/PoseStamped",), dict)),
    )
    while graph.is_open:
        due = time.monotonic() + PHYSICS_STEP * STEPS_A_POSE / PACE
        speed, _, yaw_rate = newest[0]
        print(speed, yaw_rate, file=stepper.stdin, flush=True)
        seconds, x, y, yaw = map(float, stepper.stdout.readline().split())
        pose = {"position": {"x": x, "y": y}, "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}}
        poses({"header": {"stamp": seconds, "frame_id": "world"}, "pose": pose})
        clock(seconds)
        time.sleep(max(0, due - time.monotonic()))


def main(prefix: Path, world: str, backend: str) -> None:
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
            serve(stepper, backends.join(RealSettings(backend=backend)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
