# An SO-101 pushes a 4 cm cube to a target. Its stand-in has the servos of `so101`, and sees the cube late.
extends: so101
robot:
  name: so101-push
  home: {shoulder_lift: -0.6, elbow_flex: 0.55, wrist_flex: 1.25}
  max_acceleration: 20
task:
  name: push
  rate: 10
  steps: 120
  action_history: 3
  spread: 0.8
  tool_speed: 0.15
  start_area: [[0.215, -0.06], [0.265, 0.06]]
  target_area: [[0.21, -0.12], [0.33, 0.12]]
  distance: [0.035, 0.085]
sim:
  rate: 100
real:
  standin:
    object_friction: 0.7
    object_mass: 1.5
    object_lag: 0.08
    object_noise: 0.002
    object_turn_noise: 0.03
    object_dropouts: 0.05
train:
  steps: 300_000
  envs: 128
  passes: 5
  learning_rate: 0.002
  gae_lambda: 0.8
  network: {initial_std: 0.5}
  cost_limit: 0.5
run:
  rounds: 2
  episodes: 20
