# Clearpath Jackal, on ROS 1 or 2, with its lidar in front.
robot:
  name: jackal
  drive: skid_steer
  wheel_radius: 0.098
  track: 0.376
  track_multiplier: 1.5
  wheelbase: 0.262
  mass: 18.4
  footprint_radius: 0.33
  max_speed: 2.0
  max_yaw_rate: 4.0
  max_acceleration: 8.0
  lidar:
    field_of_view: 4.712
    mount: [0.12, 0, 0]
task:
  max_speed: 1.5
  max_turn: 2.5
  max_reverse: 0.1  # it is blind behind
sim:
  solver:
    rate: 80  # skidding needs more than the default to stay within 3% of stock
real:
  topics:
    pose: odometry/filtered
    scan: front/scan
    joy: bluetooth_teleop/joy
  ros2:  # it also has a namespace, which `check` names
    remap:
      odometry/filtered: platform/odom/filtered
      front/scan: sensors/lidar2d_0/scan
      bluetooth_teleop/joy: joy_teleop/joy
      e_stop: platform/emergency_stop
  guard:
    geofence: 9.0
train:
  cost_limit: 3
  pretrain:
    share: 0.97
