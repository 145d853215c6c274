# Gymnasium's Pendulum, by PPO.
env: Pendulum-v1
device: cpu
train:
  algorithm: ppo
  steps: 200000
  envs: 16
  epoch_steps: 2048
  passes: 10
  minibatch: 256
  learning_rate: 2e-3
  final_learning_rate: 5e-5
  discount: 0.95
  gae_lambda: 0.95
  reward_scale: 0.1
  ppo:
    max_kl: null
  evaluation_episodes: 20
  network:
    initial_std: 0.5
