"""A jointed robot on ROS or behind a driver: its topics, its sensors and the rules of its guard."""
