"""The only part that imports rospy."""
