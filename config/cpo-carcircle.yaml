# Bullet-Safety-Gym's CarCircle, by CPO.
extends: ppo_lagrangian-carcircle
train:
  algorithm: cpo
  trust_region:
    max_kl: 0.04
    damping: 0.02
