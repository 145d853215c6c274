# Bullet-Safety-Gym's CarCircle, by CPO.
extends: ppo_lagrangian-carcircle
train:
  algorithm: cpo
