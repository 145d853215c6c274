"""A robot on legs, on ROS or behind a driver."""
