# A Franka Panda lifts a 4 cm cube, and sets it down on a target. Its stand-in sees the cube late.
extends: panda
robot:
  name: panda-pick
  joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7, finger_joint1]
  gripper: finger_joint1
  home: {joint2: 0.15, joint4: -2.33, joint6: 2.48}
task:
  name: pick_place
  rate: 10
  steps: 120
  action_history: 3
  tool_speed: 0.25
  start_area: [[0.41, -0.21], [0.59, 0.21]]
  distance: [0.15, 0.5]
sim:
  rate: 100
real:
  standin:
    friction: 0
    payload: 0
    object_friction: 1.2
    object_mass: 1.5
    object_lag: 0.08
    object_noise: 0.002
    object_turn_noise: 0.03
train:
  steps: 1_200_000
  envs: 128
  passes: 5
  learning_rate: 0.002
  gae_lambda: 0.8
  network: {initial_std: 0.5}
  cost_limit: 0.5
run:
  episodes: 20
