# Gymnasium's CartPole, by evolution strategies.
extends: ppo-cartpole
train:
  algorithm: es
  steps: 500000
  learning_rate: 0.03
  es:
    noise: 0.1
  network:
    hidden: [16]
