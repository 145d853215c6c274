# Written by sim2real, with every key resolved.
version: 1
seed: 0
device: cpu
env: null
env_options: {}
env_vectorized: false
agents:
  control: null
  reward: individual
robot:
  kind: jointed
  name: double-pendulum
  model: /opt/sim2real/config/double-pendulum.urdf
  arguments: {}
  base: fixed
  joints: []
  control: torque
  stiffness: null
  damping: null
  max_effort: null
  max_speed: null
  limits: {}
  home: {}
  signs: {}
  zeros: {}
  tool: null
  table: auto
  stance: []
  feet: []
  imu: null
task:
  name: swing_up
  options: {}
  folder: null
  rate: 50.0
  steps: 20
  action_history: 4
  max_speed: 15.0
  max_effort: 2.0
  spread: 1.0
  goal_radius: null
  keep_out: null
  max_twist:
  - 1.0
  - 0.5
  - 1.0
  cadence: null
  foot_lift: null
sim:
  backend: mujoco
  rate: null
  workers: 2
  floors: 1.6
  push: 0.5
  bumps: 0.015
real:
  backend: standin
  driver: null
  driver_options: {}
  driver_folder: null
  ros2:
    transport: auto
    domain: null
    namespace: null
    clock: auto
    remap: {}
  between_episodes: go_on
  topics:
    command: commands
    command_type: Float64MultiArray
    joint_states: joint_states
    imu: imu
    twist: cmd_vel
    damp: damp
    joy: joy
    e_stop: e_stop
  guard:
    command_grace: 0.06
    guard_timeout: 0.15
    dead_man_button: null
    dead_man_timeout: 0.15
    joint_states_timeout: 0.25
    max_speed: null
    max_step: 0.6
    max_effort: null
    workspace: null
    clearance: 0.02
    tracking_error: 0.25
    tracking_time: 0.3
    ease_in: 1.0
    max_tilt: 0.7
    imu_timeout: 0.1
    twist_timeout: 0.5
  standin:
    delay: 0.01
    delay_jitter: 0.0
    gain: 1.0
    stiffness: null
    damping: null
    max_effort: null
    no_load_speed: null
    armature: 0.002
    viscous:
      Joint1: 0.02
      Joint2: 0.002
    friction: 0.12
    load_friction: 0.1
    stiction: 0.0
    dead_band: 0.0
    backlash: 0.0
    mass: 1.0
    inertia:
      Joint1: 0.2
      Joint2: 0.25
    payload: 0.0
    signs: {}
    zeros: {}
    resolution: 0.00038
    position_noise: 0.0
    hung: false
    trunk_payload: 0.0
    trunk_shift:
    - 0.0
    - 0.0
    floor_friction: 0.8
    tilt_noise: 0.0
    gyro_noise: 0.0
record:
  seconds: 60.0
  clearance: 0.02
log:
  units: auto
  calibration: null
  time_unit: auto
  command_offset: 0.0
grounding:
  method: ensemble
  memory: 0.6
  members: 4
  held_out: 0.2
  fields: null
  blend: 1.0
train:
  algorithm: ppo_lagrangian
  target: sim
  steps: 64
  cost_limit: 5.0
  cost_limits: {}
  cost_margin: 0.35
  envs: 2
  epoch_steps: 32
  passes: 3
  minibatch: 16
  learning_rate: 0.001
  final_learning_rate: 5.0e-05
  discount: 0.99
  baseline: network
  gae_lambda: 0.9
  reward_scale: 0.5
  entropy_bonus: 0.003
  max_gradient_norm: 0.5
  evaluations: 2
  evaluation_episodes: 2
  snapshots: none
  wandb: null
  ray_address: null
  curriculum: []
  network:
    kind: mlp
    hidden:
    - 4
    activation: relu
    initial_std: 0.6
    convolutions:
    - - 16
      - 3
      - 1
    - - 16
      - 3
      - 1
    memory: 64
    features: none
    feature_widths:
    - 64
    last_action: false
    layer_norm: false
    truncation: 16
  pretrain:
    share: 0.0
    envs: null
  multiplier:
    proportional: 0.1
    integral: 0.02
    derivative: 0.1
    smoothing: 0.7
  ppo:
    objective: clipped
    clip: 0.2
    target_kl: 0.01
    max_kl: 0.05
  trust_region:
    max_kl: 0.01
    iterations: 10
    damping: 0.1
    backtracks: 10
    shrink: 0.8
  replay:
    capacity: 200000
    warm_up: 1000
    burst_steps: 64
    updates_per_step: 0.25
    target_rate: 0.005
  sac:
    initial_temperature: 0.1
    entropy_per_action: -1.0
  ddpg:
    noise: 0.2
    reversion: 0.15
  dqn:
    grid: 5
    initial_epsilon: 1.0
    final_epsilon: 0.05
    exploration_share: 0.2
    target_interval: 128
  es:
    noise: 0.05
    episodes: 64
    workers: 2
    weight_decay: 0.005
run:
  episodes: 50
  rounds: 1
  compare: false
