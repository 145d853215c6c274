# A Unitree A1 learns to walk. Its model is the one that comes with PyBullet.
# Its stand-in has late, weak and stiff motors, a load, and a noisy IMU.
robot:
  kind: jointed
  name: a1
  model: pybullet_data/a1/a1.urdf
  base: floating
  stance: [0, 0.9, -1.7]
  stiffness: 40
  damping: 1.0
  max_effort: 33.5
task:
  name: walk
  rate: 50
  steps: 1000
  action_history: 3
  max_speed: 18
  spread: 0.8
sim:
  rate: 100
real:
  backend: standin
  guard:
    joint_states_timeout: 0.1
    max_step: 1.2
  standin:
    delay: 0.02
    delay_jitter: 0.003
    gain: 0.85
    no_load_speed: 21
    armature: 0.015
    viscous: 0.1
    friction: 0.4
    load_friction: 0.05
    resolution: 0.0004
    trunk_payload: 2.0
    trunk_shift: [-0.02, 0.005]
    floor_friction: 0.7
    tilt_noise: 0.01
    gyro_noise: 0.05
train:
  steps: 500_000
  envs: 512
  epoch_steps: 8192
  minibatch: 1024
  passes: 4
  learning_rate: 0.003
  discount: 0.94
  gae_lambda: 0.8
  reward_scale: 5
  entropy_bonus: 0
  evaluations: 1
  cost_limit: 0.02
  cost_limits: {joint_limit: 10, joint_speed: 10, torque: 10}
  multiplier: {integral: 0.002}
  network:
    hidden: [256, 128]
    initial_std: 0.5
run:
  rounds: 2
  episodes: 20
