# An F1TENTH car laps as fast as its tyres allow. `run` works up to that speed in rounds.
extends: f1tenth
robot:
  max_speed: 8.0
task:
  name: race
  max_speed: 8.0
  sectors: 41
  sight: 12.0
  action_history: 3
  arena: 70.0
  course_width: 2.2
sim:
  backend: planar  # a crash ends an episode, so PyBullet would have nothing to add
real:
  between_episodes: wait  # only a crash or a standstill comes between two, and someone should look
  guard:
    deceleration: 8.0  # at most; the guard counts on what the logs have shown
    pose_timeout: 0.25
    scan_timeout: 0.25
record:
  seconds: 60
train:
  steps: 3_500_000
  cost_limit: 0.02
  reward_scale: 0.02
  discount: 0.985
  learning_rate: 0.001
  entropy_bonus: 0.025  # each round has a new limit to find
  evaluations: 1
  evaluation_episodes: 128
  multiplier:
    integral: 0.002  # a crash already forfeits the rest of the episode
  network:
    hidden: [128, 64]
    initial_std: 0.4
  pretrain:
    share: 0
    envs: 512
run:
  rounds: 4
  further_rounds: 0
  episodes: 3
