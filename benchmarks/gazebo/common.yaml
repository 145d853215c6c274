# What Gazebo's three stock vehicles share. The configs give true dimensions, and nothing of how they move.
robot:
  wheel_radius: 0.3
  track: 1.25
  footprint_radius: 1.3
real:
  backend: ros
  topics: {pose: pose, scan: null}
  # These allow for a busy machine.
  guard: {command_grace: 1.0, guard_timeout: 2.0, pose_timeout: 2.0}
record:
  area: 8.0
train:
  cost_limit: 3
  pretrain: {share: 0.97}
