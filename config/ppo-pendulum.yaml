# Gymnasium's Pendulum, with the PPO hyperparameters of RL Baselines3 Zoo, less its gSDE noise.
env: Pendulum-v1
device: cpu
train:
  algorithm: ppo
  steps: 200000
  envs: 4
  epoch_steps: 4096
  passes: 10
  minibatch: 64
  learning_rate: 1e-3
  final_learning_rate: 1e-3
  discount: 0.9
  gae_lambda: 0.95
  ppo:
    max_kl: null
  evaluation_episodes: 20
  network:
    activation: tanh
    initial_std: 0.5
