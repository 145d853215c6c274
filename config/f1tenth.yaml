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
  max_speed: 5.0
  max_steering: 0.42
  max_steering_rate: 3.2
  max_acceleration: 12.0
  friction: 2.0
  lidar:
    beams: 1080
    field_of_view: 4.7
task:
  name: drive
  rate: 25
  steps: 1000
  max_speed: 3.0
  sectors: 19
  sight: 8.0
  action_history: 8
  arena: 8.0
sim:
  solver:
    rate: 100
real:
  guard:
    deceleration: 5.0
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
