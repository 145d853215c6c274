# Gymnasium's CartPole, by PPO.
env: CartPole-v1
env_vectorized: true
device: cpu
train:
  algorithm: ppo
  steps: 100000
  envs: 16
  epoch_steps: 1024
  passes: 5
  minibatch: 256
  learning_rate: 1e-3
  reward_scale: 0.1
  evaluations: 5
  evaluation_episodes: 32
  network:
    activation: tanh
