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
