# An F1TENTH car, on ROS. Its odometry computes yaw rate from the command, so for grounding point
# real.topics.pose at a localiser.
robot:
  name: f1tenth
  drive: ackermann
  wheel_radius: 0.051
  track: 0.24
  wheelbase: 0.33
  mass: 3.7
  footprint_radius: 0.2
  footprint: [[0.28, 0.15], [-0.28, 0.15], [-0.28, -0.15], [0.28, -0.15]]
  base_link: [-0.165, 0, 0]  # the rear axle
  max_speed: 5.0
  max_steering: 0.42
  max_steering_rate: 3.2
  max_acceleration: 12.0
  friction: 2.0
  lidar:
    beams: 1080
    field_of_view: 4.7
    mount: [0.12, 0, 0]  # 0.285 m ahead of the rear axle
task:
  name: drive
  rate: 25
  steps: 1000
  max_speed: 3.0
  max_reverse: 0.1  # it is blind behind
  turn_range: [-0.26, 0.31]  # all that the servo reaches
  sectors: 19
  sight: 8.0
  action_history: 8
  arena: 8.0
sim:
  solver:
    rate: 100
real:
  topics:
    command: /vesc/high_level/ackermann_cmd_mux/input/nav_0
    command_type: AckermannDriveStamped
    pose: /vesc/odom
  ros2:
    remap:
      /vesc/high_level/ackermann_cmd_mux/input/nav_0: drive
      /vesc/odom: odom
  guard:
    deceleration: 5.0
    clearance: 0.1
record:
  area: 14.0
# The layout of the FrictionMaps data set. A folder of commands.csv and poses.csv is read too.
log:
  commands_file: commandData.csv
  poses_file: pfPoseData.csv
  time: [s, ns]
  speed: V
  turn: delta
  heading: [q.x, q.y, q.z, q.w]
train:
  cost_limit: 25
  reward_scale: 0.04
  evaluation_episodes: 32
  pretrain:
    share: 0.97
