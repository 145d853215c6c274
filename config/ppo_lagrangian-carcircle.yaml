# Bullet-Safety-Gym's CarCircle, by constrained PPO. It needs
# `pip install --no-deps bullet-safety-gym`.
env: bullet_safety_gym:SafetyCarCircle-v0
device: cpu
train:
  steps: 1500000
  cost_limit: 10
  envs: 16
  epoch_steps: 9600
  passes: 6
  minibatch: 512
  learning_rate: 1e-3
  discount: 0.99
  gae_lambda: 0.95
  reward_scale: 0.1
  evaluations: 8
  evaluation_episodes: 24
  network:
    activation: tanh
