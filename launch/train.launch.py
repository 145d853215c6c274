"""Train a policy. Launched again, it resumes."""

from launch import LaunchDescription
from sim2real.transports.ros2.launching import described


def generate_launch_description() -> LaunchDescription:
    return described(
        ["trainer"],
        {"config": None, "out": None, "grounding": "", "start_from": "", "seeds": ""},
        file=__file__,
    )
