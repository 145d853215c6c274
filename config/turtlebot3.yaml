# ROBOTIS TurtleBot3 Burger, on ROS 1 or 2.
robot:
  name: turtlebot3
  wheel_radius: 0.033
  track: 0.160
  mass: 1.0
  footprint_radius: 0.105
  max_speed: 0.22
  max_yaw_rate: 2.84
  lidar:
    beams: 360
    min_range: 0.16  # of the LDS-02; the older LDS-01 sees from 0.12
    max_range: 3.5
    mount: [-0.032, 0, 0]
task:
  arena: 2.0
  sight: 1.0
  goal_radius: 0.1
  hazards: 6
  hazard_radius: 0.17
  obstacle_radius: 0.05
record:
  area: 2.0
real:
  standin:  # its lidar, as `ground` measured it in a bag of one
    scan_rate: 11.3
    scan_noise: 0.015
    scan_dropout: 0.058
    scan_gap: 0.032
  guard:
    geofence: 3.0
train:
  cost_limit: 3
  pretrain:
    share: 0.97
