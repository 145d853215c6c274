# Gymnasium's CartPole, by TRPO.
extends: ppo-cartpole
train:
  algorithm: trpo
