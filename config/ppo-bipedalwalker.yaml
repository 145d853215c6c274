# Gymnasium's BipedalWalker, by PPO. It needs `pip install box2d pygame-ce`.
env: BipedalWalker-v3
device: cpu
train:
  algorithm: ppo
  steps: 5000000
  envs: 32
  epoch_steps: 16384
  passes: 8
  minibatch: 512
  learning_rate: 6e-4
  discount: 0.99
  gae_lambda: 0.95
  reward_scale: 0.3
  evaluations: 5
  evaluation_episodes: 16
  network:
    activation: tanh
