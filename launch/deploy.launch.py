"""Run a trained policy on the robot."""

from launch import LaunchDescription
from sim2real.transports.ros2.launching import described


def generate_launch_description() -> LaunchDescription:
    return described(
        ["safety_guard", "policy_runner"],
        {
            "run": None,
            "autostart": "false",
            "force": "false",
            "episodes": "",
            "repeat": "false",
            "correct_with": "",
            "config": "",
            "grounding": "",
        },
        file=__file__,
    )
