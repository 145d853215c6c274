# `navigate` for the TurtleBot3: a small, slow robot with a short and noisy lidar.
extends: turtlebot3
task:
  name: navigate
  steps: 1500
  max_turn: 1.8
  sectors: 36
  sight: 1.5
  headway: 0.8
  arena: 3.5
  goal_radius: 0.15
  hazards: 0
  people: 0.1
  rewards:
    progress: 6.0  # so that a step at full speed pays about what a faster robot's does
sim:
  backend: planar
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
  episodes: 12
