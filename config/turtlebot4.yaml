# Clearpath TurtleBot 4, on ROS 2. Its dimensions are those of the create3_sim and turtlebot4 descriptions.
robot:
  name: turtlebot4
  wheel_radius: 0.03575
  track: 0.233
  mass: 3.9
  footprint_radius: 0.175
  max_speed: 0.31
  max_yaw_rate: 1.9
  max_wheel_speed: 0.31
  lidar:
    beams: 640
    min_range: 0.164
    max_range: 12.0
    mount: [-0.04, 0, 1.5708]  # it faces left
task:
  max_reverse: 0  # its base has no cliff sensors behind, and as shipped will hardly back up
  arena: 2.5
  sight: 1.25
  goal_radius: 0.15
  hazards: 6
  hazard_radius: 0.2
  obstacle_radius: 0.07
record:
  area: 2.5
real:
  backend: ros2
  guard:
    geofence: 3.75
train:
  cost_limit: 3
  pretrain:
    share: 0.97
