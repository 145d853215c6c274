env: bandit:AssistiveBandit-v0
env_options:
  person: epsilon-greedy
  override_penalty: 0.0
device: cpu
train:
  algorithm: ppo
  steps: 3000000
  envs: 256
  epoch_steps: 12800
  passes: 1
  minibatch: 800
  learning_rate: 3e-3
  discount: 0.97
  entropy_bonus: 0.01
  evaluations: 1
  evaluation_episodes: 1000
  network:
    kind: gru
    memory: 48
    hidden: [48]
    truncation: 25
