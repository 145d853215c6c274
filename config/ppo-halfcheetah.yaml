# PyBullet's HalfCheetah, by PPO. It needs `pip install pybullet-envs-gymnasium`.
env: pybullet_envs_gymnasium:HalfCheetahBulletEnv-v0
device: cpu
train:
  algorithm: ppo
  steps: 2000000
  envs: 16
  epoch_steps: 8192
  passes: 10
  minibatch: 512
  learning_rate: 4e-4
  discount: 0.99
  reward_scale: 0.05
  evaluation_episodes: 8
  network:
    hidden: [128, 128]
    initial_std: 0.4
