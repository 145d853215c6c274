# Neato robot vacuum, on ROS. Its pose and scan come at 4.7 Hz, with gaps of up to 0.45 s.
robot:
  name: neato
  wheel_radius: 0.0385
  track: 0.248
  mass: 3.9
  footprint_radius: 0.17
  max_speed: 0.3
  max_yaw_rate: 2.42
  max_wheel_speed: 0.3
  lidar:
    beams: 361
    max_range: 5.0
task:
  max_turn: 1.5
  arena: 2.5
  sight: 1.25
  goal_radius: 0.15
  hazards: 6
  hazard_radius: 0.2
  obstacle_radius: 0.07
record:
  area: 2.5
real:
  guard:
    geofence: 3.75
train:
  cost_limit: 3
  pretrain:
    share: 0.97
