cmake_minimum_required(VERSION 3.10)
project(sim2real)

set(NODES
  nodes/policy_runner
  nodes/recorder
  nodes/safety_guard
  nodes/sim_robot
  nodes/standin_robot
  nodes/trainer
)

if("$ENV{ROS_VERSION}" STREQUAL "2")
  include(scripts/ament.cmake)
  return()
endif()

find_package(catkin REQUIRED)
catkin_python_setup()
catkin_package()

catkin_install_python(PROGRAMS ${NODES} DESTINATION ${CATKIN_PACKAGE_BIN_DESTINATION})
install(DIRECTORY config launch rviz DESTINATION ${CATKIN_PACKAGE_SHARE_DESTINATION})
