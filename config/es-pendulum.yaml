# Gymnasium's Pendulum, by evolution strategies.
env: Pendulum-v1
device: cpu
train:
  algorithm: es
  steps: 2000000
  envs: 8
  epoch_steps: 12800
  learning_rate: 0.05
  final_learning_rate: 0.01
  evaluations: 8
  evaluation_episodes: 32
  es:
    noise: 0.1
  network:
    hidden: [16]
    activation: tanh
