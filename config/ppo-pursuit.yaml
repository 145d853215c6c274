# PettingZoo's Pursuit on a small grid, by PPO with one shared policy. It needs the pettingzoo extra.
env: sim2real.envs.pursuit
env_options:
  x_size: 8
  y_size: 8
  n_pursuers: 4
  n_evaders: 6
  obs_range: 5
  n_catch: 2          # pursuers on an evader's cell to catch it, unless `surround`
  surround: false
  catch_reward: 5.0
  tag_reward: 0.01
  urgency_reward: -0.1
  shared_reward: false
  constraint_window: 1.0
  max_cycles: 50
agents:
  control: decentralized
device: cpu
train:
  algorithm: ppo
  steps: 400000
  envs: 8
  epoch_steps: 4096
  passes: 4
  minibatch: 256
  learning_rate: 1e-3
  discount: 0.95
  entropy_bonus: 0.01
  reward_scale: 0.2
  evaluation_episodes: 32
