# Gymnasium's Pendulum, by DDPG.
extends: sac-pendulum
train:
  algorithm: ddpg
