# The ROS 2 half of CMakeLists.txt.
find_package(ament_cmake REQUIRED)

ament_get_python_install_dir(PYTHON_FOLDER)
install(DIRECTORY src/sim2real DESTINATION ${PYTHON_FOLDER} PATTERN presets EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config/ DESTINATION ${PYTHON_FOLDER}/sim2real/presets)  # in the source, a link
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/pythonpath.dsv "prepend-non-duplicate;PYTHONPATH;${PYTHON_FOLDER}\n")
ament_environment_hooks(${CMAKE_CURRENT_BINARY_DIR}/pythonpath.dsv)

install(PROGRAMS ${NODES} DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config rviz DESTINATION share/${PROJECT_NAME})
install(DIRECTORY launch DESTINATION share/${PROJECT_NAME} FILES_MATCHING PATTERN *.launch.py)

ament_package()
