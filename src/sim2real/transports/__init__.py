"""What carries messages to a robot: ROS 1, ROS 2 and Python drivers."""
