# Gymnasium's CartPole, by the vanilla policy gradient with a linear baseline.
extends: ppo-cartpole
train:
  algorithm: vpg
  steps: 200000
  epoch_steps: 2048
  learning_rate: 0.01
  baseline: linear
  gae_lambda: 1
