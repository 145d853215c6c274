<?xml version="1.0"?>
<package format="3">
  <name>sim2real</name>
  <version>0.1.0</version>
  <description>
    Trains a robot's controller in a simulator grounded on real driving, under a cost limit,
    and runs it on the robot behind a safety guard.
  </description>
  <maintainer email="maintainers@sim2real.invalid">The sim2real authors</maintainer>
  <license>MIT</license>

  <buildtool_depend condition="$ROS_VERSION != 2">catkin</buildtool_depend>
  <buildtool_depend condition="$ROS_VERSION != 2">python3-setuptools</buildtool_depend>
  <buildtool_depend condition="$ROS_VERSION == 2">ament_cmake</buildtool_depend>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">rosgraph</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">roslaunch</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">rospy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">tf2_ros</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">ackermann_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">action_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION == 1">actionlib_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">launch_ros</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">rclpy</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">ros2launch</exec_depend>

  <export>
    <build_type condition="$ROS_VERSION != 2">catkin</build_type>
    <build_type condition="$ROS_VERSION == 2">ament_cmake</build_type>
  </export>
</package>
