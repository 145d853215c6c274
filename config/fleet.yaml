# Three of the demo's robots in one arena, each running the same policy.
extends: demo
task:
  robots: 3
train:
  steps: 6000000
  cost_margin: 0.05  # much of the cost in training comes from the others' exploration
  envs: 21
  evaluation_episodes: 21
  pretrain:
    share: 0.985
    envs: 341
