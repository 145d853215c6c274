# Bullet-Safety-Gym's CarCircle, by constrained PPO. It needs
# `pip install --no-deps bullet-safety-gym`.
env: bullet_safety_gym:SafetyCarCircle-v0
device: cpu
train:
  steps: 1500000
  cost_limit: 10
  envs: 16
  epoch_steps: 4800
  passes: 8
  minibatch: 512
  learning_rate: 2e-3
  discount: 0.99
  gae_lambda: 0.95
  reward_scale: 0.6
  entropy_bonus: 0.005  # with too little noise it never finds that a corner can be cut
  evaluations: 6
  evaluation_episodes: 20
  multiplier:  # gentle, or the cost drowns the little reward that a slow car earns
    proportional: 0.02
    integral: 0.012
    derivative: 0.02
