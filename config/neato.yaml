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
    mount: [-0.102, 0, 3.1416]  # it faces backwards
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
  standin:  # its lidar, as `ground` measured it in a bag of one
    scan_rate: 4.55
    scan_age: 0.08
    scan_noise: 0.01
    scan_dropout: 0.045
    scan_gap: 0.023
  guard:
    geofence: 3.75
train:
  cost_limit: 3
  pretrain:
    share: 0.97
