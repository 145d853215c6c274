# Gymnasium's Pendulum, by SAC.
env: Pendulum-v1
device: cpu
train:
  algorithm: sac
  steps: 20000
  envs: 1
  epoch_steps: 1000
  minibatch: 128
  learning_rate: 2e-3
  reward_scale: 0.2
  evaluations: 4
  evaluation_episodes: 20
  replay:
    burst_steps: 20
    updates_per_step: 0.5
    target_rate: 0.01
