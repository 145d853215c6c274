# Gymnasium's Pendulum, by TRPO.
env: Pendulum-v1
device: cpu
train:
  algorithm: trpo
  steps: 200000
  envs: 8
  epoch_steps: 1600
  passes: 5
  minibatch: 128
  discount: 0.95
  gae_lambda: 0.95
  reward_scale: 0.1
  evaluations: 4
  evaluation_episodes: 20
  trust_region:
    max_kl: 0.02
    damping: 0.02
