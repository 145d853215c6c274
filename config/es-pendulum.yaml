# Gymnasium's Pendulum, by evolution strategies.
env: Pendulum-v1
device: cpu
train:
  algorithm: es
  steps: 2000000
  envs: 16
  epoch_steps: 12800
  learning_rate: 0.04
  final_learning_rate: 0.015
  evaluations: 8
  evaluation_episodes: 32
  es:
    noise: 0.07
  network:
    hidden: [64, 64]  # a smaller network often settles for swinging, and never balances
