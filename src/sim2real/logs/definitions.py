"""The fields of ROS messages that not every installation has."""

FIELDS = {
    "tf2_msgs/TFMessage": ["geometry_msgs/TransformStamped[] transforms"],
    "tf/tfMessage": ["geometry_msgs/TransformStamped[] transforms"],
    "ackermann_msgs/AckermannDrive": [
        f"float32 {name}"
        for name in ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")
    ],
    "ackermann_msgs/AckermannDriveStamped": ["std_msgs/Header header", "ackermann_msgs/AckermannDrive drive"],
}

BEGINNINGS = {
    "control_msgs/JointTrajectoryControllerState": (
        "std_msgs/Header header",
        "string[] joint_names",
        "trajectory_msgs/JointTrajectoryPoint reference",
    ),
}
"""The first fields of types whose later ones differ between distributions. They are only ever read."""
