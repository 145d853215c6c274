# The demo's stand-in finds its way through clutter by lidar, at up to 2 m/s.
extends: demo
robot:
  footprint: [[0.21, 0.165], [-0.21, 0.165], [-0.21, -0.165], [0.21, -0.165]]
  lidar:
    field_of_view: 4.712
task:
  name: navigate
  steps: 1000
  max_speed: 2.0
  max_reverse: 0.1  # it is blind behind
  sectors: 36
  arena: 8.0
  difficulty: [0.3, 1.0]
  hazards: 0
  rewards:
    velocity_change: -0.01  # the guard brakes for a swerve
sim:
  backend: planar  # a collision ends an episode, so PyBullet would have nothing to add
real:
  guard:
    geofence: null  # a building's own walls keep it in
train:
  steps: 6_000_000
  cost_limit: 0.02
  cost_margin: 0.6  # an evaluation holds only a few collisions, so its count scatters widely
  evaluations: 1
  evaluation_episodes: 512
  pretrain:
    share: 0
run:
  compare: false
  episodes: 24
