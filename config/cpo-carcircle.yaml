# Bullet-Safety-Gym's CarCircle, by CPO.
extends: ppo_lagrangian-carcircle
train:
  algorithm: cpo
  passes: 4
  reward_scale: 0.3
  entropy_bonus: 0
  trust_region:
    max_kl: 0.04
    damping: 0.02
