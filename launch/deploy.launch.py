"""Run a trained policy on the robot."""

from launch import LaunchDescription
from sim2real.transports.ros2.launching import described


def generate_launch_description() -> LaunchDescription:
    arguments = {"run": None, "autostart": "false", "force": "false", "episodes": "", "repeat": "false"}
    return described(["safety_guard", "policy_runner"], arguments)
