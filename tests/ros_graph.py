"""A real ROS master on a free loopback port, and the processes that a test starts on it."""

import contextlib
import copy
import json
import socket
import sys
import xmlrpc.client

import numpy as np
import yaml

from processes import Processes
from support import ROOT, wait_for

PATIENT = " ".join(
    f"real.guard.{key}=0.8" for key in ("command_grace", "guard_timeout", "pose_timeout", "scan_timeout")
)
"""Timeouts that a busy test machine does not trip by chance."""
ON_ROS = [word for override in ["real.backend=ros", *PATIENT.split()] for word in ("--set", override)]

_LISTENER = """
import json, rospy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from std_msgs.msg import String
import os
def log(topic, kind, read):
    rospy.Subscriber(topic, kind, lambda m: os.write(1, (json.dumps([topic, read(m)]) + "\\n").encode()))
rospy.init_node("listener")
log("cmd_vel", Twist, lambda m: [m.linear.x, m.angular.z])
log("odom", Odometry, lambda m: [m.pose.pose.position.x, m.pose.pose.position.y])
log("safety_guard/status", DiagnosticStatus, lambda m: m.message)
log("sim2real/result", String, lambda m: m.data)
rospy.spin()
"""


class Graph(Processes):
    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        master = {"ROS_MASTER_URI": f"http://127.0.0.1:{self.port}", "ROS_IP": "127.0.0.1"}
        super().__init__(folder, ROS_PACKAGE_PATH=str(ROOT), **master)

    def start_master(self):
        self.master = self.start("rosmaster", "--core", "-p", self.port)
        wait_for(lambda: self._ask("getPid"))
        self._ask("setParam", "/run_id", "test")  # as roscore does; two launches would race for it
        self._listen()

    def namespace(self, name):
        """The same graph, as seen from inside a namespace."""
        inside = copy.copy(self)
        inside.env, inside.folder = self.env | {"ROS_NAMESPACE": name}, self.folder / name
        inside.folder.mkdir()
        inside._listen()
        return inside

    def _listen(self):
        with (self.folder / "heard").open("a") as heard:
            self.start(sys.executable, "-c", _LISTENER, stdout=heard)

    def launch(self, name, **arguments):
        words = [f"{key}:={value}" for key, value in arguments.items()]
        return self.start("roslaunch", "--skip-log-check", "sim2real", f"{name}.launch", *words)

    def enable(self):
        assert (
            "success: True" in self.run("rosservice", "call", "--wait", "safety_guard/enable", "true").stdout
        )

    def publish(self, topic, kind, message, *options):
        """Latched, until the process that this returns is ended."""
        return self.start("rostopic", "pub", *options, topic, kind, json.dumps(message))

    def echo(self, topic):
        return yaml.safe_load(self.run("rostopic", "echo", "-n", 1, topic).stdout.removesuffix("---\n"))

    def pid(self, node):
        with xmlrpc.client.ServerProxy(wait_for(lambda: self._ask("lookupNode", f"/{node}"))) as api:
            return api.getPid("/test")[2]

    def heard(self, topic):
        lines = (self.folder / "heard").read_text().split("\n")[:-1]
        return [value for name, value in map(json.loads, lines) if name == topic]

    def status(self):
        return (self.heard("safety_guard/status") or [None])[-1]

    def wait_until_moving(self):
        start = np.array(wait_for(lambda: self.heard("odom"))[-1])
        wait_for(lambda: np.hypot(*(self.heard("odom")[-1] - start)) > 0.2 and any(self.heard("cmd_vel")[-1]))

    def wait_until_stopped(self):
        """The robot holds its last command for ever, so only a zero that arrived can stop it."""

        def stopped():
            low, high = np.percentile(self.heard("odom")[-50:], (10, 90), axis=0)  # less any spikes
            return self.heard("cmd_vel")[-1] == [0, 0] and (high - low).max() < 0.015

        wait_for(stopped, timeout=20)

    def _ask(self, method, *arguments):
        with contextlib.suppress(OSError), xmlrpc.client.ServerProxy(self.env["ROS_MASTER_URI"]) as master:
            code, _, answer = getattr(master, method)("/test", *arguments)
            return code == 1 and answer
