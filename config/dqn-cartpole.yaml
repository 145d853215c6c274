# Gymnasium's CartPole, by DQN.
extends: ppo-cartpole
train:
  algorithm: dqn
  envs: 4
  minibatch: 128
  learning_rate: 2e-3
  discount: 0.99
  evaluations: 10
  replay:
    burst_steps: 256
    updates_per_step: 0.125
  dqn:
    target_interval: 64
  network:
    activation: relu
