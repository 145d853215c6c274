"""The PyBullet robot, which keeps the clock."""

from launch import LaunchDescription
from sim2real.transports.ros2.launching import described


def generate_launch_description() -> LaunchDescription:
    return described(["sim_robot"], {"config": None}, file=__file__)
