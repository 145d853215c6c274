"""The MuJoCo stand-in, in a physical robot's place."""

from launch import LaunchDescription
from sim2real.transports.ros2.launching import described


def generate_launch_description() -> LaunchDescription:
    return described(["standin_robot"], {"config": "demo"}, file=__file__)
