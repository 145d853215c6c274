# Three of the demo's robots in one arena, each running the same policy.
extends: demo
task:
  robots: 3
train:
  steps: 8000000
  passes: 2
  cost_margin: 0.55  # near misses between robots leave less room for what grounding gets wrong
  evaluations: 1
  evaluation_episodes: 21
  network:
    hidden: [96, 64]
  pretrain:
    share: 0.99
