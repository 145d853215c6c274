# An SO-101 arm reaches for targets. Its stand-in has servos like those in logs of a physical one.
robot:
  kind: jointed
  name: so101
  model: so101.urdf
  control: position
task:
  name: reach
real:
  backend: standin
  standin:
    delay: 0.02
    delay_jitter: 0.005
    stiffness: 14.0
    damping: 0.0
    viscous: 0.8
    armature: 0.012
    friction: {shoulder_pan: 0.04, shoulder_lift: 0.24, elbow_flex: 0.3, wrist_flex: 0.09, wrist_roll: 0.04}
    load_friction: 0.35
    stiction: 0.1
    dead_band: 0.005
    backlash: 0.015
    resolution: 0.00153
train:
  steps: 600_000
  epoch_steps: 4096
  minibatch: 512
  passes: 4
  learning_rate: 0.003
  discount: 0.96
  gae_lambda: 0.7
  network: {hidden: [128, 64], initial_std: 0.4}
  cost_limit: 2
  evaluations: 1
  evaluation_episodes: 128
run:
  episodes: 50
