"""Drive the robot with test signals, and log it."""

from launch import LaunchDescription
from sim2real.transports.ros2.launching import described


def generate_launch_description() -> LaunchDescription:
    return described(
        ["safety_guard", "recorder"],
        {
            "config": None,
            "out": None,
            "seconds": "300",
            "autostart": "false",
            "policy": "",
            "grounding": "",
            "force": "false",
        },
        file=__file__,
    )
